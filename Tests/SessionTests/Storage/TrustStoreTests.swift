import Foundation
import Testing

@testable import Session

/// What the Python peer makes for the stored identity and the secret 0 to 15.
private let sampleTicket =
    "VCNY-04R0S74P-0EWJMJSS-XMWNHFWJ-808MG16V-9Z9Q609C-1JJ78CPP-6GJTW001-081G8186-0W40J2GB-1G6GW3YY-6J9SN5GK"

struct PairingTicketTests {
    @Test func theTextIsTheOneThatAnotherImplementationMakes() throws {
        let issuer = try PeerIdentity.load(from: storedSample("identity-v1")).peerID.fingerprint
        #expect(try PairingTicket(issuer: issuer, secret: Array(0..<16)).text == sampleTicket)
    }

    @Test(arguments: [
        sampleTicket.lowercased(), sampleTicket.replacing("-", with: " "), sampleTicket.replacing("-", with: ""),
        sampleTicket.replacing("-", with: "–\r\n"), sampleTicket.replacing("0", with: "O").replacing("1", with: "l"),
        "\u{feff}Ticket: “\(sampleTicket)”.\n", "{\"event\":\"ticket\",\"ticket\":\"\(sampleTicket)\"}",
        "Use \(sampleTicket) until noon, thank you", "The VCNY ticket: \(sampleTicket), again: \(sampleTicket)",
        "{\"event\":\"ticket\",\"ticket\":\"\(sampleTicket)\",\"ticketID\":\"0a1b2c3d\",\"expiresAt\":null}",
    ])
    func itSurvivesAPerson(text: String) throws { #expect(try PairingTicket(text).text == sampleTicket) }

    @Test func everySlipOfOneCharacterIsATypo() {
        let characters = Array(sampleTicket)
        for index in characters.indices.dropFirst(5) where characters[index] != "-" {
            var slips = [characters, characters, characters]
            slips[0][index] = characters[index] == "7" ? "8" : "7"
            slips[1].remove(at: index)
            slips[2].insert("7", at: index)
            for slip in slips {
                let error = #expect(throws: SessionError.self) { try PairingTicket(String(slip)) }
                #expect(error?.message.hasPrefix("the ticket has a typo") == true)
            }
        }
    }

    @Test(arguments: [("", "not a ticket"), ("VCNY-0000U", "group 1"), ("VCNY-0000", "has 4 letters")])
    func anErrorSaysWhatToLookFor(text: String, hint: String) {
        #expect(#expect(throws: SessionError.self) { try PairingTicket(text) }?.message.contains(hint) == true)
    }

    @Test func aTextWithTwoTicketsIsRefused() throws {
        let other = try TrustStore().issueTicket(for: PeerIdentity(displayName: "box").peerID)
        let error = #expect(throws: SessionError.self) { try PairingTicket(sampleTicket + "\n" + other.text) }
        #expect(error?.message.contains("2 different tickets") == true)
    }

    @Test func printingItShowsNoSecret() throws {
        let ticket = try PairingTicket(sampleTicket)
        var dumped = ""
        dump(ticket, to: &dumped)
        #expect(!dumped.contains("secret") && !dumped.contains("VCNY"))
    }
}

@Suite(.timeLimit(.minutes(5)))
struct TrustStoreTests {
    let scratch: ScratchFolder
    let peers = try! (0..<3).map { try PeerIdentity(displayName: "peer \($0)").peerID }

    init() throws { scratch = try ScratchFolder() }

    @Test func theVersionOneSampleOpensAndIsWrittenTheSameToday() throws {
        let sample = try contents(ofFile: storedSample("trust-v1"))
        let store = try TrustStore.load(from: scratch.write(sample, to: "trust"))
        #expect(store.peers.map(\.id.displayName) == ["Bob"])
        #expect(store.peers.map(\.pairedAt.timeIntervalSince1970) == [1_700_000_000])
        #expect(store.peers.map(\.lastSeenAt?.timeIntervalSince1970) == [1_700_086_400])
        #expect(try store.exported() == sample)
        try store.redeem(PairingTicket(sampleTicket), for: peers[0])
        #expect(store.contains(peers[0]))
    }

