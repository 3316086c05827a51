import Testing

@testable import Session

struct SimulatedAcceptPolicyTests {
    private let network = SimulatedNetwork()

    /// Two groups that discover each other at about the same time.
    private func crossing(on network: SimulatedNetwork, _ rules: GroupRules...) throws -> [SimulatedPeer] {
        let peers = try zip(["alice", "bob"], rules).map { try network.add($0, group: $1) }
        for (peer, other) in zip(peers, peers.reversed()) {
            network.schedule(after: network.randomDelay() * 8) { peer.see(other) }
        }
        return peers
    }

    @Test(arguments: [true, false, nil])
    func aStrangerThatTheGroupDialsGetsInOnlyOnAYes(answer: Bool?) throws {
        let (host, stranger) = try (network.add("host", group: .asking), network.add("stranger"))
        host.accepts = answer
        host.see(stranger)
        network.run(for: .seconds(120))
        #expect(host.invitations.map(\.peer) == [stranger.id])
        #expect(host.states(of: stranger).contains("connected") == (answer == true))
        #expect(stranger.states(of: host).contains("connected") == (answer == true))
    }

    @Test(arguments: [[true, true], [true, false], [false, true]], seeds(10))
    func crossedInvitationsAskEachUserOnceAboutOneCode(answers: [Bool], seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let peers = try crossing(on: network, .asking, .asking)
        for peer in peers { peer.accepts = nil }
        // A person is slower than the network.
        network.run(for: .seconds(2))
        #expect(peers[0].shownCodes == peers[1].shownCodes)
        for (peer, answer) in zip(peers, answers) {
            #expect(peer.members.isEmpty)
            let id = try #require(peer.invitations.first).id
            peer.handle(answer ? .session(peer.session, .accept(id, nil)) : .invitation(id, .decline))
            network.run(for: .seconds(2))
        }
        network.run(for: .seconds(120))
        #expect(peers[0].isConnected(to: peers[1]) == !answers.contains(false))
        #expect(peers.map(\.invitations.count) == [1, 1])
    }

    @Test(arguments: [true, false], seeds(15))
    func closuresThatGoByTheContextGetItWhoeverDialsFirst(isSame: Bool, seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let peers = try crossing(
            on: network, GroupRules(accepting: .deciding, context: [1]),
            GroupRules(accepting: .deciding, context: [isSame ? 1 : 2]))
        for peer in peers { peer.acceptsContext = { $0 == [1] } }
        network.run(for: .seconds(120))
        #expect(peers[0].states(of: peers[1]).contains("connected") == isSame)
        #expect(network.wires.count <= 3)
    }

    @Test(arguments: [GroupRules.Accepting.everyone, .ask, .deciding], seeds(10))
    func aClientThatAcceptsNobodyReachesAHostThatDialsItToo(host: GroupRules.Accepting, seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let peers = try crossing(on: network, GroupRules(accepting: .nobody), GroupRules(accepting: host))
        let inviting = try network.add("stranger").invite(peers[0])
        network.run(for: .seconds(2))
        #expect(peers[0].members == [peers[1].id])
        #expect(inviting.error?.code == .declined)
        #expect(peers[0].invitations.isEmpty)
    }

