/// A host's newest model, and the tree that the others will hold once they have all its entries.
final class ModelReferee<Model: SharedModel>: Referee {
    private struct Refusal: Error {
        let outcome: Outcome
    }

    private let rules: ModelRules<Model>
    private var model: Model
    private var stored: Node
    private var unknown: UnknownFields

    init(_ model: Model, stored: Node, unknown: UnknownFields, rules: ModelRules<Model>) {
        self.model = model
        self.stored = stored
        self.unknown = unknown
        self.rules = rules
    }

    func run(_ actions: [(action: Action, sender: Device)]) -> (outcomes: [Outcome], patch: Patch?) {
        let before: Node = stored
        // Only between actions can a record that was replaced be told from one that was changed.
        let outcomes: [Outcome] = unknown.isInsideRecords ? outcomesOneByOne(of: actions) : outcomes(of: actions)
        guard outcomes.contains(where: { $0.kind == .done }), let patch = Patch(from: before, to: stored) else {
            return (outcomes, nil)
        }
        return (outcomes, patch.wireSize > Limits.modelSize ? .replace(stored) : patch)
    }

    /// If their result cannot be kept, each is tried alone, so that only those fail that have to.
    private func outcomes(of actions: [(action: Action, sender: Device)]) -> [Outcome] {
        switch attempt(actions) {
        case .success(let outcomes): outcomes
        case .failure(let refusal): actions.count == 1 ? [refusal.outcome] : outcomesOneByOne(of: actions)
        }
    }

    private func outcomesOneByOne(of actions: [(action: Action, sender: Device)]) -> [Outcome] {
        whileTimeLasts(actions) { outcomes(of: [$0])[0] }
    }

    private func whileTimeLasts(
        _ actions: [(action: Action, sender: Device)], _ run: ((action: Action, sender: Device)) -> Outcome
    ) -> [Outcome] {
        var outcomes: [Outcome] = []
        for action in actions where outcomes.isEmpty || rules.hasTimeLeft { outcomes.append(run(action)) }
        return outcomes
    }

    private func attempt(_ actions: [(action: Action, sender: Device)]) -> Result<[Outcome], Refusal> {
        var draft: Model = model
        let outcomes: [Outcome] = whileTimeLasts(actions) { rules.run($0.action, from: $0.sender, on: &draft) }
        guard outcomes.contains(where: { $0.kind == .done }) else { return .success(outcomes) }
        let known: Node
        do { known = try NodeEncoder.encode(draft) } catch {
            return .failure(Refusal(outcome: Outcome(.unwritable, text: "the value: \(CodingFailure(error))")))
        }
        let whole: Node = unknown.added(to: known)
        let size: Int = whole.wireSize
        guard size <= Limits.modelSize else {
            let text = "the value would have \(size) bytes, and may have \(Limits.modelSize)"
            return .failure(Refusal(outcome: Outcome(.tooLarge, text: text)))
        }
        (model, stored) = (draft, whole)
        unknown = unknown.remaining(in: known)
        return .success(outcomes)
    }
}
