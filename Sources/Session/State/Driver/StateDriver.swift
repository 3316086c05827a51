@_spi(Layers) import Session

/// Runs a replica in the turns of a group's layer. It has no rules.
///
/// Its variables belong to those turns, which the app's calls reach as errands. A turn takes together whatever has come
/// up since the last, and only its end sends and publishes.
final class StateDriver<Model: SharedModel>: @unchecked Sendable {
    typealias Answer = (ending: OwnCalls.Ending, view: StateView<Model>)

    private enum Wish {
        case create(Node, patience: Time)
        case continueAlone
    }

    /// What a call and its cancellation know of each other. It belongs to the turns too.
    private final class Ticket: @unchecked Sendable {
        var number: UInt64?
        var isCancelled: Bool = false
    }

    let views: AsyncStream<StateView<Model>>
    private let layer: GroupLayer
    private let replica: Replica
    private let rules: ModelRules<Model>
    private var links: Links<Model>
    private var presenter: Presenter<Model>
    private var publisher: Publisher<Model>
    private var pace: TurnPace = TurnPace()
    private var callers: [UInt64: CheckedContinuation<Answer, any Error>] = [:]
    private var wishes: [(wish: Wish, waiter: CheckedContinuation<StateView<Model>, any Error>)] = []
    private var isGroupLeaving: Bool = false
    private var isClosed: Bool = false

    init(on layer: GroupLayer, runners: [String: ActionRunner<Model>], defaults: Node) {
        rules = ModelRules(runners: runners, defaults: defaults, now: { layer.now }, warn: layer.warn)
        self.layer = layer
        replica = Replica(
            device: layer.localPeer.device, version: UInt64(UInt32(clamping: Model.version)), seed: layer.seed,
            rules: rules)
        links = Links(on: layer, for: replica, rules: rules)
        presenter = Presenter(rules: rules)
        publisher = Publisher()
        views = publisher.views
        layer.start { self.takeTurn(with: $0) }
    }

    // MARK: From the app

    func create(_ value: Model) async throws -> StateView<Model> {
        let node: Node
        do { node = try NodeEncoder.encode(value) } catch {
            throw SharedStateError(.unsuitableValue, "the value cannot be encoded: \(CodingFailure(error))")
        }
        guard node.wireSize <= Limits.modelSize else {
            let text = "the value has \(node.wireSize) bytes, and may have \(Limits.modelSize)"
            throw SharedStateError(.unsuitableValue, text)
        }
        return try await wait(for: .create(node, patience: layer.now + Timing.greeting))
    }

    func continueAlone() async throws -> StateView<Model> { try await wait(for: .continueAlone) }

    nonisolated(nonsending) func call(_ action: Action, timeout: Duration) async throws -> Answer {
        let (seconds, attoseconds) = min(max(timeout, .zero), .seconds(Int32.max / 8)).components
        let deadline: Time = layer.now + seconds * 1_000_000_000 + attoseconds / 1_000_000_000
        let ticket = Ticket()
        return try await withTaskCancellationHandler {
            try await withCheckedThrowingContinuation { caller in
                layer.post { self.begin(action, until: deadline, with: ticket, for: caller) }
            }
        } onCancel: {
            layer.post { self.cancel(ticket) }
        }
    }

    private func wait(for wish: Wish) async throws -> StateView<Model> {
        try await withCheckedThrowingContinuation { waiter in
            layer.post { self.add(wish, for: waiter) }
        }
    }

    // MARK: In a turn

    private func add(_ wish: Wish, for waiter: CheckedContinuation<StateView<Model>, any Error>) {
        layer.assertInTurn()
        if isClosed { waiter.resume(throwing: Self.closed) } else { wishes.append((wish, waiter)) }
    }

