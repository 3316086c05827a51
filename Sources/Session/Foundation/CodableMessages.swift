#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

extension PeerMessaging {
    /// Sends a value to a peer as JSON.
    public nonisolated(nonsending) func send(
        encoding value: some Encodable, to peer: PeerID, delivery: PeerSession.Delivery = .reliable
    ) async throws {
        try await send(Array(JSONEncoder().encode(value)), to: peer, delivery: delivery)
    }

    /// Sends a value to several peers as JSON.
    public nonisolated(nonsending) func send(
        encoding value: some Encodable, to peers: [PeerID], delivery: PeerSession.Delivery = .reliable
    ) async throws {
        try await send(Array(JSONEncoder().encode(value)), to: peers, delivery: delivery)
    }

    /// Sends a value to every connected peer as JSON.
    public nonisolated(nonsending) func broadcast(
        encoding value: some Encodable, delivery: PeerSession.Delivery = .reliable
    )
        async throws
    {
        try await broadcast(Array(JSONEncoder().encode(value)), delivery: delivery)
    }
}

extension PeerMessage {
    /// Reads the content as JSON. It throws a `DecodingError` if that is not a value of the type.
    public func decode<Value: Decodable>(_ type: Value.Type = Value.self) throws -> Value {
        try JSONDecoder().decode(type, from: Data(bytes))
    }
}
