/// Events in the order in which they happened.
///
/// Each running loop gets every event. A new loop starts with the events that no loop has had yet, or that a running one
/// has still to take. So nothing is lost before the first loop, or while no loop runs.
///
/// The sequence ends when its source closes, and a loop over it ends when its task is cancelled.
public struct EventSequence<Element: Sendable>: AsyncSequence, Sendable {
    /// The iterator of an `EventSequence`. It counts as a running loop for as long as it exists.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let readership: Readership<Element>

        /// The next event, or `nil` after the source has closed or the task is cancelled.
        public mutating func next() async -> Element? {
            await readership.queue.next(for: readership.reader)
        }

        /// The next event, without leaving the caller's actor if one is waiting.
        @_specialize(where Element == PeerSession.Event)
        public mutating func next(isolation actor: isolated (any Actor)?) async -> Element? {
            var isOver: Bool = false
            let (queue, reader) = (readership.queue, readership.reader)
            if !Task.isCancelled, let element = queue.take(for: reader, isOver: &isOver) { return element }
            return await queue.next(for: reader)
        }
    }

    let queue: EventQueue<Element>

    /// Creates an iterator.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(readership: Readership(to: queue)) }
}

/// Ties a reader's place in the queue to the life of its iterator.
private final class Readership<Element: Sendable> {
    let queue: EventQueue<Element>
    let reader: EventQueue<Element>.Reader

    init(to queue: EventQueue<Element>) {
        self.queue = queue
        reader = queue.addReader(in: .current)
    }

    deinit { queue.removeReader(reader) }
}

/// Tells whether two calls come from one task.
struct TaskMark: Equatable {
    private let hash: Int?

    static var current: TaskMark { TaskMark(hash: withUnsafeCurrentTask { $0?.hashValue }) }
}