    @Test func theVersionTwoSampleIsTheFirstOnceBobIsForgotten() throws {
        let sample = try contents(ofFile: storedSample("trust-v2"))
        let migrated = try TrustStore.load(from: scratch.write(contents(ofFile: storedSample("trust-v1")), to: "trust"))
        let bob = try #require(migrated.peers.first).id
        try migrated.forget(bob)
        #expect(try scratch.read("trust") == sample)
        let store = try TrustStore(exported: sample)
        for peer in [bob, peers[0]] { try store.redeem(PairingTicket(sampleTicket), for: peer) }
        #expect(store.peers.map(\.id) == [peers[0]])
    }

    @Test func aTicketThatBarsTooManyForgottenPeersIsWithdrawn() throws {
        var records = TrustRecords()
        try records.issue(PairingTicket(sampleTicket), validity: .lasting, now: 1)
        records.forgotten = Array(repeating: .init(key: peers[0].fingerprint, barredTickets: 1), count: 4096)
        let store = try TrustStore(exported: records.encoded())
        let newer = try store.issueTicket(for: peers[0], validity: .lasting)
        try store.add(peers[1])
        try store.forget(peers[1])
        #expect(store.tickets.map(\.id) == [newer.id])
        for peer in peers.prefix(2) { try store.redeem(newer, for: peer) }
        #expect(store.peers.map(\.id) == [peers[0]])
    }

    @Test func aTicketIsNotSpentOnAnInvitationThatEndsWhileTheWriterWaits() throws {
        let store = try TrustStore.loadOrCreate(at: scratch["trust"])
        let ticket = try store.issueTicket(for: peers[0])
        var isWanted = [true, false]
        try store.redeem(ticket, for: peers[1]) { isWanted.removeFirst() }
        #expect(store.peers.isEmpty)
        #expect(store.tickets.count == 1)
    }

    @Test func aSightingThatFindsTheFileLockedGoesWithTheNextWrite() throws {
        let store = try TrustStore.loadOrCreate(at: scratch["trust"])
        try store.add(peers[0])
        let holder = try OpenFile(reading: scratch["trust"])
        try #require(try holder.tryLock())
        store.noteSeen(peers[0])
        #expect(throws: SessionError.self) { try store.saveSightings() }
        holder.unlock()
        try store.add(peers[1])
        #expect(try TrustStore.load(from: scratch["trust"]).peers.map { $0.lastSeenAt != nil } == [true, false])
    }

    @Test func aFileIsPrivateAndHoldsWhatWasAddedButNoSecret() throws {
        let store = try TrustStore.loadOrCreate(at: scratch["app/trust"])
        for peer in peers { try store.add(peer) }
        try store.forget(peers[1])
        let ticket = try store.issueTicket(for: peers[0])
        #expect(try TrustStore.load(from: scratch["app/trust"]).peers.map(\.id) == [peers[0], peers[2]])
        #expect(
            try FileManager.default.attributesOfItem(atPath: scratch["app/trust"])[.posixPermissions] as? Int == 0o600)
        #expect(try scratch.read("app/trust").firstRange(of: ticket.secret) == nil)
        #expect(scratch.names(in: "app") == ["trust"])
        #expect(try TrustStore(exportedData: store.exportedData()).peers == store.peers)
    }

