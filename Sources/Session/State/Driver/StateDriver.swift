@_spi(Layers) import Session

/// Runs a replica on a group's layer and clock, off the main actor and off the thread of the sockets. It has no rules.
///
/// Only `run` sends and publishes. It takes together whatever has come up since its last turn.
actor StateDriver<Model: SharedModel> {
    typealias Answer = (ending: OwnCalls.Ending, view: StateView<Model>)

    private enum Wish {
        case create(Node, patience: Time)
        case continueAlone
    }

    private let layer: GroupLayer
    private let replica: Replica
    private var links: Links<Model>
    private var presenter: Presenter<Model>
    private var callers: [UInt64: CheckedContinuation<Answer, any Error>] = [:]
    private var wishes: [(wish: Wish, waiter: CheckedContinuation<StateView<Model>, any Error>)] = []
    private var isGroupLeaving: Bool = false
    private var isWoken: Bool = false
    private var isClosed: Bool = false

    init(on layer: GroupLayer, runners: [String: ActionRunner<Model>], defaults: Node) {
        let rules = ModelRules(runners: runners, defaults: defaults, warn: layer.warn)
        self.layer = layer
        replica = Replica(
            device: layer.localPeer.device, version: UInt64(UInt32(clamping: Model.version)), seed: layer.seed,
            rules: rules)
        links = Links(on: layer, for: replica, rules: rules)
        presenter = Presenter(rules: rules)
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

    func call(_ action: Action, timeout: Duration) async throws -> Answer {
        try Task.checkCancellation()
        guard !isClosed else { return (.abandoned(wasSent: false), presenter.view) }
        guard presenter.view.change.status != .needsUpdate else {
            throw CallError(.notRun, .incompatible, "this release is too old for the group's \(Model.name)")
        }
        let (seconds, attoseconds) = min(max(timeout, .zero), .seconds(Int32.max / 8)).components
        let deadline: Time = layer.now + seconds * 1_000_000_000 + attoseconds / 1_000_000_000
        guard let number = replica.calls.add(action, until: deadline) else {
            let limits = "\(Limits.waitingCalls) calls or \(Limits.waitingCallBytes) bytes"
            throw CallError(.notRun, .limitExceeded, "\(action.name) cannot wait, since at most \(limits) may")
        }
        return try await withTaskCancellationHandler {
            try await withCheckedThrowingContinuation { continuation in
                callers[number] = continuation
                wake()
            }
        } onCancel: {
            Task { await self.cancel(number) }
        }
    }

    private func cancel(_ number: UInt64) {
        replica.calls.cancel(number)
        callers.removeValue(forKey: number)?.resume(throwing: CancellationError())
        wake()
    }

    private func wait(for wish: Wish) async throws -> StateView<Model> {
        guard !isClosed else { throw Self.closed }
        return try await withCheckedThrowingContinuation { continuation in
            wishes.append((wish, continuation))
            wake()
        }
    }

    private func wake() {
        if !isWoken { layer.wake() }
        isWoken = true
    }

    // MARK: Turns

    func run(showing views: AsyncStream<StateView<Model>>.Continuation) async {
        while !isClosed {
            let inputs: [GroupLayer.Input] = await layer.next(until: nextDeadline)
            isWoken = false
            replica.now = layer.now
            for input in inputs { handle(input) }
            let granted: [CheckedContinuation<StateView<Model>, any Error>] = grantWishes()
            replica.settle()
            links.flush()
            if isGroupLeaving, !replica.isWaitingToLeave { layer.finishLeaving() }
            isGroupLeaving = replica.isWaitingToLeave
            if isClosed { replica.calls.abandonAll() }
            let hasChanged: Bool = presenter.update(from: replica, isClosed: isClosed)
            for (number, ending) in exchange(&replica.calls.ended, with: []) {
                callers.removeValue(forKey: number)?.resume(returning: (ending, presenter.view))
            }
            for waiter in granted { waiter.resume(returning: presenter.view) }
            if hasChanged { views.yield(presenter.view) }
        }
        views.finish()
    }

    private var nextDeadline: Time? {
        guard case .create(_, let patience) = wishes.first?.wish else { return replica.nextDeadline }
        return [replica.nextDeadline, replica.greetingDeadline, patience].compactMap(\.self).min()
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
