import Testing

@testable import Session

struct SimulatedEntryTests {
    private let network = SimulatedNetwork()
    private let optional = SecurityPolicy(encryption: .optional)

    private func approving(_ name: String) throws -> SimulatedPeer {
        try network.add(name) { $0.approvePeer = { _ in true } }
    }

    @Test(arguments: [0, 1])
    func peopleHaveTheWholeTimeoutToApproveInEitherOrder(first: Int) throws {
        let peers = try [approving("bob"), approving("alice")]
        for peer in peers { peer.approves = nil }
        peers[0].invite(peers[1])
        network.run(for: .seconds(1))
        #expect(
            peers[0].approvals.map(\.credentials.comparisonCode) == peers[1].approvals.map(\.credentials.comparisonCode)
        )
        for peer in [peers[first], peers[1 - first]] {
            #expect(peers.map(\.members) == [[], []])
            peer.handle(.verdict(try #require(peer.approvals.first).id, .yes))
            network.run(for: .seconds(20))
        }
        #expect(peers[0].isConnected(to: peers[1]))
    }

    @Test(arguments: seeds(10))
    func anIntroducedPeerNeedsApprovalToo(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let host = try network.add("host") { $0.approvePeer = { _ in true } }
        let (member, stranger) = try (network.add("member"), network.add("stranger"))
        try member.join(host)
        host.approves = false
        try stranger.join(member)
        network.run(for: .seconds(60))
        #expect(host.states(of: stranger) == ["connecting", "untrusted"])
    }

    @Test(arguments: [(SecurityPolicy.Encryption.none, SecurityPolicy.Encryption.required), (.required, .none)])
    func sessionsWithOppositeWishesSaySo(inviter: SecurityPolicy.Encryption, receiver: SecurityPolicy.Encryption) throws
    {
        let bob = try network.add("bob", policy: optional) { $0.encryption = inviter }
        let alice = try network.add("alice", policy: optional) { $0.encryption = receiver }
        bob.invite(alice)
        network.run(for: .seconds(1))
        #expect(bob.states(of: alice) == ["connecting", "encryptionMismatch"])
        #expect(alice.states(of: bob) == ["connecting", "encryptionMismatch"])
    }

    @Test func aSessionCannotWeakenThePolicy() throws {
        let bob = try network.add("bob") { $0.encryption = .none }
        let alice = try network.add("alice", policy: optional)
        try bob.join(alice)
        #expect(bob.core.status(of: alice.id, in: bob.session)?.credentials?.isEncrypted == true)
    }

    @Test(arguments: [0, 1], [0, 1])
    func aConversationResumesAsItBeganWhicheverSideDials(plain: Int, unreachable: Int) throws {
        let peers = try (0..<2).map { side in
            try network.add("peer \(side)", policy: optional) { $0.encryption = side == plain ? .none : .optional }
        }
        try peers[0].join(peers[1])
        network.run(for: .seconds(1))
        peers[unreachable].machine.dropsSYNs = true
        network.wires[0].cut()
        network.run(for: .seconds(10))
        #expect(peers[0].states(of: peers[1]) == ["connecting", "connected"])
    }
}
