import Session

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

extension TrustStore {
    func printTicket(for issuer: PeerID, command: String, isLasting: Bool = false) throws {
        let ticket = try isLasting ? issueTicket(for: issuer, validity: .lasting) : issueTicket(for: issuer)
        if Console.printsJSON {
            return Console.print(json: [
                "event": "ticket", "ticket": .string(ticket.text), "ticketID": .string(ticket.id),
            ])
        }
        let validity = isLasting ? "until it is withdrawn as \(ticket.id)" : "once, for ten minutes"
        Console.note("Give this to 'peertool \(command) --ticket'. It works \(validity):")
        Console.print("\(ticket.text, .bold)")
    }
}

extension Console {
    static func reportPaired(with peer: PeerID) {
        reportProgress(peer.event("paired"), "Paired with \(peer.styledNameAndKey)")
    }

    static func report(_ peers: [TrustedPeer]) {
        guard printsJSON else { return peers.isEmpty ? note("No peer is trusted.") : print(Table(peers)) }
        for peer in peers {
            print(
                json: peer.id.event("trusted", ["pairedAt": JSON(peer.pairedAt), "lastSeenAt": JSON(peer.lastSeenAt)]))
        }
    }

    static func report(_ tickets: [IssuedTicket]) {
        guard printsJSON else { return tickets.isEmpty ? note("No ticket is valid.") : print(Table(tickets)) }
        for ticket in tickets {
            print(json: [
                "event": "issued", "ticketID": .string(ticket.id), "issuedAt": JSON(ticket.issuedAt),
                "expiresAt": JSON(ticket.expiresAt),
            ])
        }
    }

    static func print(_ table: Table) { print(lines: table.lines(width: 1000)) }
}

extension Table {
    /// The whole fingerprint is for `--pin`.
    init(_ peers: [TrustedPeer]) {
        self.init(
            columns: ["NAME", "PAIRED", "LAST SEEN", "FINGERPRINT"].map { Column($0, atLeast: 0) },
            rows: peers.map {
                [
                    $0.id.styledName, "\($0.pairedAt.ISO8601Format())", "\($0.lastSeenAt?.ISO8601Format() ?? "never")",
                    "\($0.id.fingerprint)",
                ]
            })
    }

    fileprivate init(_ tickets: [IssuedTicket]) {
        self.init(
            columns: ["ID", "ISSUED", "EXPIRES"].map { Column($0, atLeast: 0) },
            rows: tickets.map {
                ["\($0.id)", "\($0.issuedAt.ISO8601Format())", "\($0.expiresAt?.ISO8601Format() ?? "never")"]
            })
    }
}

extension JSON {
    fileprivate init(_ date: Date?) { self = date.map { .string($0.ISO8601Format()) } ?? .null }
}
