/// An offer of one file. Nothing is transferred until the app saves it.
///
/// Letting go of it without an answer declines it. One that is kept expires after the session's `offerTimeout`.
public final class IncomingFile: Identifiable, Sendable {
    /// The name exactly as the sender gave it. It can hold anything, so never use it as a path.
    public let offeredName: String

    package let offer: IncomingOffer

    init(_ offer: IncomingOffer, offeredName: String) {
        self.offer = offer
        self.offeredName = offeredName
    }

    /// The sender.
    public var peer: PeerID { offer.peer }
    /// The sender's name for the file, made safe: it has no path, leading dot or control character.
    public var name: String { offer.name }
    /// The size in bytes, as `IncomingOffer.size` gives it.
    public var size: UInt64 { offer.size }

    /// Receives the file as `IncomingOffer.save` does, and returns its path once it is verified and on disk.
    ///
    /// - Parameters:
    ///   - folder: Where the file goes. It is made if it is missing.
    ///   - progress: Called when the data starts, and after each piece.
    @discardableResult
    public func save(in folder: String, progress: (@Sendable (TransferProgress) -> Void)? = nil) async throws -> String
    {
        // An offer fails unless an item has arrived.
        try await offer.save(in: folder, progress: progress).items[0].path
    }

    /// Refuses the file, unless it is already being saved.
    public func decline() { offer.decline() }

    /// Waits until the offer is over, which is the time to take a prompt down.
    ///
    /// - Returns: Why it ended early, or `nil` if the file was saved or the task was cancelled.
    public func waitUntilEnded() async -> SessionError? { await offer.waitUntilEnded() }
}