    @Test func everyDamageIsAnErrorAndTheFileStays() throws {
        let sample = try contents(ofFile: storedSample("trust-v1"))
        let open = try TrustStore.load(from: scratch.write(sample, to: "trust"))
        for index in sample.indices {
            var flipped = sample
            flipped[index] ^= 1
            for damaged in [flipped, Array(sample[..<index])] {
                let path = try scratch.write(damaged, to: "trust")
                #expect(
                    #expect(throws: SessionError.self) { try TrustStore.loadOrCreate(at: path) }?.code
                        == .damagedTrustStore)
                #expect(throws: SessionError.self) { try open.add(peers[0]) }
                #expect(try scratch.read("trust") == damaged)
            }
        }
    }

    @Test func aLaterVersionIsNotDamage() throws {
        let body = Array("VCNYTR".utf8) + [3]
        let error = #expect(throws: SessionError.self) { try TrustStore(exported: body + SHA256Hasher.hash(body)) }
        #expect(error?.code == .incompatible)
    }

    @Test func writersThatRaceLoseNothingAndShareNoTicket() throws {
        let ticket = try TrustStore.loadOrCreate(at: scratch["trust"]).issueTicket(for: peers[0])
        DispatchQueue.concurrentPerform(iterations: 4) { _ in
            #expect(throws: Never.self) {
                let store = try TrustStore.loadOrCreate(at: scratch["trust"])
                try store.redeem(ticket, for: PeerIdentity(displayName: "holder").peerID)
                for _ in 0..<5 { try store.add(PeerIdentity(displayName: "added").peerID) }
            }
        }
        let names = try TrustStore.load(from: scratch["trust"]).peers.map(\.id.displayName)
        #expect(names.sorted() == Array(repeating: "added", count: 20) + ["holder"])
    }

    @Test func seeingAPeerDoesNotUndoAnotherProcessForgettingIt() throws {
        let daemon = try TrustStore.loadOrCreate(at: scratch["trust"])
        try daemon.add(peers[0])
        try TrustStore.load(from: scratch["trust"]).forget(peers[0])
        daemon.noteSeen(peers[0])
        try daemon.saveSightings()
        #expect(daemon.peers.isEmpty)
    }

    @Test(arguments: [(599, true), (600, false), (-3600, false)])
    func aTicketWorksForTenMinutesWhereverTheClockGoes(seconds: Int, works: Bool) throws {
        let now = Shared(1_000_000)
        let store = TrustStore(TrustRecords(), in: nil) { UInt64(now.value) }
        let ticket = try store.issueTicket(for: peers[0])
        now.update { $0 += seconds }
        #expect(store.tickets.map(\.id) == (works ? [ticket.id] : []))
        for peer in peers.dropFirst() { try store.redeem(ticket, for: peer) }
        #expect(store.peers.map(\.id) == (works ? [peers[1]] : []))
    }

    @Test func aLastingTicketWorksUntilItIsWithdrawnAndOnlyForItsIssuer() throws {
        let store = TrustStore()
        let ticket = try store.issueTicket(for: peers[0], validity: .lasting)
        try store.redeem(PairingTicket(issuer: peers[1].fingerprint, secret: ticket.secret), for: peers[2])
        for peer in peers.prefix(2) { try store.redeem(ticket, for: peer) }
        try store.withdrawTicket(ticket.id)
        try store.redeem(ticket, for: peers[2])
        #expect(store.peers.map(\.id) == [peers[0], peers[1]])
    }

    @Test func forgettingHoldsUntilThePeerShowsANewerTicket() throws {
        let store = try TrustStore.loadOrCreate(at: scratch["trust"])
        let withdrawn = try store.issueTicket(for: peers[0])
        let label = try store.issueTicket(for: peers[0], validity: .lasting)
        try store.redeem(label, for: peers[1])
        try TrustStore.load(from: scratch["trust"]).forget(peers[1])
        let newer = try store.issueTicket(for: peers[0])
        try store.withdrawTicket(withdrawn.id)
        for peer in peers.dropFirst() { try store.redeem(label, for: peer) }
        #expect(store.peers.map(\.id) == [peers[2]])
        try store.redeem(newer, for: peers[1])
        #expect(store.contains(peers[1]))
    }

    @Test func aWriteSweepsTheDraftsOfKilledWritersButNotOfLiveOnes() throws {
        for name in [".vicinity-draft-dead", ".vicinity-draft-busy"] { try scratch.write([1], to: name) }
        let busy = try OpenFile(reading: scratch[".vicinity-draft-busy"])
        try #require(try busy.tryLock())
        _ = try TrustStore.loadOrCreate(at: scratch["trust"])
        #expect(scratch.names(in: "") == [".vicinity-draft-busy", "trust"])
        busy.unlock()
        _ = try PeerIdentity.loadOrCreate(at: scratch["identity"], displayName: "box")
        #expect(scratch.names(in: "") == ["identity", "trust"])
    }

    @Test func aFullStoreRefusesAndKeepsTheTicket() throws {
        var records = TrustRecords()
        let longest = try PeerID(fingerprint: peers[0].fingerprint, displayName: String(repeating: "x", count: 63))
        records.peers = Array(repeating: TrustRecords.Peer(id: longest, pairedAt: 1), count: 4096)
        let store = try TrustStore.load(from: scratch.write(records.encoded(), to: "trust"))
        let ticket = try store.issueTicket(for: peers[0])
        #expect(#expect(throws: SessionError.self) { try store.redeem(ticket, for: peers[1]) }?.code == .limitExceeded)
        #expect(store.tickets.count == 1)
    }

    @available(macOS 14, iOS 17, tvOS 17, *)
    @Test @MainActor func aListFollowsTheStore() async throws {
        let store = TrustStore()
        let list = TrustedPeerList(store)
        try store.add(peers[0])
        while list.peers.isEmpty, !Task.isCancelled { await Task.yield() }
        #expect(list.peers.map(\.id) == [peers[0]])
    }
}
