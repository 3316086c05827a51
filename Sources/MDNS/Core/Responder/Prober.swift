/// The names being probed on one link (RFC 6762 §8.1), and how many probes each has sent.
struct Prober {
    private struct Attempt {
        var sent: Int = 0
        var askedForUnicast: Bool = false
    }

    private var attempts: Schedule<ClaimID, Attempt> = Schedule()
    private var pacer: Pacer = Pacer()

    var isIdle: Bool { attempts.isEmpty }
    var nextDeadline: Instant? { pacer.delay(attempts.nextDeadline) }

    func isProbing(_ claim: ClaimID) -> Bool { attempts.contains(claim) }
    func hasSentProbe(_ claim: ClaimID) -> Bool { attempts.value(for: claim)?.sent ?? 0 > 0 }
    func hasAskedForUnicast(_ claim: ClaimID) -> Bool { attempts.value(for: claim)?.askedForUnicast ?? false }

    mutating func start(_ claim: ClaimID, at start: Instant) { attempts.set(claim, to: Attempt(), at: start) }
    mutating func cancel(_ claim: ClaimID) { attempts.remove(claim) }

    /// Starts again no sooner than `start`, if the claim is being probed.
    mutating func postpone(_ claim: ClaimID, until start: Instant) {
        if let due = attempts.deadline(for: claim) { self.start(claim, at: max(due, start)) }
    }

    /// Sends the probes that are due, and gives the claims that nobody objected to.
    mutating func poll(_ zone: Zone, _ link: Link, _ context: inout Context) -> [ClaimID] {
        guard attempts.first(dueAt: context.now) != nil else { return [] }
        let view: ZoneView = ZoneView(zone: zone, link: link, prober: Prober())
        var verified: [ClaimID] = []
        var packet: ProbePacket = ProbePacket(budget: link.messageBudget)
        while pacer.allowsPacket(at: context.now), let (claim, attempt) = attempts.first(dueAt: context.now) {
            guard attempt.sent < Timing.probeCount, let name = zone.name(of: claim) else {
                attempts.remove(claim)
                verified.append(claim)
                continue
            }
            // The last probe asks for multicast, in case a program that started after us takes our unicast.
            let wantsUnicast: Bool = !context.isPortShared && attempt.sent < Timing.probeCount - 1
            let question: DNSQuestion = DNSQuestion(name: name, type: .any, unicastResponse: wantsUnicast)
            if packet.add(question, proposing: view.proposal(for: claim)) || packet.isEmpty {
                let next: Attempt = Attempt(
                    sent: attempt.sent + 1, askedForUnicast: attempt.askedForUnicast || wantsUnicast)
                attempts.set(claim, to: next, at: context.now + Timing.probeInterval)
            } else {
                send(packet, on: link, &context)
                packet = ProbePacket(budget: link.messageBudget)
            }
        }
        if !packet.isEmpty { send(packet, on: link, &context) }
        return verified
    }

    private mutating func send(_ packet: ProbePacket, on link: Link, _ context: inout Context) {
        let bytes: [UInt8] = packet.encoded()
        for family in link.families { context.datagrams.append(link.multicast(bytes, family: family)) }
        pacer.countPacket(at: context.now)
    }
}

/// As many probes as fit in one datagram.
private struct ProbePacket {
    /// Beyond its name, which the records spell out too, a question costs a pointer, a type and a class.
    private static let questionBytes: Int = 6

    private var questions: [DNSQuestion] = []
    private var proposals: [ResourceRecord] = []
    private var gauge: DNSMessageWriter

    init(budget: Int) { gauge = DNSMessageWriter(flags: .query, budget: budget) }

    var isEmpty: Bool { questions.isEmpty }

    mutating func add(_ question: DNSQuestion, proposing records: [ResourceRecord]) -> Bool {
        gauge.budget -= Self.questionBytes
        guard records.allSatisfy({ gauge.append($0, to: .authority) }) else { return false }
        questions.append(question)
        proposals += records
        return true
    }

    func encoded() -> [UInt8] {
        var writer: DNSMessageWriter = DNSMessageWriter(flags: .query, budget: Link.largestMessage)
        for question in questions { _ = writer.append(question) }
        for record in proposals { _ = writer.append(record, to: .authority) }
        return writer.bytes
    }
}
