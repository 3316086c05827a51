import Session

enum BenchCommand {
    private static let time: Option = Option("--time", value: "S", "Spend S seconds on each measurement (default 2)")
    private static let probe: [UInt8] = [UInt8](repeating: 0, count: 64)
    private static let mostSamples: Int = 1_000_000

    static let command: Command = Command(
        name: "bench",
        summary: "Measure the round trip and the throughput to a peer",
        details: [
            """
            The peer is any 'peertool advertise' that accepts the invitation. The round trip carries 64 bytes. \
            Throughput counts payload that has arrived, first to the peer and then from it.
            """
        ],
        operands: Inviter.operands,
        options: [time] + Inviter.options + Option.session,
        examples: [
            Command.Example(
                "With 'peertool advertise speed --name alice --accept all' there", "peertool bench speed alice"),
            Command.Example("For longer, in a script", "peertool bench speed alice --time 10 --json"),
        ],
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let inviter = try await Inviter(arguments, command: "bench")
        let length: Duration = try arguments.seconds(time) ?? .seconds(2)
        guard length > .zero else { throw Failure.usage("--time must be more than 0") }
        let runner: SessionRunner = SessionRunner(
            try await inviter.localPeer(), try arguments.sessionConfiguration(),
            SessionRunner.Behaviour(notesDepartures: false))
        try await runner.hold {
            let peer: PeerID = try await inviter.invite(into: runner.session)
            func open(_ service: StreamService) throws -> PeerStream {
                try runner.session.openStream(named: service.rawValue, to: peer)
            }
            report(try await roundTrips(on: open(.echo), for: length), to: peer)
            try await measure("send", to: peer) { try await send(on: open(.discard), for: length) }
            try await measure("receive", to: peer) { try await receive(on: open(.source), for: length) }
        }
    }

    private static func read(_ stream: PeerStream) async throws -> Int {
        if let bytes = try await stream.read() { return bytes.count }
        throw Failure(.failure, "\(stream.peer.displayName) does not serve bench; run 'peertool advertise' there")
    }

    /// The times in rising order; there is at least one.
    private static func roundTrips(on stream: PeerStream, for length: Duration) async throws -> [Duration] {
        defer { stream.finish() }
        let end: ContinuousClock.Instant = .now + length
        var samples: [Duration] = []
        repeat {
            let start: ContinuousClock.Instant = .now
            try await stream.write(probe)
            var received: Int = 0
            while received < probe.count { received += try await read(stream) }
            samples.append(.now - start)
        } while .now < end && samples.count < mostSamples
        return samples.sorted()
    }

    private static func send(on stream: PeerStream, for length: Duration) async throws -> Int64 {
        let end: ContinuousClock.Instant = .now + length
        var count: Int64 = 0
        repeat {
            try await stream.write(StreamService.block)
            count += Int64(StreamService.block.count)
        } while .now < end
        stream.finish()
        // The peer finishes once it has read everything.
        while try await stream.read() != nil {}
        return count
    }

    private static func receive(on stream: PeerStream, for length: Duration) async throws -> Int64 {
        defer { stream.cancel() }
        let end: ContinuousClock.Instant = .now + length
        var count: Int64 = 0
        repeat { count += Int64(try await read(stream)) } while .now < end
        return count
    }

    private static func report(_ samples: [Duration], to peer: PeerID) {
        let (least, median, p99) = (samples[0], samples[samples.count / 2], samples[samples.count * 99 / 100])
        let json: JSON = [
            "count": JSON(samples.count), "minimum": .number(least.inSeconds), "median": .number(median.inSeconds),
            "p99": .number(p99.inSeconds),
        ]
        let spread: String = "least \(Units.time(least)), p99 \(Units.time(p99)), \(samples.count) trips"
        Console.report(peer.event("roundTrip", json), "round trip  \(Units.time(median), .bold) (\(spread))")
    }

    private static func measure(
        _ direction: String, to peer: PeerID, _ transfer: () async throws -> Int64
    ) async throws {
        let start: ContinuousClock.Instant = .now
        let count: Int64 = try await transfer()
        let elapsed: Duration = .now - start
        let rate: Double = Double(count) * 8 / elapsed.inSeconds
        let json: JSON = [
            "direction": .string(direction), "bytes": JSON(count), "seconds": .number(elapsed.inSeconds),
            "bitsPerSecond": JSON(Int64(rate)),
        ]
        let label: StyledText = StyledText("\(direction)").padded(to: 10)
        Console.report(
            peer.event("throughput", json),
            "\(label)  \(Units.bitsPerSecond(rate), .bold) (\(Units.bytes(Double(count))) in \(Units.time(elapsed)))")
    }
}
