@testable import Session

/// A session core with one connection, whose app accepts at once. Every other dial fails.
final class FuzzedPeer {
    private static let identity = try! PeerIdentity(displayName: "fuzz")
    private static let route = OpenRoute(Route(Endpoint("192.0.2.1:1")!), interfaceIndex: 0, localAddresses: [])

    private(set) var didConnect = false
    private let core = SessionCore(
        identity: FuzzedPeer.identity, policy: SecurityPolicy(encryption: .none),
        limits: StrangerLimits(descriptorLimit: 1024), isLogging: true
    ) { [UInt8](repeating: 7, count: $0) }
    private let session: SessionID
    private var connection: ConnectionID?
    private var now = Instant.zero
    private var output: [UInt8] = []
    private var payloadSize = 0
    private var isPresent = false
    private var isClosed = false
    private var fault: String?

    init(_ role: Role) {
        var configuration = PeerSession.Configuration()
        configuration.maximumMessageSize = 4096
        session = core.makeSerial()
        handle(.openSession(session, configuration, group: nil))
        if role == .inviter {
            let end = now + .seconds(30)
            let request = InvitationRequest(routes: [Self.route.route], deadline: end, dialDeadline: end)
            handle(.session(session, .invite(request, core.makeSerial())))
        } else {
            let (port, id): (PortID, ConnectionID) = (core.makeSerial(), core.makeSerial())
            connection = id
            handle(.openPort(port, owner: .advertiser))
            core.handle(.accepted(id, on: port, Self.route), now: now)
        }
    }

    func takeOutput() -> [UInt8] {
        defer { output = [] }
        return output
    }

    func feed(_ bytes: some Collection<UInt8>) {
        guard let connection, !isClosed else { return }
        var copy = Array(bytes)
        copy.withUnsafeMutableBytes { core.handle(.received(connection, $0), now: now) }
        drain()
    }

    /// The stream's first window runs out, so the goodbye has to wait.
    func leaveWithAStreamQueued() {
        let stream = try! core.openChannel(.stream(name: "s"), to: core.members(of: session)[0], in: session)
        let bytes = [UInt8](repeating: 0, count: ProtocolLimits.initialChannelWindow + 1)
        handle(.stream(stream, .write(bytes, core.makeSerial())))
        handle(.session(session, .disconnectAll(nil)))
    }

    func waitTwoSilentHours() {
        let end = now + .seconds(7200)
        for _ in 0..<10_000 {
            guard let deadline = core.nextDeadline, deadline <= end else { return }
            now = max(now, deadline)
            core.advance(to: now)
            drain()
        }
        fault = "the core's deadline does not move on"
    }

    func brokenRule(inputSize: Int) -> String? {
        if payloadSize > inputSize { return "more payload came out than bytes went in" }
        if !isClosed { return "two silent hours did not close the connection" }
        return isPresent ? "the peer was never reported gone" : fault
    }

    private func handle(_ command: Command) {
        core.handle(command, now: now)
        drain()
    }

    private func drain() {
        while let next = core.poll() {
            switch next {
            case .action(let action): perform(action)
            case .event(let event): note(event)
            }
        }
    }

    private func perform(_ action: TransportAction) {
        switch action {
        case .listen(let port):
            core.handle(.listening(port, .success(2)), now: now)
        case .dial(let id, _, _) where connection == nil:
            connection = id
            core.handle(.opened(id, Self.route), now: now)
        case .dial(let id, _, _):
            core.handle(.dialFailed(id, SessionError(.unreachable, "")), now: now)
        case .write(let id, _):
            core.write(to: id, batchSize: ProtocolLimits.outputBatchSize, now: now) { bytes in
                output += bytes.prefix(1024)
                return bytes.count
            }
        case .close(connection, _):
            isClosed = true
        default:
            break
        }
    }

    private func note(_ event: AppEvent) {
        switch event {
        case .port(_, .invitation(let id, let details)):
            payloadSize += details.context.count
            core.handle(.session(session, .accept(id, nil)), now: now)
        case .message(_, let message):
            _ = core.sendIfSimple(message.bytes, to: message.sender.fingerprint, in: session)
            if !isPresent { fault = "a message came from a peer that is not connected" }
            payloadSize += message.bytes.count
        case .stream(_, .data(let bytes)):
            payloadSize += bytes.count
        case .state(_, _, let state):
            isPresent = state == .connecting || state == .connected
            if state == .connected { didConnect = true }
        default:
            break
        }
    }
}
