/// What a protocol on top of a group needs and an app does not: a private byte stream to each peer, the group's clock,
/// evidence that a process has died, and a word before the group leaves. `VicinityState` runs on it.
///
/// One task reads it with ``next(until:)``. Unlike the public API, it can change in any release.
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
    /// The reader has yet to learn of their new streams, so what it sends them is meant for the old ones.
    private var unannounced: Set<PeerID> = []
    private var reader: Waiter<Void>?
    private var isWoken: Bool = false
    private var timer: LoopTimer?
    private var leavers: [Waiter<Void>] = []
    private var isLeaving: Bool = false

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
            timer = LoopTimer(on: loop) { [weak self] in self?.wakeReader() }
            for peer in driver.read({ $0.members(of: session.id) }) { report(.connected(peer)) }
        }
    }

    /// The time in nanoseconds, on the clock of the group's timeouts.
    public var now: Int64 { loop.now.nanoseconds }

    /// Waits for inputs, for the deadline or for ``wake()``, and gives the inputs that there are.
    public nonisolated(nonsending) func next(until deadline: Int64?) async -> [Input] {
        try? await loop.wait { (waiter: Waiter<Void>) in
            guard inputs.isEmpty, !isWoken else { return waiter.resume(returning: ()) }
            reader = waiter
            timer?.deadline = deadline.map(Instant.init)
        }
        return loop.withLock {
            defer { (inputs, unannounced, isWoken) = ([], [], false) }
            for index in unreadSizes.values.indices { unreadSizes.values[index] = 0 }
            return inputs
        }
    }

    /// Ends the present wait for inputs, or else the next.
    public func wake() { loop.withLock(wakeReader) }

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

    /// Gives a warning to the local peer's log.
    public func warn(_ message: String) { loop.withLock { driver.log(.warning, message) } }

    // MARK: With the lock

    func report(_ input: Input) {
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
        wakeReader()
    }

    private func wakeReader() {
        isWoken = true
        reader.take()?.resume(returning: ())
    }

    private func releaseLeavers() {
        for leaver in leavers { leaver.resume(returning: ()) }
        (leavers, isLeaving) = ([], false)
    }

    // MARK: Without the lock

    func waitUntilLeft() async {
        try? await loop.wait { (waiter: Waiter<Void>) in
            if isLeaving { leavers.append(waiter) } else { waiter.resume(returning: ()) }
        }
    }
}
