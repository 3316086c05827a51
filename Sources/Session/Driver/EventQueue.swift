/// Events in the order in which they happened.
///
/// The sequence ends when its source closes, and a loop over it ends when its task is cancelled. Cancelling loses
/// nothing: a new loop goes on where the last one stopped. It is for one reader at a time: if several tasks iterate,
/// each event goes to only one of them.
public struct EventSequence<Element: Sendable>: AsyncSequence, Sendable {
    /// The iterator of an `EventSequence`.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let queue: EventQueue<Element>

        /// The next event, or `nil` after the source has closed or the task is cancelled.
        public mutating func next() async -> Element? { await queue.next(maySpin: true) }

        /// The next event, without leaving the caller's actor if one is waiting.
        @specialized(where Element == PeerSession.Event)
        public mutating func next(isolation actor: isolated (any Actor)?) async -> Element? {
            var isOver: Bool = false
            if !Task.isCancelled, let element = queue.take(isOver: &isOver) { return element }
            // An actor, the main one above all, has other work to do meanwhile.
            return await queue.next(maySpin: actor == nil)
        }
    }

    fileprivate let queue: EventQueue<Element>

    /// Creates an iterator.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(queue: queue) }
}

/// The producer's side of an `EventSequence`. It belongs to its loop's lock; the producer bounds it.
final class EventQueue<Element: Sendable>: @unchecked Sendable {
    private let loop: EventLoop
    // These are touched for every message, and no access to them spans a call that could come back here.
    @exclusivity(unchecked) private var elements: Queue<Element> = Queue()
    @exclusivity(unchecked) private var waiters: [Waiter<Void>] = []
    @exclusivity(unchecked) private var isFinished: Bool = false
    /// Told, with the lock held, of each element that the app takes.
    @exclusivity(unchecked) var onTake: ((Element) -> Void)?
    private var onSecondReader: (() -> Void)?
    let replySpin: ReplySpin = ReplySpin()

    init(on loop: EventLoop) { self.loop = loop }

    var count: Int { elements.count }
    var sequence: EventSequence<Element> { EventSequence(queue: self) }

    func append(_ element: consuming Element) {
        loop.assertLocked()
        guard !isFinished else { return }
        elements.append(element)
        if replySpin.isWaiting {
            replySpin.noteArrival(at: SystemClock.now)
            loop.afterUnlock(replySpin.stop)
        }
        if !waiters.isEmpty { waiters.resumeAll() }
    }

    func removeAll(where shouldRemove: (Element) -> Bool) { elements.removeAll(where: shouldRemove) }

    /// Logs, once, if two tasks ever wait for the next event together.
    func warnOfSecondReader(of source: String, through driver: SessionDriver, advice: String = "") {
        onSecondReader = { [weak driver] in
            driver?.log(.warning, "two tasks read the events of \(source), so each misses some; use one loop\(advice)")
        }
    }

    /// Ends the sequence after the elements that are waiting.
    func finish() {
        isFinished = true
        waiters.resumeAll()
    }

    fileprivate nonisolated(nonsending) func next(maySpin: Bool) async -> Element? {
        var isOver: Bool = false
        while !isOver, !Task.isCancelled {
            if let element = take(isOver: &isOver) { return element }
            if maySpin, let deadline = spinDeadline() {
                replySpin.spin(until: deadline)
                if let element = take(isOver: &isOver) { return element }
            }
            try? await loop.wait { (waiter: Waiter<Void>) in
                guard elements.isEmpty, !isFinished else { return waiter.resume(returning: ()) }
                if waiters.contains(where: \.isWaiting) { onSecondReader.take()?() }
                waiters.enlist(waiter)
            }
        }
        return nil
    }

    private func spinDeadline() -> Instant? {
        loop.withLock {
            // The loop's thread has the answer to fetch.
            guard elements.isEmpty, !isFinished, !loop.isCurrentThread, !loop.isVirtual else { return nil }
            return replySpin.beginWait(at: SystemClock.now)
        }
    }

    // Apps call through generic code, whose metadata look-ups would cost more than the rest of a message.
    @specialized(where Element == PeerSession.Event)
    @inline(never)
    fileprivate func take(isOver: inout Bool) -> Element? {
        loop.withLock {
            isOver = isFinished
            guard let element = elements.popFirst() else { return nil }
            onTake?(element)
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