    private func begin(
        _ action: Action, until deadline: Time, with ticket: Ticket, for caller: CheckedContinuation<Answer, any Error>
    ) {
        layer.assertInTurn()
        guard !ticket.isCancelled else { return caller.resume(throwing: CancellationError()) }
        guard !isClosed else { return caller.resume(returning: (.abandoned(wasSent: false), presenter.view)) }
        guard presenter.view.change.status != .needsUpdate else {
            let text = "this release cannot read the group's \(Model.name), or no member in reach can host it"
            return caller.resume(throwing: CallError(.notRun, .incompatible, text))
        }
        guard let number = replica.calls.add(action, until: deadline) else {
            let text = "at most \(Limits.waitingCalls) calls and \(Limits.waitingCallBytes) bytes can wait"
            return caller.resume(throwing: CallError(.notRun, .limitExceeded, text))
        }
        ticket.number = number
        callers[number] = caller
    }

    private func cancel(_ ticket: Ticket) {
        layer.assertInTurn()
        ticket.isCancelled = true
        guard let number = ticket.number else { return }
        replica.calls.cancel(number)
        callers.removeValue(forKey: number)?.resume(throwing: CancellationError())
    }

    private func takeTurn(with inputs: [GroupLayer.Input]) -> GroupLayer.Plan {
        layer.assertInTurn()
        replica.now = layer.now
        rules.beginTurn()
        for input in inputs { handle(input) }
        let granted: [CheckedContinuation<StateView<Model>, any Error>] = grantWishes()
        replica.settle()
        links.flush()
        if isGroupLeaving, !replica.isWaitingToLeave { layer.finishLeaving() }
        isGroupLeaving = replica.isWaitingToLeave
        if isClosed { replica.calls.abandonAll() }
        presenter.update(from: replica, isClosed: isClosed)
        pace.noteTurn(lasting: layer.now - replica.now, valueSerial: presenter.view.valueSerial)
        for (number, ending) in exchange(&replica.calls.ended, with: []) {
            callers.removeValue(forKey: number)?.resume(returning: (ending, presenter.view))
        }
        for waiter in granted { waiter.resume(returning: presenter.view) }
        if isClosed { publisher.finish(with: presenter.view) } else { publisher.note(presenter.view, at: replica.now) }
        return GroupLayer.Plan(deadline: nextDeadline, isBrief: pace.isBrief)
    }

    private var nextDeadline: Time? {
        guard rules.hasTimeLeft else { return replica.now }
        var deadlines: [Time?] = [replica.nextDeadline, publisher.deadline]
        if case .create(_, let patience) = wishes.first?.wish { deadlines += [replica.greetingDeadline, patience] }
        return deadlines.compactMap { $0 }.min()
    }

    private func handle(_ input: GroupLayer.Input) {
        switch input {
        case .connected(let peer): links.begin(with: peer)
        case .bytes(let bytes, let peer): links.take(bytes, from: peer)
        case .died(let peer): replica.noteDeath(of: peer.device)
        case .disconnected(let peer): links.end(with: peer)
        case .leaving:
            isGroupLeaving = true
            replica.leave()
        case .resumed: replica.resume()
        case .closed: isClosed = true
        }
    }

    private func grantWishes() -> [CheckedContinuation<StateView<Model>, any Error>] {
        var granted: [CheckedContinuation<StateView<Model>, any Error>] = []
        while let (wish, waiter) = wishes.first {
            switch wish {
            case _ where isClosed:
                waiter.resume(throwing: Self.closed)
            case .create where replica.isAnyStateKnown:
                waiter.resume(throwing: SharedStateError(.alreadyExists, "the group has a \(Model.name) already"))
            case .create(let value, let patience):
                guard replica.now >= min(patience, replica.greetingDeadline ?? .min) else { return granted }
                replica.create(value)
                granted.append(waiter)
            case .continueAlone where replica.log == nil:
                waiter.resume(throwing: SharedStateError(.noState, "there is no \(Model.name) to go on with"))
            case .continueAlone:
                replica.continueAlone()
                granted.append(waiter)
            }
            wishes.removeFirst()
        }
        return granted
    }

    private static var closed: SharedStateError { SharedStateError(.closed, "the group is closed") }
}
