/// Those who hear from one session: the readers of its events, the observers of its states, its group and its layers.
/// It belongs to the loop's lock.
final class SessionAudience {
    let id: SessionID
    let events: EventQueue<PeerSession.Event>
    let approvePeer: (@Sendable (PeerCredentials) async -> Bool)?
    weak var group: GroupDriver?
    private(set) var layers: [String: GroupLayer] = [:]
    private let loop: EventLoop
    private let transferTimeout: TimeSpan
    private let listBudget: ListBudget = ListBudget()
    private let untold: UntoldEvents = UntoldEvents()
    private var observers: [StateObserver] = []
    private var isFinished: Bool = false
    private var visitsWithoutLoop: Int = 0

    init(of id: SessionID, configuration: PeerSession.Configuration, driver: SessionDriver) {
        self.id = id
        loop = driver.loop
        events = EventQueue(on: loop)
        approvePeer = configuration.approvePeer
        transferTimeout = TimeSpan(configuration.transferTimeout)
        events.onTakenByAll = { [untold] event in
            if untold.isWorthTelling(after: event) { driver.didTakeEvents(count: untold.take(), in: id) }
        }
    }

    func takeUntoldCount() -> Int { untold.take() }

    func report(_ change: PeerStateChange) {
        events.append(.state(change.peer, change.state))
        observers.removeAll(where: \.isAbandoned)
        for observer in observers { observer.report(change) }
        if change.state == .connected { tellLayers(.connected(change.peer)) }
        if case .notConnected = change.state { tellLayers(.disconnected(change.peer)) }
    }

    func add(_ layer: GroupLayer, named name: String) throws(SessionError) {
        guard !isFinished else { throw .sessionClosed }
        guard layers[name] == nil else { throw SessionError(.invalidArgument, "the group shares \(name) already") }
        layers[name] = layer
    }

    func tellLayers(_ input: GroupLayer.Input) {
        for name in layers.keys.sorted() { layers[name]?.report(input) }
    }

    /// Keeps an app that only answers calls from filling up with the comings and goings that it never reads. Gives the
    /// positions of the events that were dropped.
    func noteEndOfVisit() -> Set<Int>? {
        visitsWithoutLoop = events.hasLoop ? 0 : visitsWithoutLoop + 1
        guard visitsWithoutLoop >= ProtocolLimits.unreadVisits else { return nil }
        visitsWithoutLoop = 0
        var positions: Set<Int> = []
        events.rewrite { unread in
            positions = unread.elements.positionsOfEmptyVisits
            unread.remove(at: positions)
        }
        return positions
    }

    func report(_ stream: PeerStream, header: ChannelHeader) {
        switch header {
        case .stream: events.append(.stream(stream))
        case .retired: assertionFailure("The core refuses this kind")
        case .offer(let summary):
            let offer = IncomingOffer(stream: stream, summary: summary, timeout: transferTimeout, budget: listBudget)
            events.append(summary.label.map { .file(IncomingFile(offer, offeredName: $0)) } ?? .offer(offer))
        }
    }

    func observe(startingWith states: [PeerStateChange]) -> EventSequence<PeerStateChange> {
        let queue = EventQueue<PeerStateChange>(on: loop)
        for state in states { queue.append(state) }
        observers.removeAll(where: \.isAbandoned)
        if isFinished { queue.finish() } else { observers.append(StateObserver(queue)) }
        return queue.sequence
    }

    func finish() {
        isFinished = true
        events.finish()
        for observer in observers { observer.finish() }
        observers = []
        tellLayers(.closed)
        layers = [:]
    }
}

/// The events that the app has taken and the core has not been told of. Telling it of each small message would cost more
/// than the message, so those wait for a few more or for the next timer.
private final class UntoldEvents {
    private static let batchCost: Int = 1 << 14

    @exclusivity(unchecked) private var count: Int = 0
    @exclusivity(unchecked) private var cost: Int = 0

    func isWorthTelling(after event: borrowing PeerSession.Event) -> Bool {
        count += 1
        switch event {
        case .message(let message): cost += ProtocolLimits.cost(ofMessageSize: message.bytes.count)
        default: return true
        }
        return cost >= Self.batchCost
    }

    func take() -> Int {
        defer { (count, cost) = (0, 0) }
        return count
    }
}
