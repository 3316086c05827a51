import Session

/// Turns what a replica holds into what the app sees, and decodes a value only when it has changed.
struct Presenter<Model: SharedModel> {
    private(set) var view: StateView<Model> = StateView()
    private let rules: ModelRules<Model>
    private var decodedChange: Position?
    private var isReadable: Bool = true

    init(rules: ModelRules<Model>) { self.rules = rules }

    mutating func update(from replica: Replica, isClosed: Bool) {
        let before = (view.valueSerial, view.lossCount, view.change.host, view.change.status)
        for lost in exchange(&replica.lostValues, with: []) {
            view.change.lostValue = rules.read(lost) ?? view.change.value
            view.lossCount += 1
        }
        if replica.condition != .waiting, let state = replica.log?.committed { decode(state) }
        (view.change.status, view.change.host) =
            switch replica.condition {
            case .waiting: (.waiting, nil)
            case .current(let host) where !isClosed: (.current, rules.peers[host] ?? view.change.host)
            case .current, .stale: (.stale, nil)
            case .withoutCapableHost: (.needsUpdate, nil)
            }
        if !isReadable { view.change.status = .needsUpdate }
        if before != (view.valueSerial, view.lossCount, view.change.host, view.change.status) { view.serial += 1 }
    }

    private mutating func decode(_ state: Snapshot) {
        guard state.history.lastChange != decodedChange else { return }
        decodedChange = state.history.lastChange
        let value: Model? = rules.read(state.value)
        isReadable = value != nil
        guard let value else { return }
        view.change.value = value
        view.valueSerial += 1
    }
}
