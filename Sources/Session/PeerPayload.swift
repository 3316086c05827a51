/// What can be sent as a message, a context or part of a stream: bytes, `Data`, or a `String` as UTF-8.
public protocol PeerPayload {
    /// The bytes that go to the peer.
    var payloadBytes: [UInt8] { get }
}

extension [UInt8]: PeerPayload {
    /// The array itself.
    @inlinable public var payloadBytes: [UInt8] { self }
}

extension ArraySlice<UInt8>: PeerPayload {
    /// A copy of the slice.
    public var payloadBytes: [UInt8] { Array(self) }
}

extension String: PeerPayload {
    /// The text as UTF-8.
    public var payloadBytes: [UInt8] { Array(utf8) }
}

extension Substring: PeerPayload {
    /// The text as UTF-8.
    public var payloadBytes: [UInt8] { Array(utf8) }
}