    @Test(arguments: seeds(6))
    func anIntroductionWaitsForAClosureThatIsJudgingThePeer(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let host = try network.add("host", group: GroupRules(accepting: .deciding))
        let (member, newcomer) = try (network.add("member"), network.add("newcomer"))
        try member.join(host)
        host.accepts = nil
        newcomer.invite(host)
        network.run(for: .seconds(1))
        try newcomer.join(member)
        network.run(for: .seconds(5))
        host.handle(.invitation(try #require(host.invitations.last).id, .decline))
        network.run(for: .seconds(60))
        #expect(!host.states(of: newcomer).contains("connected"))
    }

    /// Without a mesh nobody vouches, so each connection needs a yes from both of its ends.
    @Test(arguments: seeds(12))
    func whateverThePoliciesAndTheTimingPeersConnectExactlyIfBothSayYes(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let policies = (0..<4).map { _ in [GroupRules.Accepting.everyone, .ask, .deciding][network.random(in: 0...2)] }
        let peers = try policies.map { policy in
            try network.add("peer", group: GroupRules(accepting: policy)) { $0.topology = .hostAndClients }
        }
        let answers = peers.map { _ in peers.map { _ in [true, true, false, nil][network.random(in: 0...3)] } }
        for peer in peers {
            peer.accepts = nil
            for other in peers where other !== peer {
                network.schedule(after: network.randomDelay() * network.random(in: 0...50)) { peer.see(other) }
            }
        }
        var answered = peers.map { _ in 0 }
        network.run(for: .seconds(100)) {
            for (index, peer) in peers.enumerated() {
                for (id, asker, _) in peer.invitations.dropFirst(answered[index]) {
                    guard let answer = answers[index][peers.firstIndex { $0.id == asker }!] else { continue }
                    network.schedule(after: .milliseconds(network.random(in: 0...2000))) {
                        peer.handle(answer ? .session(peer.session, .accept(id, nil)) : .invitation(id, .decline))
                    }
                }
                answered[index] = peer.invitations.count
            }
            return false
        }
        func saysYes(_ one: Int, to other: Int) -> Bool { policies[one] == .everyone || answers[one][other] == true }
        for one in peers.indices {
            for other in peers.indices where other != one {
                let didConnect = peers[one].states(of: peers[other]).contains("connected")
                #expect(didConnect == (saysYes(one, to: other) && saysYes(other, to: one)))
                let questions = peers[one].invitations.count { $0.peer == peers[other].id }
                #expect(questions <= 2, "\(policies[one]) is nagged by \(policies[other])")
            }
        }
    }

    @Test func theAppsOwnInvitationIsAYes() throws {
        let (host, guest) = try (network.add("host", group: .asking), network.add("guest"))
        host.accepts = nil
        try host.join(guest)
        #expect(host.invitations.isEmpty)
    }

    @Test(arguments: seeds(6))
    func anIgnoredPromptNeverLetsThePeerIn(seed: UInt64) throws {
        let network = SimulatedNetwork(seed: seed)
        let (host, stranger) = try (network.add("host", group: .asking), network.add("stranger", group: .open))
        host.accepts = nil
        stranger.see(host)
        network.run(for: .seconds(1))
        host.see(stranger)
        network.run(for: .seconds(300))
        #expect(!host.states(of: stranger).contains("connected"))
        #expect(host.invitations.count == 1)
    }

    @Test(arguments: seeds(6), [false, true])
    func aMemberVouchesForANewcomerUnlessWeHaveDeclinedIt(seed: UInt64, isDeclined: Bool) throws {
        let network = SimulatedNetwork(seed: seed)
        let (host, member) = try (network.add("host", group: .asking), network.add("member", group: .open))
        let newcomer = try network.add("newcomer")
        try member.join(host)
        host.accepts = false
        if isDeclined { newcomer.invite(host) }
        network.run(for: .seconds(1))
        try newcomer.join(member)
        network.run(for: .seconds(60))
        #expect(host.states(of: newcomer).contains("connected") == !isDeclined)
        #expect(host.invitations.count == (isDeclined ? 2 : 1))
    }

    @Test func aRemovedPeerStaysOutOfAnOpenGroupUntilTheAppInvitesIt() throws {
        let (host, guest) = try (network.add("host", group: .open), network.add("guest"))
        try guest.join(host)
        host.call { .remove(guest.id, $0) }
        network.run(for: .seconds(1))
        let inviting = guest.invite(host)
        network.run(for: .seconds(1))
        #expect(inviting.error?.code == .declined)
        try host.join(guest)
        guest.restart()
        network.run(for: .seconds(1))
        try guest.join(host)
    }
}
