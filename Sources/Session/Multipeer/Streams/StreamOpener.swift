import Session

/// Opens a session's streams in order, and holds back those that the peer might refuse.
final class StreamOpener: Sendable {
    private let lines: WeakTable<PeerID, Line> = WeakTable()

    func open(_ bytes: OutgoingBytes, named name: String, to peer: PeerID, in session: PeerSession) {
        lines.value(for: peer) { Line(to: peer, in: session) }.add(bytes, named: name)
    }
}

/// The streams to one peer. Their tasks keep it alive.
private final class Line: Sendable {
    private struct State {
        var waiting: [(name: String, bytes: OutgoingBytes)] = []
        var open: [OutgoingBytes] = []

        /// Waiting helps only if a stream is on its way out. If the app keeps them all, only the peer can say no.
        var hasRoom: Bool {
            open.count < Line.takenByAnyPeer
                || open.count < Line.takenByThisModule && !open.contains { $0.status == .closed }
        }
    }

    private static let takenByAnyPeer: Int = PeerSession.Configuration().maximumChannels - reserve
    private static let takenByThisModule: Int = PeerSession.Configuration.multipeerChannels - reserve
    private static let reserve: Int = 2 * ResourceSender.transfersAtOnce

    private let peer: PeerID
    private let session: PeerSession
    private let state: Locked<State> = Locked(State())

    init(to peer: PeerID, in session: PeerSession) {
        self.peer = peer
        self.session = session
    }

    func add(_ bytes: OutgoingBytes, named name: String) { change { $0.waiting.append((name, bytes)) } }

    private func change(_ body: (inout State) -> Void) {
        state.update { state in
            body(&state)
            while state.hasRoom, let (name, bytes) = state.waiting.first {
                state.waiting.removeFirst()
                do {
                    send(bytes, over: try session.openStream(named: name, to: peer))
                    state.open.append(bytes)
                } catch {
                    bytes.fail(error)
                }
            }
        }
    }

    private func send(_ bytes: OutgoingBytes, over stream: PeerStream) {
        // The app may block every other thread in `write`.
        Task.onNetworkThread {
            await bytes.send(over: stream)
            self.change { $0.open.removeAll { $0 === bytes } }
        }
    }
}
