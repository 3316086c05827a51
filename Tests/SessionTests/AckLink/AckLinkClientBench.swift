import Testing

@testable import Session

/// A client's machine on a virtual clock, with a log of all that it does. Times are milliseconds.
struct AckLinkClientBench {
    struct Sent: Equatable {
        let time: Int
        let text: String
        var path = 0
    }

    static let addresses = ["192.0.2.1:1024", "192.0.2.9:1024", "[2001:db8::1]:1024"].map { Endpoint($0)! }

    var machine: AckLinkClientMachine
    private(set) var time = 0
    private(set) var sent: [Sent] = []
    private(set) var kept: [Endpoint] = []
    private(set) var events: [(time: Int, event: AckLinkClient.Event)] = []

    var now: Instant { .zero + .milliseconds(time) }
    var strengths: [Int] { events.compactMap { if case .strength(let percent) = $0.event { percent } else { nil } } }
    var states: [AckLinkClient.State] {
        events.compactMap { if case .state(let state) = $0.event { state } else { nil } }
    }
    var cause: AckLinkError.Code? { machine.state.errorForCallers?.code }

    init(addressCount: Int = 1, _ configure: (inout AckLinkClient.Configuration) -> Void = { _ in }) throws {
        var configuration = AckLinkClient.Configuration()
        configure(&configuration)
        machine = try AckLinkClientMachine(name: "Phone", configuration: configuration)
        act { $0.dial(Array(Self.addresses.prefix(addressCount)), now: $1) }
    }

    /// A link whose handshake took no time, with the greeting left out of the log.
    static func connected(_ configure: (inout AckLinkClient.Configuration) -> Void = { _ in }) throws -> Self {
        var bench = try Self(configure)
        bench.receive("dscv_ack")
        bench.receive("dscv_shake:192.0.2.1")
        bench.sent = []
        return bench
    }

    mutating func act(_ change: (inout AckLinkClientMachine, Instant) -> Void) {
        let instant = now
        change(&machine, instant)
        for output in machine.takeOutputs() {
            switch output {
            case .send(let bytes, let path):
                sent.append(Sent(time: time, text: String(decoding: bytes, as: UTF8.self), path: path))
            case .keep(_, let server): kept.append(server)
            case .event(let event): events.append((time, event))
            }
        }
    }

    mutating func receive(_ text: String, on path: Int = 0, from source: Endpoint? = nil) {
        act { $0.handle(Array(text.utf8), from: source ?? Self.addresses[path], on: path, now: $1) }
    }

    mutating func send(_ text: String = "x") throws {
        let datagram = try machine.datagram(for: text)
        act { $0.send(datagram, now: $1) }
    }

    mutating func run(until end: Int) {
        for _ in 0..<10_000 {
            guard let deadline = machine.nextDeadline, (deadline - .zero).milliseconds <= end else {
                time = end
                return
            }
            time = max(time, Int((deadline - .zero).milliseconds))
            act { $0.handleTimeout(now: $1) }
        }
        Issue.record("the machine's deadline does not move on")
    }

    /// Sends a message for each character: `+` is acknowledged after `delay`, and `-` is lost.
    mutating func play(_ pattern: String, every interval: Int, delay: Int = 1) throws {
        let steps = pattern.enumerated().flatMap { index, mark in
            [(time + index * interval, false)] + (mark == "+" ? [(time + index * interval + delay, true)] : [])
        }
        for (when, isAck) in steps.sorted(by: { $0.0 < $1.0 }) {
            run(until: when)
            if isAck { receive("dscv_ack") } else { try send() }
        }
        run(until: time + 2000)
    }
}
