/// Answers that are waiting out their random delay on one link and family (RFC 6762 §6, §6.4, §7.2).
struct DelayedAnswers {
    enum Audience: Hashable {
        /// Everyone whose query was complete. Their answers share one delay.
        case everyone
        /// A multicast for one host that is still listing what it knows.
        case truncated(InternetAddress)
        case unicast(InternetAddress)
    }

    typealias Answer = (handle: RecordHandle, askedAt: Instant)

    struct Batch {
        /// In ascending order, each with the time that it was last asked for.
        fileprivate var asked: [Answer] = []
        /// What the asker has since listed as known.
        fileprivate var struck: Set<RecordHandle> = []
        let openedAt: Instant
        /// How the latest query arrived.
        var envelope: Envelope
        var queryID: UInt16

        var answers: [Answer] { struck.isEmpty ? asked : asked.filter { !struck.contains($0.handle) } }

        fileprivate mutating func add(_ handles: [RecordHandle], at now: Instant) {
            // The sort is stable, and linear on the two ascending runs that it usually gets.
            let merged: [Answer] = (handles.map { ($0, now) } + answers).sorted { $0.handle < $1.handle }
            (asked, struck) = ([], [])
            asked.reserveCapacity(merged.count)
            for answer in merged where answer.handle != asked.last?.handle { asked.append(answer) }
        }
    }

    private var batches: Schedule<Audience, Batch> = Schedule()

    var count: Int { batches.count }
    var nextDeadline: Instant? { batches.nextDeadline }

    mutating func add(
        _ answers: [RecordHandle], for audience: Audience, to query: DNSMessage, _ envelope: Envelope,
        _ context: inout Context
    ) {
        guard !answers.isEmpty else { return }
        let usual: ClosedRange<TimeSpan> = audience == .everyone ? Timing.sharedAnswerDelay : Timing.unicastAnswerDelay
        let delay: ClosedRange<TimeSpan> = query.flags.isTruncated ? Timing.truncatedQueryDelay : usual
        var due: Instant? = batches.deadline(for: audience)
        var batch: Batch =
            batches.remove(audience) ?? Batch(openedAt: context.now, envelope: envelope, queryID: query.id)
        (batch.envelope, batch.queryID) = (envelope, query.id)
        batch.add(answers, at: context.now)
        // Earlier answers wait for later ones, but a stream of queries must not hold them back for ever.
        if let current = due, current < context.now + delay.lowerBound {
            let latest: Instant = batch.openedAt + Timing.longestAggregation
            due = query.flags.isTruncated ? nil : max(current, min(context.now + delay.lowerBound, latest))
        }
        batches.set(audience, to: batch, at: due ?? context.deadline(after: delay))
    }

    /// Applies a further packet of one host's known answers.
    mutating func strike(
        _ known: Set<RecordHandle>, knownTo host: InternetAddress, hasMore: Bool, _ context: inout Context
    ) {
        for audience in [Audience.truncated(host), .unicast(host)] {
            guard let due = batches.deadline(for: audience), var batch = batches.remove(audience) else { continue }
            batch.struck.formUnion(known)
            batches.set(audience, to: batch, at: hasMore ? context.deadline(after: Timing.truncatedQueryDelay) : due)
        }
    }

    mutating func pop(dueAt now: Instant) -> (key: Audience, value: Batch)? { batches.pop(dueAt: now) }
}
