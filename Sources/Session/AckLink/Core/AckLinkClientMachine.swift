import MDNS

/// The client's end of the link, without I/O. A path is an index into the addresses given to `dial`.
struct AckLinkClientMachine {
    enum Output: Equatable {
        case send([UInt8], path: Int)
        /// The shake came on this path from this address; only that matters from now on.
        case keep(path: Int, server: Endpoint)
        case event(AckLinkClient.Event)
    }

    private struct Association {
        let path: Int
        let server: Endpoint
        var meter: StrengthMeter
        var lastSent: Instant
        /// When the application's latest message has its outcome at the latest.
        var settledBy: Instant
    }

    private let keywords: AckLinkKeywords
    private let greeting: [UInt8]
    private let window: Int
    private let keepAlive: TimeSpan?
    private var endpoints: [Endpoint] = []
    private var handshake: AckLinkHandshake?
    private var association: Association?
    private var outputs: [Output] = [.event(.state(.connecting))]
    private(set) var state: AckLinkClient.State = .connecting
    /// The meter's number for the application's latest message, until that is acknowledged.
    private(set) var unacknowledgedLast: Int?

    init(name: String, configuration: AckLinkClient.Configuration) throws(AckLinkError) {
        try configuration.validate()
        keywords = try AckLinkKeywords(prefix: configuration.keywordPrefix)
        greeting = try keywords.greeting(name: name)
        window = configuration.strengthWindow
        keepAlive = configuration.keepAliveInterval.map(TimeSpan.init)
    }

    var server: Endpoint? { association?.server }
    var strength: Int { association?.meter.percent ?? 0 }

    var nextDeadline: Instant? {
        guard let association else { return handshake?.nextDeadline }
        return .earliest(association.meter.nextMiss, keepAlive.map { association.lastSent + $0 })
    }

    /// The next message should wait until then, or until an ack makes this `nil`.
    var nextSendTime: Instant? { association?.meter.newestUnacknowledged.map { $0 + AckLinkTiming.sendGap } }

    /// Whether every message of the application has been acknowledged or missed.
    func isSettled(now: Instant) -> Bool { association.map { $0.meter.nextMiss == nil || now >= $0.settledBy } ?? true }

    mutating func takeOutputs() -> [Output] {
        defer { outputs = [] }
        return outputs
    }

    mutating func dial(_ endpoints: [Endpoint], now: Instant) {
        guard state == .connecting else { return }
        (self.endpoints, handshake) = (endpoints, AckLinkHandshake(endpoints: endpoints, now: now))
        handleTimeout(now: now)
    }

    func datagram(for text: String) throws(AckLinkError) -> [UInt8] { try keywords.message(text) }

    mutating func send(_ datagram: [UInt8], now: Instant) {
        association?.settledBy = now + AckLinkTiming.ackTimeout
        sendCounted(datagram, now: now)
        unacknowledgedLast = association?.meter.sentCount
    }

    mutating func handle(_ datagram: [UInt8], from source: Endpoint, on path: Int, now: Instant) {
        // An ack that is overdue must not count just because the timer has not fired yet.
        if association != nil { countMisses(now: now) }
        if let association {
            if path == association.path, source == association.server {
                handleFromServer(keywords.read(datagram), now: now)
            }
            return
        }
        guard let greeted = handshake?.lastGreeting(on: path), source.port == endpoints[path].port else { return }
        switch keywords.read(datagram) {
        case .ack: handshake?.noteAck()
        case .goodbye where source == endpoints[path]: handle(.turnedAway, on: path, now: now)
        // A server with several addresses may answer from another than the one that was dialled.
        case .shake:
            let meter: StrengthMeter = StrengthMeter(window: window, roundTrip: now - greeted)
            (handshake, association) = (
                nil, Association(path: path, server: source, meter: meter, lastSent: now, settledBy: now)
            )
            outputs.append(.keep(path: path, server: source))
            enter(.connected)
        default: break
        }
    }

    /// Once the link is up a fault only shows as missing acks, so that it outlives a server's restart.
    mutating func handle(_ fault: AckLinkHandshake.Fault, on path: Int, now: Instant) {
        guard handshake != nil else { return }
        handshake?.note(fault, on: path, now: now)
        handleTimeout(now: now)
    }

    /// The system did not let a greeting out, perhaps because it is asking the user.
    mutating func handleDenial(_ reason: String, on path: Int, now: Instant) {
        guard handshake != nil else { return }
        handshake?.noteDenial(reason, on: path, now: now)
        handleTimeout(now: now)
    }

    /// After a gap the server may have forgotten our name, or may see us on another port.
    mutating func handleNewSocket(now: Instant) { sendCounted(greeting, now: now) }

    mutating func handleTimeout(now: Instant) {
        if let error = handshake?.failure(now: now) { return fail(error) }
        for path in handshake?.takeDueGreetings(now: now) ?? [] { outputs.append(.send(greeting, path: path)) }
        countMisses(now: now)
        if let association, let keepAlive, now >= association.lastSent + keepAlive { sendCounted(greeting, now: now) }
    }

    mutating func fail(_ error: AckLinkError) {
        if state == .connecting { end(.failed(error), sayingGoodbye: false) }
    }

    mutating func close(sayingGoodbye: Bool) {
        if !state.isFinal { end(.disconnected(nil), sayingGoodbye: sayingGoodbye) }
    }

    private mutating func handleFromServer(_ datagram: AckLinkKeywords.Datagram, now: Instant) {
        switch datagram {
        case .ack:
            guard let number = association?.meter.noteAck(at: now) else { return }
            if number == unacknowledgedLast { unacknowledgedLast = nil }
            outputs.append(.event(.strength(strength)))
        case .text(let text): outputs.append(.event(.message(text)))
        case .goodbye: end(.disconnected(AckLinkError(.serverLeft, "the server said goodbye")), sayingGoodbye: false)
        case .greeting, .shake, .junk: break
        }
    }

    private mutating func sendCounted(_ datagram: [UInt8], now: Instant) {
        guard let path = association?.path else { return }
        association?.meter.noteSent(at: now)
        association?.lastSent = now
        outputs.append(.send(datagram, path: path))
    }

    private mutating func countMisses(now: Instant) {
        while let due = association?.meter.nextMiss, due <= now {
            for percent in association?.meter.noteMiss() ?? [] { outputs.append(.event(.strength(percent))) }
            guard strength < StrengthMeter.weakest else { continue }
            let message: String = "the link is too weak: \(strength) % of the last \(window) messages were acknowledged"
            // Discoverable's server exits on a goodbye, so its client sends none here.
            end(.disconnected(AckLinkError(.linkTooWeak, message)), sayingGoodbye: false)
        }
    }

    private mutating func end(_ final: AckLinkClient.State, sayingGoodbye: Bool) {
        if sayingGoodbye, let association { outputs.append(.send(keywords.goodbye, path: association.path)) }
        (handshake, association) = (nil, nil)
        enter(final)
    }

    private mutating func enter(_ new: AckLinkClient.State) {
        state = new
        outputs.append(.event(.state(new)))
    }
}
