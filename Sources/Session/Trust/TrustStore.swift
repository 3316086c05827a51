/// The peers that this one has paired with, and the tickets that it has issued.
///
/// In a `SecurityPolicy` it decides every way into a session. Calls that change it wait for the disk, and several processes
/// can share its file.
public final class TrustStore: Sendable {
    /// Told of the peers that have come and gone, on the thread that noticed.
    protocol Listener: AnyObject, Sendable {
        func trustChanged(in peers: [PeerID])
    }

    private struct WeakListener {
        weak var listener: (any Listener)?
    }

    private struct State {
        var records: TrustRecords
        /// When peers were last seen, until that is in the records.
        var sightings: [PeerID: TrustRecords.Time] = [:]
        var listeners: [WeakListener] = []
        var observers: [AsyncStream<[TrustedPeer]>.Continuation] = []
    }

    /// A sighting is not worth holding up a goodbye. One that misses its write goes with the next.
    private static let sightingPatience: TimeSpan = .milliseconds(500)

    private let file: TrustFile?
    private let clock: @Sendable () -> TrustRecords.Time
    /// Held while the file is read, so that changes take effect in order, but never while a writer waits for its lock.
    private let adoptionLock: ThreadLock = ThreadLock()
    private let state: Guarded<State>

    init(
        _ records: TrustRecords, in file: TrustFile?,
        clock: @escaping @Sendable () -> TrustRecords.Time = {
            .init(clamping: SystemClock.sinceEpoch.milliseconds / 1000)
        }
    ) {
        state = Guarded(State(records: records))
        self.file = file
        self.clock = clock
    }

    deinit { for observer in state.withLock({ $0.observers }) { observer.finish() } }

    /// Creates an empty store without a file. To keep it in a keychain, save ``exportedData()`` at each of its ``changes()``.
    public convenience init() { self.init(TrustRecords(), in: nil) }

    convenience init(exported: [UInt8]) throws(SessionError) {
        self.init(try TrustRecords(exported, origin: "the exported trust store"), in: nil)
    }

    /// Opens a store's file. It throws `file` if there is none, `damagedTrustStore` if a byte has changed, and
    /// `incompatible` for the format of a later version.
    public static func load(from path: String) throws(SessionError) -> TrustStore {
        let (folder, name) = Folder.split(path)
        guard let records = try TrustFile(path: path).read() else {
            throw SessionError(.file, "there is no trust store at \(path)")
        }
        // The whole path, in case the process changes its folder.
        return TrustStore(records, in: TrustFile(path: folder + name))
    }

    /// Opens a store's file, or makes an empty one if there is none. A file that cannot be read is an error, and stays as it is.
    public static func loadOrCreate(at path: String) throws(SessionError) -> TrustStore {
        let file = TrustFile(path: path)
        if try file.read() == nil { try file.update { _ in } }
        return try load(from: path)
    }

    /// The trusted peers, in the order of their pairing.
    public var peers: [TrustedPeer] { current.peers.map(TrustedPeer.init) }

    /// The tickets that have been neither used up nor withdrawn, and have not expired.
    public var tickets: [IssuedTicket] { current.tickets.filter { $0.isValid(at: clock()) }.map(IssuedTicket.init) }

    /// Whether the peer is trusted.
    public func contains(_ peer: PeerID) -> Bool { current.contains(peer) }

    /// The trusted peers now, and again after each change of the store. A slow reader sees only the latest.
    public func changes() -> AsyncStream<[TrustedPeer]> {
        let (stream, observer) = AsyncStream<[TrustedPeer]>.makeStream(bufferingPolicy: .bufferingNewest(1))
        state.withLock {
            $0.observers.append(observer)
            observer.yield($0.records.peers.map(TrustedPeer.init))
        }
        return stream
    }

    func exported() throws(SessionError) -> [UInt8] { try current.encoded() }

    /// Trusts a peer whose key the app has learnt in a safe way.
    public func add(_ peer: PeerID) throws(SessionError) {
        try update { records throws(SessionError) in try records.add(peer, now: clock()) }
    }

    /// Ends the trust in a peer, and disconnects it from every session that uses this store or its file.
    ///
    /// No ticket that was issued before this call lets the peer pair again.
    public func forget(_ peer: PeerID) throws(SessionError) { try update { $0.forget(peer) } }

