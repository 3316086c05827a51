/// Everything that the responder has yet to send on one link and family.
struct ResponseScheduler {
    struct UnicastReply {
        var answers: ArraySlice<RecordHandle>
        let envelope: Envelope
        let queryID: UInt16
        var isDefence: Bool = false

        /// Sends one packet's worth, and says whether there was any.
        mutating func sendPacket(_ view: ZoneView, _ context: inout Context) -> Bool {
            var packet: ResponsePacket = ResponsePacket(view)
            answers = answers.drop { handle in
                !(isDefence || view.isLive(handle.claim)) || packet.add(handle) { _ in true }
            }
            guard !packet.isEmpty else { return false }
            for bytes in packet.encoded(id: queryID) { context.datagrams.append(envelope.reply(bytes)) }
            return true
        }
    }

    let family: Family
    var multicast: MulticastQueue = MulticastQueue()
    var delayed: DelayedAnswers = DelayedAnswers()
    private var replies: [UnicastReply] = []
    private var goodbyes: ArraySlice<ResourceRecord> = []
    private var pacer: Pacer = Pacer()

    init(family: Family) { self.family = family }

    var hasGoodbyes: Bool { !goodbyes.isEmpty }
    var goodbyeCount: Int { goodbyes.count }
    /// How many askers have state of their own here.
    var waitingAskers: Int { delayed.count + replies.count }

    var nextDeadline: Instant? {
        let sending: Instant? = hasGoodbyes || !replies.isEmpty ? .zero : multicast.nextDeadline
        return Instant.earliest(pacer.delay(sending), delayed.nextDeadline)
    }

    /// Drops a record, and says goodbye to it if any cache can have it (RFC 6762 §10.1).
    mutating func withdraw(_ handle: RecordHandle, _ view: ZoneView, at now: Instant) {
        if multicast.wasMulticast(handle, of: now) {
            for var record in view.records(for: handle) {
                record.ttl = 0
                goodbyes.append(record)
            }
        }
        multicast.forget(handle)
    }

    mutating func poll(_ view: ZoneView, _ context: inout Context) {
        while let (audience, batch) = delayed.pop(dueAt: context.now) {
            if case .unicast = audience {
                enqueueReply(batch)
            } else {
                for (handle, askedAt) in batch.answers { multicast.answer(handle, askedAt: askedAt) }
            }
        }
        for _ in 0..<Timing.packetsPerPoll {
            guard pacer.allowsPacket(at: context.now), sendPacket(view, &context) else { return }
            pacer.countPacket(at: context.now)
        }
    }

    /// An asker has one reply: what it asks for anew follows what it is still owed.
    private mutating func enqueueReply(_ batch: DelayedAnswers.Batch) {
        var answers: [RecordHandle] = batch.answers.map(\.handle)
        if let earlier = replies.firstIndex(where: { $0.envelope.source == batch.envelope.source }) {
            answers = (Array(replies.remove(at: earlier).answers) + answers).withoutRepeats()
        }
        replies.append(UnicastReply(answers: answers[...], envelope: batch.envelope, queryID: batch.queryID))
    }

    private mutating func sendPacket(_ view: ZoneView, _ context: inout Context) -> Bool {
        let packets: [[UInt8]]? =
            hasGoodbyes ? [nextGoodbyes(view.link)] : multicast.nextPacket(view, at: context.now)?.encoded()
        if let packets {
            for bytes in packets { context.datagrams.append(view.link.multicast(bytes, family: family)) }
            return true
        }
        // Askers are served in rotation, so that a long reply does not hold up a short one.
        while !replies.isEmpty {
            var reply: UnicastReply = replies.removeFirst()
            guard reply.sendPacket(view, &context) else { continue }
            if !reply.answers.isEmpty { replies.append(reply) }
            return true
        }
        return false
    }

    private mutating func nextGoodbyes(_ link: Link) -> [UInt8] {
        var writer: DNSMessageWriter = DNSMessageWriter(flags: .response, budget: link.messageBudget)
        goodbyes = goodbyes.drop { writer.append($0, to: .answer) }
        if writer.isEmpty {
            writer.budget = Link.largestMessage
            _ = writer.append(goodbyes.removeFirst(), to: .answer)
        }
        if goodbyes.isEmpty { goodbyes = [] }
        return writer.bytes
    }
}

extension Envelope {
    func reply(_ bytes: [UInt8]) -> OutgoingDatagram {
        OutgoingDatagram(bytes: bytes, link: link, destination: source, source: replySource)
    }
}
