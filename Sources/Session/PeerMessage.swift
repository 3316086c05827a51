/// A message from a peer.
public struct PeerMessage: Hashable, Sendable {
    /// The peer that sent it.
    public let sender: PeerID
    /// The content.
    public let bytes: [UInt8]
    /// Whether it came by UDP.
    public let isDatagram: Bool

    /// The content as text, or `nil` if it is not UTF-8.
    public var text: String? { String(validating: bytes, as: UTF8.self) }
}