    /// Makes a ticket with which another peer can pair with `issuer`, the local peer whose policy has this store.
    ///
    /// Only a hash of it is kept, so it cannot be shown again later.
    public func issueTicket(for issuer: PeerID, validity: PairingTicket.Validity = .once(within: .seconds(600)))
        throws(SessionError) -> PairingTicket
    {
        let secret = Cryptography.randomBytes(PairingTicket.secretSize)
        let ticket = try PairingTicket(issuer: issuer.fingerprint, secret: secret)
        try update { records throws(SessionError) in try records.issue(ticket, validity: validity, now: clock()) }
        return ticket
    }

    /// Makes the ticket with this `id` worthless. Peers that have paired with it stay trusted.
    public func withdrawTicket(_ id: String) throws(SessionError) {
        try update { $0.removeTickets { PairingTicket.id(ofDigest: $0.digest) == id } }
    }

    /// Takes up what other processes have changed. Sessions do so at each connection, and while they have peers.
    ///
    /// A file that has been deleted counts as empty.
    public func reload() throws(SessionError) {
        guard let file else { return }
        try adopt { () throws(SessionError) in try file.read() ?? TrustRecords() }
    }

    func honours(_ ticket: PairingTicket, from peer: PeerID) -> Bool {
        current.honours(ticket, from: peer, now: clock())
    }

    /// Spends the ticket and trusts its holder, if it is good. `isWanted` has the last word, after any wait for the lock.
    func redeem(_ ticket: PairingTicket, for peer: PeerID, if isWanted: () -> Bool = { true }) throws(SessionError) {
        try updateIfNeeded { records throws(SessionError) in
            if isWanted() { try records.redeem(ticket, for: peer, now: clock()) }
        }
    }

    func add(_ peer: PeerID, if isWanted: () -> Bool) throws(SessionError) {
        try updateIfNeeded { records throws(SessionError) in if isWanted() { try records.add(peer, now: clock()) } }
    }

    func contains(key: Fingerprint) -> Bool { current.peers.contains { $0.id.fingerprint == key } }

    func checkCanAdd(_ key: Fingerprint) throws(SessionError) {
        try reload()
        if !contains(key: key) { try update { records throws(SessionError) in try records.checkRoom(for: key) } }
    }

    /// It does not wait for the disk: `saveSightings()` or any change does that.
    func noteSeen(_ peer: PeerID) {
        let now = clock()
        state.withLock { state in
            // The key is replaced too, since it holds the name.
            state.sightings[peer] = nil
            if state.records.contains(peer) { state.sightings[peer] = now }
        }
    }

    func saveSightings() throws(SessionError) {
        if state.withLock({ !$0.sightings.isEmpty }) { try update(patience: Self.sightingPatience) { _ in } }
    }

    func add(listener: any Listener) {
        state.withLock {
            $0.listeners = $0.listeners.filter { $0.listener != nil } + [WeakListener(listener: listener)]
        }
    }

    private var current: TrustRecords { state.withLock { $0.records } }

    /// A peer that needs no change must get in while the file is locked or read-only.
    private func updateIfNeeded(_ change: (inout TrustRecords) throws(SessionError) -> Void) throws(SessionError) {
        try reload()
        let old = current
        var trial = old
        try change(&trial)
        if trial != old { try update(change) }
    }

    private func update(
        patience: TimeSpan? = nil, _ change: (inout TrustRecords) throws(SessionError) -> Void
    ) throws(SessionError) {
        let sightings = state.withLock { $0.sightings }
        func apply(to records: inout TrustRecords) throws(SessionError) {
            let now = clock()
            records.removeTickets { !$0.isValid(at: now) }
            for (peer, time) in sightings { records.noteSeen(peer, at: time) }
            try change(&records)
        }
        if let file {
            try file.update(patience: patience, apply)
            try reload()
        } else {
            try adopt { () throws(SessionError) in
                var changed = current
                try apply(to: &changed)
                return changed
            }
        }
        state.withLock { $0.sightings = $0.sightings.filter { sightings[$0.key] != $0.value } }
    }

    private func adopt(_ makeRecords: () throws(SessionError) -> TrustRecords) throws(SessionError) {
        let changed = try adoptionLock.withLock { () throws(SessionError) -> Set<PeerID> in
            let (old, new) = (current, try makeRecords())
            guard new != old else { return [] }
            let peers = new.peers.map(TrustedPeer.init)
            state.withLock {
                $0.records = new
                $0.observers.removeAll { if case .terminated = $0.yield(peers) { true } else { false } }
            }
            return Set(old.peers.map(\.id)).symmetricDifference(new.peers.map(\.id))
        }
        guard !changed.isEmpty else { return }
        // Without the locks, since a listener can end up in the app's code.
        for listener in state.withLock({ $0.listeners }).compactMap(\.listener) {
            listener.trustChanged(in: Array(changed))
        }
    }
}
