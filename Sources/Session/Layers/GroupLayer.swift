import VicinityLibc

/// What a protocol on top of a group needs and an app does not: a private byte stream to each peer, the group's clock,
/// evidence that a process has died, and a word before the group leaves. `VicinityState` runs on it.
///
/// It runs the protocol in *turns*, one at a time, so the protocol's state needs no lock. Unlike the public API, it can
/// change in any release.
@_spi(Layers)
public final class GroupLayer: @unchecked Sendable {
    /// What has happened.
    public enum Input: Sendable {
        /// A stream in each direction begins. What arrives before a side has made its layer is dropped there.
        case connected(PeerID)
        /// The next bytes of a peer's stream. What one `send` of up to 512 bytes has sent comes in one piece.
        case bytes([UInt8], from: PeerID)
        /// The peer's process has ended, as far as that can be known. `disconnected` follows.
        case died(PeerID)
        /// Both streams have ended, and their last bytes may be lost.
        case disconnected(PeerID)
        /// The group is about to close or suspend, and waits for ``GroupLayer/finishLeaving()``.
        case leaving
        /// The group has started again.
        case resumed
        /// The session is closed. Nothing follows.
        case closed
    }

    /// What a turn asks of the next.
    public struct Plan: Sendable {
        let deadline: Int64?
        let isBrief: Bool

        /// A brief turn runs on the sockets' thread, which saves waking another but holds up every connection.
        public init(deadline: Int64?, isBrief: Bool) {
            self.deadline = deadline
            self.isBrief = isBrief
        }
    }

    /// The peer that the group runs as.
    public let localPeer: PeerID
    /// A random number, which on a test network comes from the seed.
    public let seed: UInt64

    private let name: String
    private let session: SessionID
    private let driver: SessionDriver
    private let loop: EventLoop
    // The rest belongs to the loop's lock.
    private var inputs: [Input] = []
    /// How many bytes of each connected peer lie in `inputs`.
    private var unreadSizes: [PeerID: Int] = [:]
    /// The protocol has yet to learn of their new streams, so what it sends them is meant for the old ones.
    private var unannounced: Set<PeerID> = []
    private var errands: [@Sendable () -> Void] = []
    private var turn: (@Sendable ([Input]) -> Plan)?
    /// Set until the layer starts, and from when a turn is scheduled until it is over.
    private var isBusy: Bool = true
    private var isTurnWanted: Bool = false
    private var isBrief: Bool = false
    private var timer: LoopTimer?
    private var leavers: [Waiter<Void>] = []
    private var isLeaving: Bool = false
    private var turnThread: pthread_t?

    /// Adds a layer to a mesh until the group closes. The name has 1 to 255 bytes, and no other layer there may have it.
    public init(named name: String, in group: PeerGroup) throws(SessionError) {
        try Parcel.Head.check(name: name, of: "model or layer")
        guard group.topology == .mesh else {
            throw SessionError(.invalidArgument, "\(name) can be shared only in a group with the topology mesh")
        }
        let session: PeerSession = group.session
        self.name = name
        self.session = session.id
        localPeer = session.localPeer.id
        driver = session.driver
        loop = session.loop
        seed = session.loop.withLock { session.driver.read { $0.makeRandomNumber() } }
        try loop.withLock { () throws(SessionError) in
            do { try loop.start() } catch { throw SessionError(.network, "\(error)") }
            try session.audience.add(self, named: name)
            timer = LoopTimer(on: loop) { [weak self] in self?.askForTurn() }
            for peer in driver.read({ $0.members(of: session.id) }) { report(.connected(peer)) }
        }
    }

    /// The time in nanoseconds, on the clock of the group's timeouts.
    public var now: Int64 { loop.now.nanoseconds }

    /// Has `turn` called whenever there are inputs, an errand has run or its deadline has come, until it has had `closed`.
    public func start(_ turn: @escaping @Sendable ([Input]) -> Plan) {
        loop.withLock {
            (self.turn, isBusy) = (turn, false)
            askForTurn()
        }
    }

    /// Runs an errand at the start of the next turn, also after `closed`. Errands keep their order.
    public func post(_ errand: @escaping @Sendable () -> Void) {
        loop.withLock {
            errands.append(errand)
            askForTurn()
        }
    }

    /// Appends to the stream to a peer, if that is connected. It never waits, so the layer has to pace itself.
    public func send(_ bytes: [UInt8], to peer: PeerID) {
        loop.withLock {
            if !unannounced.contains(peer) { driver.handle(.stream(bytes, layer: name, to: peer), in: session) }
        }
    }

    /// Lets the group go on after `leaving`.
    public func finishLeaving() {
        loop.withLock {
            // One that has not been read yet is another.
            if !inputs.contains(where: { if case .leaving = $0 { true } else { false } }) { releaseLeavers() }
        }
    }

    /// In a debug build, traps unless the caller is a turn or one of its errands.
    public func assertInTurn() {
        assert(loop.withLock { turnThread == pthread_self() }, "This is not the layer's turn")
    }

    /// Gives a warning to the local peer's log.
    public func warn(_ message: String) { loop.withLock { driver.log(.warning, message) } }

    // MARK: With the lock

    func report(_ input: Input) {
        loop.assertLocked()
        switch input {
        case .connected(let peer):
            unreadSizes[peer] = 0
            unannounced.insert(peer)
        case .bytes(let bytes, let peer):
            guard let size = unreadSizes[peer] else { return }
            guard size < ProtocolLimits.waitingLayerBytes else { return report(.disconnected(peer)) }
            unreadSizes[peer] = size + ProtocolLimits.cost(ofMessageSize: bytes.count)
        case .disconnected(let peer):
            guard unreadSizes.removeValue(forKey: peer) != nil else { return }
        case .closed:
            timer.take()?.deadline = nil
            releaseLeavers()
        case .leaving:
            isLeaving = true
        case .resumed:
            releaseLeavers()
        case .died:
            break
        }
        inputs.append(input)
        askForTurn()
    }

    private func askForTurn() {
        loop.assertLocked()
        isTurnWanted = true
        guard !isBusy else { return }
        isBusy = true
        // A virtual loop runs only while its clock moves.
        if isBrief, !loop.isVirtual { return loop.runUnlocked(takeTurn) }
        loop.afterUnlock { Task.detached { self.takeTurn() } }
    }

    private func releaseLeavers() {
        leavers.resumeAll()
        isLeaving = false
    }

    // MARK: Without the lock

    private func takeTurn() {
        let (errands, inputs, turn) = loop.withLock {
            defer { (self.errands, self.inputs, unannounced, isTurnWanted) = ([], [], [], false) }
            turnThread = pthread_self()
            for index in unreadSizes.values.indices { unreadSizes.values[index] = 0 }
            return (self.errands, self.inputs, self.turn)
        }
        for errand in errands { errand() }
        let plan: Plan? = turn?(inputs)
        loop.withLock {
            if case .closed = inputs.last { self.turn = nil }
            timer?.deadline = plan?.deadline.map(Instant.init)
            (isBrief, isBusy, turnThread) = (plan?.isBrief ?? false, false, nil)
            if isTurnWanted { askForTurn() }
        }
        // Releasing the protocol releases the app's values, which must not happen under the lock.
        withExtendedLifetime(turn) {}
    }

    func waitUntilLeft() async {
        try? await loop.wait { (waiter: Waiter<Void>) in
            if isLeaving { leavers.append(waiter) } else { waiter.resume(returning: ()) }
        }
    }
}
