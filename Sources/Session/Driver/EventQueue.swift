/// The producer's side of an `EventSequence`. It belongs to its loop's lock; the producer bounds it.
final class EventQueue<Element: Sendable>: @unchecked Sendable {
    /// What one loop has still to take.
    final class Reader {
        // These are touched for every message, and no access to them spans a call that could come back here.
        @exclusivity(unchecked) fileprivate var unread: Queue<Element> = Queue()
        @exclusivity(unchecked) fileprivate var waiters: [Waiter<Void>] = []
        /// It is `nil` while no loop runs.
        fileprivate var task: TaskMark?

        fileprivate func append(_ element: consuming Element) {
            unread.append(element)
            if !waiters.isEmpty { waiters.resumeAll() }
        }
    }

    private let loop: EventLoop
    /// Never empty: while no loop runs, one reader keeps the events for the next.
    @exclusivity(unchecked) private var readers: [Reader] = [Reader()]
    @exclusivity(unchecked) private var isFinished: Bool = false
    /// Told, with the lock held, each time that a loop takes an element.
    @exclusivity(unchecked) var onTake: ((Element) -> Void)?
    /// Told, with the lock held, of each element that no loop has still to take.
    @exclusivity(unchecked) var onTakenByAll: ((Element) -> Void)?

    init(on loop: EventLoop) { self.loop = loop }

    /// What the slowest loop has still to take.
    var count: Int { readers.reduce(0) { max($0, $1.unread.count) } }
    var sequence: EventSequence<Element> { EventSequence(queue: self) }

    var hasLoop: Bool { readers[0].task != nil }

    func hasLoop(in task: TaskMark) -> Bool { readers.contains { $0.task == task } }

    func append(_ element: consuming Element) {
        loop.assertLocked()
        guard !isFinished else { return }
        for index in readers.indices.dropFirst() { readers[index].append(copy element) }
        readers[0].append(element)
    }

    func removeAll(where shouldRemove: (Element) -> Bool) { rewrite { $0.removeAll(where: shouldRemove) } }

    /// Changes what each loop has still to take, for events that merge with unread ones.
    func rewrite(_ change: (_ unread: inout Queue<Element>) -> Void) {
        loop.assertLocked()
        guard !isFinished else { return }
        for reader in readers {
            var unread = reader.unread
            reader.unread = Queue()
            change(&unread)
            reader.unread = unread
            if !unread.isEmpty { reader.waiters.resumeAll() }
        }
    }

    /// Ends the sequence after the elements that are waiting.
    func finish() {
        loop.assertLocked()
        isFinished = true
        for reader in readers { reader.waiters.resumeAll() }
    }

    // MARK: For the loops, which call without the lock

    func addReader(in task: TaskMark) -> Reader {
        loop.withLock {
            if readers[0].task != nil {
                let slowest = readers.max { $0.unread.count < $1.unread.count }
                readers.insert(Reader(), at: 0)
                readers[0].unread = slowest?.unread ?? Queue()
            }
            readers[0].task = task
            return readers[0]
        }
    }

    func removeReader(_ reader: Reader) {
        loop.withLock {
            reader.task = nil
            guard readers.count > 1 else { return }
            readers.removeAll { $0 === reader }
            for element in reader.unread.elements.dropLast(count) { onTakenByAll?(element) }
        }
    }

    nonisolated(nonsending) func next(for reader: Reader) async -> Element? {
        var isOver: Bool = false
        while !isOver, !Task.isCancelled {
            if let element = take(for: reader, isOver: &isOver) { return element }
            try? await loop.wait { (waiter: Waiter<Void>) in
                guard reader.unread.isEmpty, !isFinished else { return waiter.resume(returning: ()) }
                reader.waiters.enlist(waiter)
            }
        }
        return nil
    }

    // Apps call through generic code, whose metadata look-ups would cost more than the rest of a message.
    @_specialize(where Element == PeerSession.Event)
    @inline(never)
    func take(for reader: Reader, isOver: inout Bool) -> Element? {
        loop.withLock {
            isOver = isFinished
            guard let element = reader.unread.popFirst() else { return nil }
            let wasLast = readers.count == 1 || reader.unread.count >= count
            onTake?(element)
            if wasLast { onTakenByAll?(element) }
            return element
        }
    }
}

extension [Waiter<Void>] {
    /// Adds a waiter, and forgets those whose tasks were cancelled.
    mutating func enlist(_ waiter: Waiter<Void>) {
        // Sweeping only when the array is about to grow keeps the cost constant for each waiter.
        if count == capacity { removeAll { !$0.isWaiting } }
        append(waiter)
    }

    mutating func resumeAll(with result: Result<Void, any Error> = .success(())) {
        for waiter in self { waiter.resume(with: result) }
        removeAll(keepingCapacity: true)
    }
}
