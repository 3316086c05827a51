/// The contents of a trust store, and the rules for changing them.
struct TrustRecords: Equatable {
    /// Seconds since 1970, by the wall clock.
    typealias Time = UInt64

    struct Peer: Equatable {
        var id: PeerID
        let pairedAt: Time
        var lastSeenAt: Time?

        static func == (left: Peer, right: Peer) -> Bool { TrustedPeer(left) == TrustedPeer(right) }
    }

    struct Ticket: Equatable {
        let digest: [UInt8]
        let issuedAt: Time
        /// A ticket that expires works once.
        let expiresAt: Time?

        /// A machine without a clock of its own starts in the past, and must not make it last for years.
        func isValid(at now: Time) -> Bool { expiresAt.map { now < $0 && issuedAt <= now + Self.clockSlack } ?? true }

        private static let clockSlack: Time = 60
    }

    struct ForgottenPeer: Equatable {
        let key: Fingerprint
        /// How many of the first tickets were issued before it was forgotten. Times would not do: clocks are set back.
        var barredTickets: Int
    }

    static let mostPeers: Int = 4096
    static let mostTickets: Int = 256

    var peers: [Peer] = []
    /// In the order of their issue.
    var tickets: [Ticket] = []
    /// Oldest first. Each stays for as long as it bars a ticket.
    var forgotten: [ForgottenPeer] = []

    func contains(_ peer: PeerID) -> Bool { peers.contains { $0.id == peer } }

    func checkRoom(for key: Fingerprint) throws(SessionError) {
        guard peers.count >= Self.mostPeers, !peers.contains(where: { $0.id.fingerprint == key }) else { return }
        throw SessionError(.limitExceeded, "the trust store holds \(Self.mostPeers) peers already; forget some")
    }

    mutating func add(_ peer: PeerID, now: Time) throws(SessionError) {
        guard !contains(peer) else { return }
        try checkRoom(for: peer.fingerprint)
        peers.append(Peer(id: peer, pairedAt: now))
        forgotten.removeAll { $0.key == peer.fingerprint }
    }

    mutating func forget(_ peer: PeerID) {
        guard contains(peer) else { return }
        peers.removeAll { $0.id == peer }
        if forgotten.count >= Self.mostPeers {
            // The oldest can be dropped only along with the tickets that would let it back in.
            let barred = tickets.prefix(forgotten[0].barredTickets)
            removeTickets(where: barred.contains)
        }
        if !tickets.isEmpty { forgotten.append(ForgottenPeer(key: peer.fingerprint, barredTickets: tickets.count)) }
    }

    /// It never brings back a peer that has been forgotten.
    mutating func noteSeen(_ peer: PeerID, at time: Time) {
        guard let index = peers.firstIndex(where: { $0.id == peer }) else { return }
        peers[index].id = peer
        peers[index].lastSeenAt = time
    }

    mutating func removeTickets(where isUnwanted: (Ticket) -> Bool) {
        let removed = tickets.indices.filter { isUnwanted(tickets[$0]) }
        for index in forgotten.indices {
            let barred = forgotten[index].barredTickets
            forgotten[index].barredTickets = min(barred, tickets.count) - removed.count { $0 < barred }
        }
        forgotten.removeAll { $0.barredTickets == 0 }
        tickets.removeAll(where: isUnwanted)
    }

    mutating func issue(_ ticket: PairingTicket, validity: PairingTicket.Validity, now: Time) throws(SessionError) {
        var expiry: Time?
        if case .once(let duration) = validity {
            guard duration > .zero else { throw SessionError(.invalidArgument, "a ticket's time must be above zero") }
            expiry = now + Time(min(duration, .seconds(UInt32.max)).rounded)
        }
        guard tickets.count < Self.mostTickets else {
            throw SessionError(.limitExceeded, "\(Self.mostTickets) tickets are valid already; withdraw some")
        }
        tickets.append(Ticket(digest: ticket.digest, issuedAt: now, expiresAt: expiry))
    }

    func honours(_ ticket: PairingTicket, from peer: PeerID, now: Time) -> Bool {
        let barred = forgotten.last { $0.key == peer.fingerprint }?.barredTickets ?? 0
        return tickets.dropFirst(barred).contains { $0.digest == ticket.digest && $0.isValid(at: now) }
    }

    /// Trusts the peer if the ticket is good.
    mutating func redeem(_ ticket: PairingTicket, for peer: PeerID, now: Time) throws(SessionError) {
        guard honours(ticket, from: peer, now: now) else { return }
        try add(peer, now: now)
        removeTickets { $0.digest == ticket.digest && $0.expiresAt != nil }
    }
}

extension Duration {
    /// Up to whole seconds.
    fileprivate var rounded: Int64 { components.seconds + (components.attoseconds > 0 ? 1 : 0) }
}
