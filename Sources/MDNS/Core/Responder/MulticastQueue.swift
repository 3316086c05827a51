/// The answers and announcements waiting to be multicast on one link and family, under the one-second rule.
struct MulticastQueue {
    private struct Request {
        /// A multicast of the record after this moment, by anyone, has answered the question (RFC 6762 §7.4).
        var askedAt: Instant
        var isDefence: Bool = false
        var announcement: Announcement?
    }

    private struct Announcement {
        var lastSentAt: Instant = .zero
        var sent: UInt8 = 0
    }

    private var lastMulticast: [RecordHandle: Instant] = [:]
    private var requests: Schedule<RecordHandle, Request> = Schedule()
    /// Each becomes a request only when it is next, so that a large zone is not held in both tables at once.
    private var announcements: Schedule<RecordHandle, Announcement> = Schedule()

    var nextDeadline: Instant? { Instant.earliest(requests.nextDeadline, announcements.nextDeadline) }

    func wasMulticast(_ handle: RecordHandle, within span: TimeSpan = .longest, of now: Instant) -> Bool {
        lastMulticast[handle].map { now - $0 < span } ?? false
    }

    /// Urgent answers overtake whatever is being paced out.
    mutating func answer(_ handle: RecordHandle, askedAt: Instant, isUrgent: Bool = false, isDefence: Bool = false) {
        var request: Request = requests.value(for: handle) ?? Request(askedAt: askedAt)
        request.askedAt = max(request.askedAt, askedAt)
        request.isDefence = request.isDefence || isDefence
        requests.set(handle, to: request, at: isUrgent ? .zero : askedAt)
    }

    /// Starts the announcements of RFC 6762 §8.3 afresh.
    mutating func announce(_ handle: RecordHandle, at now: Instant) {
        guard requests.contains(handle) else { return announcements.set(handle, to: Announcement(), at: now) }
        announcements.remove(handle)
        enqueue(handle, Announcement(), at: now)
    }

    mutating func noteMulticast(_ handle: RecordHandle, at now: Instant) { lastMulticast[handle] = now }

    mutating func forget(_ handle: RecordHandle) {
        lastMulticast[handle] = nil
        requests.remove(handle)
        announcements.remove(handle)
    }

    /// Builds one packet from what is due, or gives `nil` if nothing is.
    mutating func nextPacket(_ view: ZoneView, at now: Instant) -> ResponsePacket? {
        guard nextRequest(dueAt: now) != nil else { return nil }
        var packet: ResponsePacket = ResponsePacket(view)
        while let (handle, request) = nextRequest(dueAt: now) {
            let last: Instant? = lastMulticast[handle]
            let isAnswered: Bool = request.announcement == nil && last.map { $0 > request.askedAt } ?? false
            if isAnswered || !(request.isDefence ? view.owns(handle.claim) : view.isLive(handle.claim)) {
                requests.remove(handle)
                continue
            }
            // Too soon is put off, not dropped: the asker may have started listening after the last one.
            let interval: TimeSpan = request.isDefence ? Timing.defenceInterval : Timing.multicastInterval
            if let last, now < last + interval {
                requests.set(handle, to: request, at: last + interval)
                continue
            }
            guard packet.add(handle, mayAdd: { !wasMulticast($0, within: Timing.multicastInterval, of: now) }) else {
                break
            }
            requests.remove(handle)
            if let announcement = request.announcement { scheduleRepeat(of: handle, after: announcement, at: now) }
        }
        for handle in packet.handles { lastMulticast[handle] = now }
        return packet.isEmpty ? nil : packet
    }

    /// Answers go before announcements, and one counts as the announcement that is due for the same record.
    private mutating func nextRequest(dueAt now: Instant) -> (key: RecordHandle, value: Request)? {
        guard let handle = requests.first(dueAt: now)?.key ?? announcements.first(dueAt: now)?.key else { return nil }
        if announcements.deadline(for: handle).map({ $0 <= now }) == true, let due = announcements.remove(handle) {
            if requests.first(dueAt: now) == nil {
                enqueue(handle, due, at: now)
            } else {
                requests.update(handle) { $0.announcement = due }
            }
        }
        return requests.first(dueAt: now)
    }

    private mutating func enqueue(_ handle: RecordHandle, _ announcement: Announcement, at now: Instant) {
        var request: Request = requests.value(for: handle) ?? Request(askedAt: now)
        request.announcement = announcement
        requests.set(handle, to: request, at: request.isDefence ? .zero : now)
    }

    private mutating func scheduleRepeat(of handle: RecordHandle, after announcement: Announcement, at now: Instant) {
        guard announcement.sent + 1 < Timing.announcementCount else { return }
        let interval: TimeSpan =
            announcement.sent == 0
            ? Timing.firstAnnouncementInterval : (now - announcement.lastSentAt) * 2 + Timing.margin
        announcements.set(handle, to: Announcement(lastSentAt: now, sent: announcement.sent + 1), at: now + interval)
    }
}
