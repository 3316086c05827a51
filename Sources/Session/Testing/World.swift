import Session

/// All of a test network that belongs to its loop's lock, which `withLock` is the only way to.
final class World: @unchecked Sendable {
    /// One run of a local peer.
    struct Process {
        let peer: LocalPeer
        let identity: PeerIdentity
        let security: SecurityPolicy
        let machine: SimulatedMachine
    }

    final class State {
        let links: SimulatedLinks
        let directory: SimulatedDirectory
        var processes: [Process] = []
        var timeline: Timeline = Timeline()
        var link: TestNetwork.Link = TestNetwork.Link()

        fileprivate init(links: SimulatedLinks, loop: EventLoop) {
            self.links = links
            directory = SimulatedDirectory(on: links, loop: loop)
        }

        func note(_ text: String) { timeline.add(text, at: links.now) }

        /// Has bytes and discovery follow a change of the paths, once time moves.
        func notePathChange() {
            links.schedule(after: .zero) { [unowned links] in links.resumeWires() }
            directory.refreshSoon()
        }
    }

    let loop: EventLoop
    private let state: State

    init(seed: UInt64) {
        let links = SimulatedLinks(seed: seed)
        loop = EventLoop(virtualTime: links.agenda)
        state = State(links: links, loop: loop)
        links.quality = state.link.quality
        // Each instant at which a task wakes costs a wait for rest.
        links.delayStep = .milliseconds(1)
    }

    func withLock<Value, Failure: Error>(_ body: (State) throws(Failure) -> Value) throws(Failure) -> Value {
        try loop.withLock { () throws(Failure) in try body(state) }
    }

    /// Lets go of the local peers. Those that the app still holds stay valid, and nothing more happens to them.
    func end() {
        withLock { state in
            loop.releaseAfterUnlock(state.processes)
            state.processes = []
            state.directory.clear()
            state.links.agenda.clear()
        }
    }
}
