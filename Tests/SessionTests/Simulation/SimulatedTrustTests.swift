import Testing

@testable import Session

struct SimulatedTrustTests {
    private let network = SimulatedNetwork()
    private let gated = SecurityPolicy(trusting: TrustStore())
    private let asking = SecurityPolicy(trusting: TrustStore()) { _ in true }
    private let secret = [UInt8](0..<16)

    private func pair(_ holder: SimulatedPeer, with issuer: SimulatedPeer, at route: Route? = nil) -> SimulatedPeer.Call
    {
        let deadline = network.now + .seconds(30)
        let request = InvitationRequest(
            routes: [route ?? issuer.route], expected: issuer.id.fingerprint, deadline: deadline,
            dialDeadline: deadline,
            ticketSecret: secret)
        let call = holder.call { .invite(request, $0) }
        network.run { call.result != nil }
        return call
    }

    private func forget(_ peer: SimulatedPeer, at owner: SimulatedPeer) {
        owner.trusted.remove(peer.id)
        owner.handle(.trustChanged(peer.id, isTrusted: false))
    }

    @Test func aStrangerThatInvitesIsShownToNobodyAndLearnsNoCode() throws {
        let (box, stranger) = try (
            network.add("box", policy: gated), network.add("stranger", policy: SecurityPolicy { _ in true })
        )
        stranger.invite(box)
        network.run(for: .seconds(1))
        #expect(stranger.states(of: box) == ["connecting", "untrusted"])
        #expect(box.invitations.isEmpty)
        #expect(stranger.judged.isEmpty)
    }

    @Test(arguments: [false, true])
    func aStrangerThatIsInvitedGetsNoContext(byGroup: Bool) throws {
        let (box, stranger) = try (network.add("box", policy: gated, group: .open), network.add("stranger"))
        if byGroup { box.see(stranger) } else { box.invite(stranger, context: [1]) }
        network.run(for: .seconds(60))
        #expect(box.states(of: stranger) == (byGroup ? [] : ["connecting", "untrusted"]))
        #expect(network.wires.count == 1)
        #expect(stranger.invitations.isEmpty)
    }

    @Test(arguments: seeds(10), [false, true])
    func anIntroducedStrangerPassesOnlyIfTheAppApproves(seed: UInt64, approves: Bool) throws {
        let network = SimulatedNetwork(seed: seed)
        let box = try network.add("box", policy: approves ? asking : gated)
        let (member, stranger) = try (network.add("member"), network.add("stranger"))
        box.trusted = [member.id]
        try member.join(box)
        try stranger.join(member)
        network.run(for: .seconds(60))
        #expect(box.states(of: stranger) == (approves ? ["connecting", "connected"] : []))
        #expect(box.judged.map(\.peer) == (approves ? [stranger.id] : []))
    }

    @Test func aTicketWorksOnceAndItsHolderIsAskedAboutByNobody() throws {
        let box = try network.add("box", policy: asking)
        let (phone, thief) = try (network.add("phone", policy: asking), network.add("thief", policy: gated))
        box.validSecrets = [secret]
        #expect(pair(phone, with: box).hasSucceeded)
        #expect(pair(thief, with: box).error?.message.contains("does not take the ticket") == true)
        #expect(box.judged + phone.judged == [])
    }

    @Test(arguments: ["declined", "full", "not approved"])
    func aStrangerThatDoesNotGetInIsRememberedByNeitherSide(fate: String) throws {
        let box = try network.add("box", policy: asking) {
            $0.approvePeer = { _ in true }
            if fate == "full" { $0.maximumPeers = 0 }
        }
        let phone = try network.add("phone", policy: asking)
        (box.accepts, box.approves, box.validSecrets) = (fate != "declined", fate != "not approved", [secret])
        #expect(!pair(phone, with: box).hasSucceeded)
        phone.invite(box)
        network.run(for: .seconds(1))
        #expect([box.judged.count, phone.judged.count] == [1, 1])
        #expect(box.trusted.isEmpty && phone.trusted.isEmpty)
        #expect(box.validSecrets == [secret])
    }

    @Test func strangersThatUseUpTheAttemptsDoNotKeepATrustedPeerOut() throws {
        network.delay = .zero...TimeSpan.microseconds(1)
        let (box, phone) = try (network.add("box", policy: gated), network.add("phone"))
        box.trusted = [phone.id]
        try gated.trustStore?.add(phone.id)
        var last: SessionError?
        for stranger in try (0..<5).map({ _ in try network.add("stranger") }) {
            for _ in 0..<103 {
                let call = stranger.invite(box)
                network.run { call.result != nil }
                last = call.error
            }
        }
        try #require(last?.code == .busy)
        try phone.join(box)
    }

