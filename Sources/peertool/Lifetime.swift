import MDNS

/// Runs the command as a task, and turns signals and a closed pipe into its cancellation so that it can say goodbye.
enum Lifetime {
    enum StopReason {
        case signal
        case closedPipe
        case failure(Failure)
    }

    private struct State {
        var task: Task<Void, Never>?
        var stopReason: StopReason?
        var remainingWork: (@Sendable () -> Int)?
    }

    /// How long a cancelled command may take to clean up.
    private static let graceSeconds: UInt32 = 5
    /// A second signal ends the process at once, unless it comes sooner than this: `timeout` sends each one twice.
    private static let repeatInterval: Duration = .milliseconds(500)
    private static let state: Guarded<State> = Guarded(State())

    /// Counts each SIGUSR1.
    static let reloadRequests: Watched<Int> = Watched(0)

    static var isStopping: Bool { state.withLock { $0.stopReason != nil } }

    /// Takes over the main thread, which from here on only waits for signals.
    static func run(_ command: Command, with arguments: Arguments) -> Never {
        Console.configure(json: arguments.has(.json))
        if command.reloads { Signals.blockReload() }
        state.withLock {
            $0.task = Task {
                do {
                    await Descriptors.serveRuntimeFirst()
                    try AwaitedInterfaces.follow(arguments.engineConfiguration)
                    try await command.run(arguments)
                    exit(nil)
                } catch {
                    exit(
                        command.runsUntilStopped && error is CancellationError ? nil : AwaitedInterfaces.blaming(error))
                }
            }
        }
        if command.runsUntilStopped { OutputFile.standardOutput.whenReaderLeaves { stop(.closedPipe) } }
        var firstSignal: ContinuousClock.Instant?
        var workAtLastAlarm: Int?
        while true {
            switch Signals.next(includingReload: command.reloads) {
            case .stop:
                if let firstSignal, .now - firstSignal > repeatInterval { exit(CancellationError()) }
                firstSignal = firstSignal ?? .now
                stop(.signal)
            case .alarm:
                let work: Int? = state.withLock { $0.remainingWork }?()
                guard work != workAtLastAlarm else {
                    exit(Failure(.failure, "could not finish within \(graceSeconds) s of being stopped"))
                }
                workAtLastAlarm = work
                Signals.setAlarm(seconds: graceSeconds)
            case .reload: reloadRequests.update { $0 += 1 }
            case .resize: Console.redraw()
            case .resume: Console.resume()
            case .suspend:
                Console.whileSuspended(Signals.suspendProcess)
                Console.resume()
            }
        }
    }

    /// Lets a stopped command go on cleaning up for as long as this count keeps changing.
    static func allowLongCleanUp(remainingWork: @escaping @Sendable () -> Int) {
        state.withLock { $0.remainingWork = remainingWork }
    }

    static func stop(_ reason: StopReason) {
        let task: Task<Void, Never>? = state.withLock {
            guard $0.stopReason == nil else { return nil }
            $0.stopReason = reason
            return $0.task
        }
        guard let task else { return }
        Signals.setAlarm(seconds: graceSeconds)
        // Cancellation handlers can log, and the caller may be in the middle of a write.
        Task { task.cancel() }
    }

    static func exit(_ error: (any Error)?) -> Never {
        let failure: Failure? =
            switch state.withLock({ $0.stopReason }) {
            case .failure(let failure): failure
            case .closedPipe where error is CancellationError: nil
            default: error.map(Failure.init)
            }
        Console.finish(lastWords: failure.flatMap { $0.message.isEmpty ? nil : "\("peertool:", .red) \($0.message)" })
        System.exit(failure?.code.rawValue ?? 0)
    }
}
