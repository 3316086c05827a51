import Session

/// A network for unit tests, with a virtual clock and no sockets.
///
/// Its local peers run the same code as real ones. Start the app's groups, sessions, advertisers and browsers on them,
/// and then call ``advance(by:)``: nothing crosses the network, and no timeout passes, at any other time.
///
/// A fault traps if it is given a local peer of another network.
public final class TestNetwork: Sendable {
    /// What a test waited for did not happen in the virtual time that it allowed.
    public struct TimeLimitExceeded: Error, CustomStringConvertible {
        /// The limit, followed by the network's timeline.
        public let description: String
    }

    private static let descriptorLimit: Int = 1024

    private let world: World
    private let stepper: Stepper

    /// Creates a network without peers. The seed decides their keys, and each packet's delay and loss.
    public init(seed: UInt64 = 1) {
        world = World(seed: seed)
        stepper = Stepper(of: world)
        note("network with seed \(seed)")
    }

    deinit { stepper.end() }

    // MARK: Peers

    /// Adds a machine, and gives the local peer that runs on it.
    ///
    /// - Parameters:
    ///   - name: The display name.
    ///   - identity: The key. Without one, the seed makes a key that is no secret.
    ///   - security: Whom the peer talks to.
    public func peer(_ name: String, identity: PeerIdentity? = nil, security: SecurityPolicy = SecurityPolicy())
        throws(SessionError) -> LocalPeer
    {
        guard let identity else {
            let key: [UInt8] = world.withLock { $0.links.generator.bytes(32) }
            return peer(identity: try PeerIdentity(privateKey: key, displayName: name), security: security)
        }
        return peer(identity: try identity.renamed(name), security: security)
    }

    /// Adds a machine whose local peer has this key and display name.
    public func peer(identity: PeerIdentity, security: SecurityPolicy = SecurityPolicy()) -> LocalPeer {
        launch(identity, security: security, replacing: nil)
    }

    /// Ends the peer's process without a goodbye. Its machine closes its connections, and refuses new ones.
    ///
    /// Swift cannot end the app's tasks, so the old objects live on, alone for good: they lose every peer.
    public func kill(_ peer: LocalPeer) {
        world.withLock { state in
            let machine: SimulatedMachine = Self.process(of: peer, in: state).machine
            guard !machine.isAbandoned else { return }
            state.note("kill \(Self.name(peer))")
            machine.abandonProcess()
            state.directory.forgetServices(of: machine)
        }
    }

    /// Kills the process on the peer's machine, if there is one, and starts another with the same identity.
    ///
    /// The new local peer has the old one's security policy, unless you give another. Start the app on it again.
    public func restart(_ peer: LocalPeer, security: SecurityPolicy? = nil) throws(SessionError) -> LocalPeer {
        let latest: World.Process? = world.withLock { state in
            let address = state.processes.first { $0.peer === peer }?.machine.address
            return state.processes.last { $0.machine.address == address }
        }
        guard let latest else { throw SessionError(.invalidArgument, "\(peer.id) is not a peer of this test network") }
        kill(latest.peer)
        return launch(latest.identity, security: security ?? latest.security, replacing: latest.machine)
    }

    // MARK: Faults

    /// Makes the peer's link go silent. Nobody gets a reset, and what was on its way waits.
    public func cut(_ peer: LocalPeer) { setOnline(false, peer, noting: "cut") }

    /// Lets peers reach only those on their own side. The peers that are not named form one more side.
    ///
    /// It replaces an earlier partition.
    public func partition(_ sides: [LocalPeer]...) {
        changePaths(
            noting: "partition " + sides.map { $0.map(Self.name).joined(separator: ", ") }.joined(separator: " | ")
        ) {
            state in
            state.links.sides = [:]
            for (side, peers) in sides.enumerated() {
                for peer in peers {
                    let earlier = state.links.sides.updateValue(side, forKey: Self.address(of: peer, in: state))
                    precondition(earlier ?? side == side, "\(peer.id) is on two sides of a partition")
                }
            }
        }
    }

    /// Undoes every cut and the partition. Links keep their delay, loss and rate.
    public func heal() {
        changePaths(noting: "heal") { state in
            state.links.sides = [:]
            for machine in state.links.machines { machine.isOnline = true }
        }
    }

    /// Undoes the cut of one peer.
    public func heal(_ peer: LocalPeer) { setOnline(true, peer, noting: "heal") }

    /// The link between any two peers of which neither has one of its own.
    public var link: Link {
        get { world.withLock { $0.link } }
        set {
            changePaths(noting: "link: \(newValue.summary)") { state in
                state.link = newValue
                state.links.quality = newValue.quality
            }
        }
    }

    /// Gives a peer a link of its own, or with `nil` takes it away. Between two such peers, the worse figures hold.
    public func setLink(_ link: Link?, of peer: LocalPeer) {
        changePaths(noting: "link of \(Self.name(peer)): \(link?.summary ?? "the network's")") { state in
            state.links.ownQualities[Self.address(of: peer, in: state)] = link?.quality
        }
    }

