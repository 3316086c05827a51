#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// A peer that a ``TrustStore`` remembers.
public struct TrustedPeer: Hashable, Sendable, Identifiable {
    /// Its key, and the name that it last gave.
    public let id: PeerID
    /// When it became trusted.
    public let pairedAt: Date
    /// When it last connected or left, if it ever has.
    public let lastSeenAt: Date?

    /// Whether a row would look the same. Unlike a peer ID's `==`, it counts the display name.
    public static func == (left: TrustedPeer, right: TrustedPeer) -> Bool {
        left.id == right.id && left.id.displayName == right.id.displayName && left.pairedAt == right.pairedAt
            && left.lastSeenAt == right.lastSeenAt
    }

    /// Hashes the peer.
    public func hash(into hasher: inout Hasher) { hasher.combine(id) }
}

/// A ticket that a ``TrustStore`` would still honour.
public struct IssuedTicket: Hashable, Sendable, Identifiable {
    /// The ticket's own `id`.
    public let id: String
    /// When it was made.
    public let issuedAt: Date
    /// It is `nil` for a lasting ticket.
    public let expiresAt: Date?
}

extension TrustedPeer {
    init(_ entry: TrustRecords.Peer) {
        self.init(id: entry.id, pairedAt: Date(entry.pairedAt), lastSeenAt: entry.lastSeenAt.map(Date.init))
    }
}

extension IssuedTicket {
    init(_ entry: TrustRecords.Ticket) {
        self.init(
            id: PairingTicket.id(ofDigest: entry.digest), issuedAt: Date(entry.issuedAt),
            expiresAt: entry.expiresAt.map(Date.init))
    }
}

extension Date {
    fileprivate init(_ seconds: TrustRecords.Time) { self.init(timeIntervalSince1970: TimeInterval(seconds)) }
}
