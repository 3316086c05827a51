import Testing
import VicinityTesting

/// Two connected groups on a test network, for the tests of calls and topics.
final class Players: Sendable {
    let network: TestNetwork
    let bob: PeerGroup
    let alice: PeerGroup
    private let configuration: PeerGroup.Configuration

    init(seed: UInt64 = 1, configure: (inout PeerSession.Configuration) -> Void = { _ in }) async throws {
        network = TestNetwork(seed: seed)
        var configuration = PeerGroup.Configuration(inviting: .everyone, accepting: .everyone)
        configure(&configuration.session)
        self.configuration = configuration
        bob = try Self.start(network.peer("bob"), configuration)
        alice = try Self.start(network.peer("alice"), configuration)
        try await network.advance(until: { [bob, alice].allSatisfy { $0.session.connectedPeers.count == 1 } })
        await network.advance(by: .seconds(1))
    }

    func join(_ peer: LocalPeer) throws -> PeerGroup { try Self.start(peer, configuration) }

    /// The error of a call, with the clock running as far as that needs.
    func failure(of call: @escaping @Sendable () async throws -> Any) async throws -> CallError? {
        do { try await network.run { _ = try await call() } } catch let error as CallError { return error }
        return nil
    }

    private static func start(_ peer: LocalPeer, _ configuration: PeerGroup.Configuration) throws -> PeerGroup {
        let group = try PeerGroup(peer, type: ServiceType("test"), configuration: configuration)
        try group.start()
        return group
    }
}

extension PeerGroup {
    var me: LocalPeer { session.localPeer }
    var id: PeerID { me.id }
}

/// What handlers and loops have seen, in order.
final class Seen<Element: Sendable>: Sendable {
    private let elements = Guarded<[Element]>([])

    var all: [Element] { elements.withLock { $0 } }

    func add(_ element: Element) { elements.withLock { $0.append(element) } }
}

extension Task where Failure == any Error {
    var callError: CallError? {
        get async { if case .failure(let error) = await result { error as? CallError } else { nil } }
    }
}