    // MARK: Time

    /// The clock of every timeout of the network's peers.
    public var clock: Clock { Clock(loop: world.loop) }

    /// Moves the clock. Whenever something happens on the way, it waits until the app's tasks have reacted.
    ///
    /// It returns when the library and those tasks are at rest, or early if its own task is cancelled.
    public nonisolated(nonsending) func advance(by duration: Duration) async {
        await stepper.advance(by: TimeSpan(duration))
    }

    /// Moves the clock until the condition holds, or throws ``TimeLimitExceeded``.
    public nonisolated(nonsending) func advance(
        upTo limit: Duration = .seconds(600), until condition: nonisolated(nonsending) () async throws -> Bool
    ) async throws {
        let end: Instant = world.loop.now + TimeSpan(limit)
        await stepper.advance(by: .zero)
        while try await !condition() {
            try Task.checkCancellation()
            let start: Instant = world.loop.now
            guard start < end else { throw timeLimitExceeded(limit, "the condition did not come true") }
            await stepper.advance(by: end - start) { [loop = world.loop] in loop.now > start }
        }
    }

    /// Awaits an operation while the clock moves as far as that needs.
    ///
    /// At the limit, it cancels the operation and throws ``TimeLimitExceeded``.
    @discardableResult
    public nonisolated(nonsending) func run<Value: Sendable>(
        upTo limit: Duration = .seconds(600), _ operation: sending @escaping @isolated(any) () async throws -> Value
    ) async throws -> Value {
        let isOver = Guarded(false)
        stepper.adoptCurrentTask()
        let task = Task {
            defer { isOver.withLock { $0 = true } }
            return try await operation()
        }
        await stepper.advance(by: TimeSpan(limit)) { isOver.withLock { $0 } }
        if isOver.withLock({ $0 }) { return try await task.value }
        task.cancel()
        try Task.checkCancellation()
        throw timeLimitExceeded(limit, "the operation did not end")
    }

    // MARK: The timeline

    /// What has happened so far, a line each with its virtual time: the faults, and what each peer made of them.
    public var timeline: String { world.withLock { $0.timeline.description } }

    /// Adds a line of the test's own to the timeline.
    public func note(_ text: String) { world.withLock { $0.note(text) } }

    // MARK: Private

    private func launch(_ identity: PeerIdentity, security: SecurityPolicy, replacing old: SimulatedMachine?)
        -> LocalPeer
    {
        stepper.adoptCurrentTask()
        let name: String = identity.peerID.displayName
        let (machine, index, seed) = world.withLock { state in
            let machine: SimulatedMachine = state.links.addMachine(at: old?.address)
            if let old { machine.succeed(old) }
            state.note("\(old == nil ? "start" : "restart") \(name) at \(machine.address)")
            return (machine, state.links.machines.count - 1, state.links.generator.next())
        }
        var generator = SeededGenerator(seed: seed)
        let log: LogHandler = { [world] entry in
            guard entry.level >= .info else { return }
            world.withLock { if !$0.links.machines[index].isAbandoned { $0.note("  \(name): \(entry.message)") } }
        }
        let peer = LocalPeer(
            identity: identity, security: security, discovery: SimulatedDiscovery(world: world, machine: index),
            log: log,
            on: Machine(loop: world.loop, transport: machine, descriptorLimit: Self.descriptorLimit) {
                generator.bytes($0)
            })
        world.withLock {
            $0.processes.append(World.Process(peer: peer, identity: identity, security: security, machine: machine))
        }
        return peer
    }

    private func setOnline(_ isOnline: Bool, _ peer: LocalPeer, noting verb: String) {
        changePaths(noting: "\(verb) \(Self.name(peer))") { state in
            let address: InternetAddress = Self.address(of: peer, in: state)
            for machine in state.links.machines where machine.address == address { machine.isOnline = isOnline }
        }
    }

    private func changePaths(noting text: String, _ change: (World.State) -> Void) {
        world.withLock { state in
            change(state)
            state.note(text)
            state.notePathChange()
        }
    }

    private func timeLimitExceeded(_ limit: Duration, _ problem: String) -> TimeLimitExceeded {
        TimeLimitExceeded(description: "\(problem) within \(limit) of virtual time\n\(timeline)")
    }

    private static func name(_ peer: LocalPeer) -> String { peer.id.displayName }

    private static func address(of peer: LocalPeer, in state: World.State) -> InternetAddress {
        process(of: peer, in: state).machine.address
    }

    private static func process(of peer: LocalPeer, in state: World.State) -> World.Process {
        guard let process = state.processes.first(where: { $0.peer === peer }) else {
            preconditionFailure("\(peer.id) is not a peer of this test network")
        }
        return process
    }
}
