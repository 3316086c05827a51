import Session

/// One encrypted connection to `serve`, for one measurement.
struct Client: Sendable {
    private let session: PeerSession
    private let server: PeerID

    init(_ endpoint: Endpoint) async throws {
        session = PeerSession(try LocalPeer(displayName: "client"))
        server = try await session.invite(at: [endpoint])
    }

    func measureRoundTrip(for duration: Duration) async throws -> KeyValuePairs<String, Double> {
        let end: ContinuousClock.Instant = .now + duration
        let times: [Duration] = try await roundTrips(pause: nil) { .now < end }
        await session.close()
        return ["median": percentile(50, of: times)]
    }

    func measureMessages(count: Int) async throws -> KeyValuePairs<String, Double> {
        let message: [UInt8] = Request.count.message
        let start: ContinuousClock.Instant = .now
        for _ in 0..<count { try await session.send(message, to: server) }
        guard try await ask(.reportCount).text == String(count) else { throw Failure("messages were lost") }
        let elapsed: Duration = .now - start
        await session.close()
        return ["rate": Double(count) / elapsed.seconds]
    }

    func measureUnderLoad(idleFor: Duration, sending path: String) async throws -> KeyValuePairs<String, Double> {
        // Without a pause, a short lull would yield many fast samples and hide the slow ones.
        let pause: Duration = .milliseconds(1)
        let end: ContinuousClock.Instant = .now + idleFor
        let idle: [Duration] = try await roundTrips(pause: pause) { .now < end }

        let size: Guarded<UInt64> = Guarded(0)
        let isSending: Guarded<Bool> = Guarded(true)
        let start: ContinuousClock.Instant = .now
        async let loaded: [Duration] = roundTrips(pause: pause) { isSending.current }
        try await session.sendFile(at: path, to: server) { size.set($0.totalBytes) }
        let fileRate: Double = Double(size.current) / (.now - start).seconds
        isSending.set(false)
        let slow: Double = percentile(99, of: try await loaded)
        await session.close()
        return ["idle": percentile(99, of: idle), "loaded": slow, "fileRate": fileRate]
    }

    /// Reads the endless stream of `peertool advertise --echo`, and times messages beside it.
    func measureDownload(after warmUp: Duration, for duration: Duration) async throws -> KeyValuePairs<String, Double> {
        let stream = try session.openStream(named: "peertool.source", to: server)
        let (start, end) = (ContinuousClock.now + warmUp, ContinuousClock.now + warmUp + duration)
        while .now < start, try await stream.read() != nil {}
        async let times = roundTrips(pause: .milliseconds(3)) { .now < end }
        var count = 0
        while .now < end, let bytes = try await stream.read() { count += bytes.count }
        let message = percentile(50, of: try await times)
        stream.cancel()
        await session.close()
        return ["mbit": Double(count) * 8 / duration.seconds / 1e6, "message": message]
    }

    /// Sends numbered messages of 10,000 bytes, and leaves it to `close` to deliver them.
    func measureClosing(afterSending count: Int) async throws -> KeyValuePairs<String, Double> {
        for number in 0..<count {
            let digits: [UInt8] = Array(String(number).utf8)
            try await session.send(repeatElement(UInt8(ascii: "0"), count: 10_000 - digits.count) + digits, to: server)
        }
        let start: ContinuousClock.Instant = .now
        await session.close()
        return ["seconds": (.now - start).seconds]
    }

    private func roundTrips(pause: Duration?, while goesOn: () -> Bool) async throws -> [Duration] {
        var times: [Duration] = []
        repeat {
            let start: ContinuousClock.Instant = .now
            let reply: PeerMessage = try await ask(.echo)
            times.append(.now - start)
            guard reply.bytes == Request.echo.message else { throw Failure("the echo differs") }
            if let pause { try await Task.sleep(for: pause) }
        } while goesOn()
        return times
    }

    private func ask(_ request: Request) async throws -> PeerMessage {
        try await session.send(request.message, to: server)
        for await event in session.events {
            if case .message(let reply) = event { return reply }
            if case .state(_, .notConnected(let reason)) = event { throw reason }
        }
        throw CancellationError()
    }

    private func percentile(_ percent: Int, of times: [Duration]) -> Double {
        times.sorted()[times.count * percent / 100].seconds
    }
}
