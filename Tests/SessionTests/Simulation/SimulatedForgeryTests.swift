import Testing

@testable import Session

/// Attempts to resume that must be refused, against the shipping core. The other side is played by hand.
struct SimulatedForgeryTests {
    enum Forgery: CaseIterable { case foreignKey, wrongToken, staleGeneration, tooManyFrames, noEncryption, replay }

    @Test(arguments: Forgery.allCases)
    func aForgedResumptionIsRefusedAndTheLiveConnectionGoesOn(forgery: Forgery) throws {
        let network = SimulatedNetwork()
        let alice = try network.add("alice", policy: SecurityPolicy(encryption: .optional))
        let bob = try Puppeteer(on: network, facing: alice)
        let token = try bob.invite()
        let live = try bob.resume(Resume(token: token, generation: 1, framesReceived: 0, addresses: []))
        try #require(live.isConnected)

        var resume = Resume(token: token, generation: 2, framesReceived: 0, addresses: [])
        if forgery == .wrongToken { resume.token[0] ^= 1 }
        if forgery == .staleGeneration { resume.generation = 1 }
        if forgery == .tooManyFrames { resume.framesReceived = 1 }
        if forgery == .replay {
            try bob.replay(live.sent)
        } else {
            let forged = try bob.resume(
                resume, as: forgery == .foreignKey ? PeerIdentity(displayName: "bob") : nil,
                encryption: forgery == .noEncryption ? .none : .optional)
            let reasons: [Forgery: CloseReason] = [
                .foreignKey: .unknownConversation, .wrongToken: .unknownConversation, .staleGeneration: .duplicate,
                .tooManyFrames: .violation, .noEncryption: .untrusted,
            ]
            #expect(forged.connection.peersReason == reasons[forgery])
        }

        bob.send(.message(size: 1, [7]), on: live)
        #expect(alice.messages.map(\.bytes) == [[7]])
        #expect(alice.history.values.map(\.count) == [2])
        #expect(alice.interruptionCount == 0)
    }

    @Test func anInviterNamesItsAddressesOnlyWhenItConfirms() throws {
        let network = SimulatedNetwork()
        let alice = try network.add("alice")
        // With a member, the session has a port to name from the start.
        try network.add("carol").join(alice)
        let bob = try Puppeteer(on: network, facing: alice)
        let end = try bob.takeDial(from: alice)
        #expect(end.connection.negotiation?.peerTerms?.addresses == [])
        end.accept()
        bob.exchange()
        #expect(end.connection.negotiation?.peerTerms?.addresses == [alice.machine.address])
    }

    @Test func aReceiverMayStateItsResumptionTermsBeforeTheInvitation() throws {
        let pair = try ConnectionPair()
        pair.exchange()
        // Out of order, this sends nothing but `resumable`.
        pair.accept()
        pair.exchange()
        try #require(pair.inviter.ending == nil)
        pair.connect()
        #expect(pair.inviter.isConnected && pair.receiver.isConnected)
    }

    @Test func aReceiptForMoreThanWasSentEndsOnlyItsOwnConversation() throws {
        let network = SimulatedNetwork()
        let alice = try network.add("alice") { $0.topology = .hostAndClients }
        let carol = try network.add("carol")
        try carol.join(alice)
        let bob = try Puppeteer(on: network, facing: alice)
        _ = try bob.invite()
        bob.send(.receipt(frames: 1, messages: 0), on: bob.ends[0])
        #expect(bob.ends[0].connection.peersReason == .violation)
        #expect(alice.members == [carol.id])
    }
}

/// Dials a simulated peer, and sends whatever the test says.
private final class Puppeteer: TransportClient {
    private(set) var ends: [ConnectionEnd] = []
    private let network: SimulatedNetwork
    private let target: SimulatedPeer
    private let identity: PeerIdentity
    private let machine: SimulatedMachine
    private let host: SimulatedPeer

    init(on network: SimulatedNetwork, facing target: SimulatedPeer) throws {
        host = try network.add("bob")
        (self.network, self.target, identity, machine) = (network, target, host.identity, host.machine)
        machine.client = self
    }

    /// Gives the token with which to resume.
    func invite() throws -> [UInt8] {
        let end = try dial()
        end.invite()
        end.connection.sendContext([])
        exchange()
        end.confirm()
        exchange()
        return try #require(end.connection.negotiation?.resumability?.theirs.token)
    }

    func resume(_ resume: Resume, as other: PeerIdentity? = nil, encryption: SecurityPolicy.Encryption = .optional)
        throws -> ConnectionEnd
    {
        let end = try dial(as: other, encryption: encryption)
        end.connection.sendResume(resume, awaitsAnswer: true)
        exchange()
        return end
    }

    func takeDial(from inviter: SimulatedPeer) throws -> ConnectionEnd {
        ends.append(try ConnectionEnd(.receiver, identity: identity, policy: SecurityPolicy()))
        inviter.invite(host)
        exchange()
        exchange()
        return ends[ends.count - 1]
    }

    func replay(_ bytes: [UInt8]) throws {
        let id = ConnectionID(number: 1000)
        machine.dial(id, [target.route], until: network.now + .seconds(1), for: self)
        network.run(for: .milliseconds(50))
        try #require(bytes.withUnsafeBytes { machine.write($0, to: id) } == bytes.count)
        exchange()
    }

    func send(_ frame: Frame, on end: ConnectionEnd) {
        end.connection.send(frame)
        exchange()
    }

    func makeConnectionID() -> ConnectionID { ConnectionID(number: UInt64(ends.count - 1)) }
    func log(_ level: LogEntry.Level, _ message: String) {}

    func handle(_ input: TransportInput) {
        if case .received(let id, let bytes) = input, id.number < ends.count { ends[Int(id.number)].feed(bytes) }
    }

    private func dial(as other: PeerIdentity? = nil, encryption: SecurityPolicy.Encryption = .optional) throws
        -> ConnectionEnd
    {
        let end = try ConnectionEnd(
            .inviter, identity: other ?? identity, policy: SecurityPolicy(encryption: encryption))
        machine.dial(
            ConnectionID(number: UInt64(ends.count)), [target.route], until: network.now + .seconds(1), for: self)
        network.run(for: .milliseconds(50))
        ends.append(end)
        exchange()
        return end
    }

    func exchange() {
        for _ in 0..<2 {
            for (number, end) in ends.enumerated() {
                _ = end.takeOutput().withUnsafeBytes { machine.write($0, to: ConnectionID(number: UInt64(number))) }
            }
            network.run(for: .milliseconds(70))
        }
    }
}