    @Test func anImpostorGetsNothingAfterTheFirstMessage() throws {
        let (phone, box, impostor) = try (network.add("phone", policy: gated), network.add("box"), network.add("box"))
        #expect(pair(phone, with: box, at: impostor.route).error?.code == .wrongPeer)
        // The preamble, a length, the ephemeral key and the commitment.
        #expect(network.wires[0].dialler.writtenCount == 6 + 2 + 32 + 32)
    }

    @Test(arguments: [Role.inviter, .receiver])
    func aPeerThatIsForgottenUnnoticedWhileItsInvitationWaitsDoesNotGetIn(role: Role) throws {
        let (box, phone) = try (network.add("box", policy: gated), network.add("phone"))
        box.trusted = [phone.id]
        let (inviter, receiver) = role == .inviter ? (box, phone) : (phone, box)
        receiver.accepts = nil
        inviter.invite(receiver)
        network.run(for: .seconds(5))
        box.trusted = []
        receiver.handle(.accept(try #require(receiver.invitations.first).id, nil))
        network.run(for: .seconds(5))
        #expect(box.states(of: phone) == ["connecting", "untrusted"])
    }

    @Test func theStoreIsWatchedFromTheAcceptUntilTheLastByte() throws {
        let box = try network.add("box", policy: gated)
        let phone = try network.add("phone") { $0.approvePeer = { _ in true } }
        box.trusted = [phone.id]
        (box.accepts, phone.approves) = (nil, nil)
        phone.invite(box)
        network.run(for: .seconds(5))
        #expect(!box.watchesTrustStore)
        box.handle(.accept(try #require(box.invitations.first).id, nil))
        network.run(for: .seconds(5))
        #expect(box.members.isEmpty && box.watchesTrustStore)
        phone.handle(.verdict(try #require(phone.approvals.first).id, .yes))
        try #require(network.run { box.isConnected(to: phone) })
        #expect(box.enqueue([1], to: .one(phone.id)) == nil)
        box.call { .disconnectAll($0) }
        #expect(box.watchesTrustStore)
        network.run(for: .seconds(5))
        #expect(!box.watchesTrustStore)
    }

    @Test func strangersThatAwaitAVerdictDoNotHoldUpATrustedPeer() throws {
        let (box, phone) = try (network.add("box", policy: asking, group: .open), network.add("phone"))
        box.trusts = { _ in nil }
        for _ in 0..<4 { box.see(try network.add("stranger")) }
        network.run(for: .seconds(2))
        try #require(box.judged.count == 4)
        box.trusted = [phone.id]
        try asking.trustStore?.add(phone.id)
        box.see(phone)
        #expect(network.run(for: .seconds(2)) { box.isConnected(to: phone) })
    }

    @Test(arguments: ["connected", "interrupted", "away"])
    func aForgottenMemberGetsNothingMoreAndCannotResumeOrRejoin(state: String) throws {
        let (box, phone) = try (network.add("box", policy: gated, group: .open), network.add("phone", group: .open))
        box.trusted = [phone.id]
        box.see(phone)
        phone.see(box)
        try #require(network.run { box.isConnected(to: phone) })
        if state != "connected" {
            phone.machine.setOnline(false)
            for wire in network.wires { wire.cut() }
            network.run(for: .seconds(state == "away" ? 10 : 2))
            #expect(box.enqueue([1], to: .one(phone.id)) == nil)
        }
        forget(phone, at: box)
        #expect(box.members.isEmpty)
        let history = box.states(of: phone)
        phone.machine.setOnline(true)
        network.run(for: .seconds(120))
        #expect(box.states(of: phone) == history)
        #expect(phone.members.isEmpty)
        #expect(phone.messages.isEmpty)
    }

    @Test func aGroupInvitesAPeerThatItHadRefusedOnceThatIsTrusted() throws {
        let (box, phone) = try (network.add("box", policy: gated, group: .open), network.add("phone"))
        box.see(phone)
        network.run(for: .seconds(10))
        box.trusted = [phone.id]
        box.handle(.trustChanged(phone.id, isTrusted: true))
        #expect(network.run(for: .seconds(1)) { box.isConnected(to: phone) })
    }

    @Test func removalSuspensionAndClosingLookDifferent() throws {
        let departures = try ["remove", "suspend", "close"].map { action in
            let (host, guest) = try (network.add("host", group: .open), network.add("guest"))
            try guest.join(host)
            if action != "remove" { host.handle(.group(.suspend)) }
            host.call {
                action == "remove" ? .remove(guest.id, $0) : action == "close" ? .close($0) : .disconnectAll($0)
            }
            network.run(for: .seconds(1))
            #expect(guest.reason(for: host)?.code == .peerLeft)
            return guest.reason(for: host)?.departure
        }
        #expect(departures == [.removed, .suspended, .left])
    }
}

struct SimulatedCodeGuessingTests {
    private let network = SimulatedNetwork()
    private let verifying = SecurityPolicy { _ in true }

    @Test func joinsOnTheMeshPortCountAgainstTheOneLimit() throws {
        network.delay = .zero...TimeSpan.microseconds(1)
        let (host, member) = try network.connectedPair()
        let errors = try (0..<130).map { _ in
            // A second process with the member's key is always let through to a code, and has a limit of its own.
            let twin = try network.add("twin", identity: member.identity)
            let deadline = network.now + .seconds(30)
            let request = InvitationRequest(
                routes: [try #require(host.meshRoute)], deadline: deadline, dialDeadline: deadline, isMeshJoin: true)
            return (0..<4).map { _ in
                let call = twin.call { .invite(request, $0) }
                network.run { call.result != nil }
                return call.error?.code
            }
        }
        #expect(errors.joined().count { $0 != .busy } == 512)
    }

    @Test(arguments: [false, true])
    func falseReceiversHoldFourCodesAtOnceAndLearnFew(verifies: Bool) throws {
        let victim = try network.add("victim", policy: verifies ? verifying : SecurityPolicy(), group: .open)
        for _ in 0..<32 {
            let fake = try network.add("fake")
            fake.takesInvitations = false
            victim.see(fake)
        }
        var most = 0
        network.run(for: .seconds(30)) {
            most = max(
                most,
                network.wires.count { !$0.dialler.isClosed && !$0.listener.isClosed && $0.dialler.writtenCount > 0 })
            return false
        }
        #expect((4...8).contains(most))
        #expect(network.wires.count { $0.dialler.writtenCount > 0 } <= 4 * (1 + 30 / 3))
    }

    @Test func aReceiverThatHangsUpBeforeRevealingUsesUpEightAttempts() throws {
        network.delay = .zero...TimeSpan.microseconds(1)
        let (victim, fake) = try (network.add("victim"), network.add("fake"))
        fake.takesInvitations = false
        let errors = (0..<17).map { _ in
            let call = victim.invite(fake)
            network.run(for: .milliseconds(1))
            network.wires.last?.cut()
            network.run { call.result != nil }
            return call.error?.code
        }
        #expect(errors == Array(repeating: .connectionLost, count: 128 / 8) + [.busy])
    }

    @Test func fourInvitersAreJudgedAtOnceAndTheRestInTurn() throws {
        let host = try network.add("host", policy: verifying)
        host.trusts = { _ in nil }
        let guests = try (0..<6).map { try network.add("guest \($0)") }
        let calls = guests.map { $0.invite(host) }
        network.run(for: .seconds(5))
        #expect(host.judged.count == 4)
        let first = try #require(guests.firstIndex { $0.id == host.judged[0].peer })
        guests[first].handle(.cancel(calls[first].id))
        network.run(for: .seconds(1))
        #expect(host.judged.count == 5)
    }

    @Test func turnsThatNobodyJudgesMakeWayAfterTwentySeconds() throws {
        let host = try network.add("host", policy: verifying)
        host.trusts = { _ in nil }
        for _ in 0..<5 { try network.add("guest").invite(host, timeout: .seconds(3600)) }
        network.run(for: .seconds(19))
        #expect(host.judged.count == 4)
        network.run(for: .seconds(2))
        #expect(host.judged.count == 5)
    }

    @Test func fourStrangersAreShownAtOnce() throws {
        var policy = SecurityPolicy(trusting: TrustStore())
        policy.showsStrangersInvitations = true
        let box = try network.add("box", policy: policy)
        box.accepts = nil
        for number in 0..<6 { try network.add("guest \(number)").invite(box) }
        network.run(for: .seconds(5))
        #expect(box.invitations.count == 4)
    }

    @Test(arguments: [false, true])
    func aGroupThatAsksRevealsNoCodeUntilItsAppHasIt(holdsContext: Bool) throws {
        let host = try network.add("host", group: .asking)
        let guest = try network.add("guest", policy: holdsContext ? verifying : SecurityPolicy()) {
            $0.approvePeer = { _ in true }
        }
        host.takesInvitations = false
        guest.invite(host)
        network.run(for: .seconds(5))
        #expect(guest.judged.isEmpty)
        #expect(guest.approvals.isEmpty)
    }
}
