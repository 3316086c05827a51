/// Opens one TCP connection to the first of several addresses that answers. It belongs to the loop's lock.
final class Dialer {
    typealias Completion = (Result<(socket: Socket, endpoint: Endpoint), SessionError>) -> Void

    private let loop: EventLoop = .connections
    private var schedule: DialSchedule
    private var attempts: [Endpoint: (socket: Socket, watch: DescriptorWatch)] = [:]
    private var failures: [String] = []
    private var timer: LoopTimer?
    private var completion: Completion?

    init(_ endpoints: [Endpoint], deadline: Instant, completion: @escaping Completion) {
        schedule = DialSchedule(endpoints, now: SystemClock.now, deadline: deadline)
        self.completion = completion
    }

    /// The completion can run before this returns.
    func start() {
        timer = LoopTimer(on: loop) { self.advance() }
        advance()
    }

    func cancel() {
        completion = nil
        timer.take()?.deadline = nil
        for attempt in attempts.values {
            attempt.watch.cancel()
            attempt.socket.close()
        }
        attempts = [:]
    }

    private func advance() {
        let now: Instant = SystemClock.now
        while let endpoint = schedule.next(at: now) {
            do { try dial(endpoint) } catch { noteFailure(of: endpoint, error, at: now) }
        }
        timer?.deadline = schedule.nextDeadline
        guard schedule.hasFailed(at: now) else { return }
        let causes: [String] = failures + attempts.keys.map { "\($0): no answer" }.sorted()
        let detail: String = causes.isEmpty ? "it has no address" : causes.joined(separator: "; ")
        finish(.failure(SessionError(.unreachable, "the peer cannot be reached (\(detail))")))
    }

    private func dial(_ endpoint: Endpoint) throws(SystemError) {
        let socket: Socket = try Socket(.stream, family: endpoint.family)
        try socket.orClose { () throws(SystemError) in try socket.connect(to: endpoint) }
        let watch: DescriptorWatch = DescriptorWatch(socket.descriptor, for: .writable, on: loop) { _ in
            self.attemptEnded(endpoint)
        }
        attempts[endpoint] = (socket, watch)
    }

    private func attemptEnded(_ endpoint: Endpoint) {
        guard let (socket, watch) = attempts.removeValue(forKey: endpoint) else { return }
        watch.cancel()
        guard let error = socket.pendingError else { return finish(.success((socket, endpoint))) }
        socket.close()
        noteFailure(of: endpoint, error, at: SystemClock.now)
        advance()
    }

    private func noteFailure(of endpoint: Endpoint, _ error: SystemError, at now: Instant) {
        failures.append("\(endpoint): \(error.reason)")
        schedule.attemptFailed(at: now)
    }

    private func finish(_ result: Result<(socket: Socket, endpoint: Endpoint), SessionError>) {
        let completion: Completion? = completion
        cancel()
        completion?(result)
    }
}
