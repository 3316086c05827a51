/// A message from a peer.
public struct PeerMessage: Hashable, Sendable {
    /// The peer that sent it.
    public let sender: PeerID
    /// The content.
    public let bytes: [UInt8]
    package let isDatagram: Bool

    /// Creates a message, for a test or a preview.
    public init(sender: PeerID, bytes: some PeerPayload) {
        self.init(sender: sender, bytes: bytes.payloadBytes, isDatagram: false)
    }

    init(sender: PeerID, bytes: [UInt8], isDatagram: Bool) {
        self.sender = sender
        self.bytes = bytes
        self.isDatagram = isDatagram
    }

    /// The content as text, or `nil` if it is not UTF-8.
    public var text: String? { String(exactlyUTF8: bytes) }
}
