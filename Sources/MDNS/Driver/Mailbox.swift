/// Events on their way to the app, at most one per key. Everything but `next` needs the loop's lock.
final class Mailbox<Key: Hashable, Event: Sendable>: @unchecked Sendable {
    private let loop: EventLoop
    private var unread: Schedule<Key, Event> = Schedule()
    private var readers: [Waiter<Event?>] = []
    private var isFinished: Bool = false

    init(on loop: EventLoop) { self.loop = loop }

    var unreadCount: Int {
        loop.assertLocked()
        return unread.count
    }

    /// `merge` joins the event to an unread one with the same key; `nil` drops both.
    func post(_ event: Event, key: Key, merging merge: (_ unread: Event, _ new: Event) -> Event?) {
        loop.assertLocked()
        guard !isFinished else { return }
        while !readers.isEmpty {
            let reader: Waiter<Event?> = readers.removeFirst()
            if reader.isWaiting { return reader.resume(returning: event) }
        }
        guard let earlier = unread.value(for: key) else { return unread.set(key, to: event, at: .zero) }
        if let merged = merge(earlier, event) { unread.update(key) { $0 = merged } } else { unread.remove(key) }
    }

    func takeUnread() -> Event? {
        loop.assertLocked()
        return unread.pop(dueAt: .zero)?.value
    }

    func finish(keepingUnread: Bool) {
        loop.assertLocked()
        isFinished = true
        if !keepingUnread { unread = Schedule() }
        for reader in readers { reader.resume(returning: nil) }
        readers = []
    }

    func next() async -> Event? {
        guard !Task.isCancelled else { return nil }
        if let event = loop.withLock(takeUnread) { return event }
        return try? await loop.wait { (reader: Waiter<Event?>) in
            if let event = takeUnread() { return reader.resume(returning: event) }
            if isFinished { return reader.resume(returning: nil) }
            readers.removeAll { !$0.isWaiting }
            readers.append(reader)
        }
    }
}
