import Session

/// The app's model and actions, as the protocol needs them.
final class ModelRules<Model: SharedModel>: Rules {
    /// The local peer and the connected ones.
    var peers: [Device: PeerID] = [:]
    private let runners: [String: ActionRunner<Model>]
    private let defaults: Node
    private let warn: (String) -> Void
    private let now: () -> Time
    private var lastComplaint: String?
    /// It is set by a turn's first action, so that each turn gets something done.
    private var endOfActions: Time?

    init(
        runners: [String: ActionRunner<Model>], defaults: Node, now: @escaping () -> Time,
        warn: @escaping (String) -> Void
    ) {
        self.runners = runners
        self.defaults = defaults
        self.now = now
        self.warn = warn
    }

    var hasTimeLeft: Bool { endOfActions.map { now() < $0 } ?? true }

    func beginTurn() { endOfActions = nil }

    func read(_ value: Node) -> Model? {
        do { return try NodeDecoder(node: value, defaults: defaults).decode(Model.self) } catch {
            let complaint = "the value of \(Model.name) cannot be read: \(CodingFailure(error))"
            if complaint != lastComplaint { warn(complaint) }
            lastComplaint = complaint
            return nil
        }
    }

    func referee(startingAt value: Node) -> (any Referee)? {
        guard let model = read(value), let known = try? NodeEncoder.encode(model),
            let unknown = UnknownFields(in: value, beyond: known)
        else { return nil }
        return ModelReferee(model, stored: value, unknown: unknown, rules: self)
    }

    /// Leaves the model as it was unless the outcome is `done`.
    func run(_ action: Action, from sender: Device, on model: inout Model) -> Outcome {
        guard let runner = runners[action.name], let peer = peers[sender] else { return Outcome(.unknownAction) }
        endOfActions = endOfActions ?? now() + Timing.actionsPerTurn
        var draft: Model = model
        do {
            let outcome: Outcome = try runner.run(action.body, peer, &draft)
            if outcome.kind == .done { model = draft }
            return outcome
        } catch let failure as CallFailure {
            return Outcome(.threwText, text: failure.text)
        } catch {
            warn("the action \(action.name) has thrown for \(peer): \(error)")
            return Outcome(.threw)
        }
    }
}
