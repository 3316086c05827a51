/// The answers to one question as they come and go. It runs until ``close()`` or until its engine closes.
///
/// Events coalesce while nobody is reading. Iterate from one task at a time.
public final class RecordQuery: AsyncSequence, Sendable {
    /// A record, and where it was heard.
    public struct Answer: Hashable, Sendable {
        /// The record.
        public let record: ResourceRecord
        /// The name of the interface. A record that is heard on two interfaces makes two answers.
        public let interface: String
    }

    /// A change in the set of answers.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Hashable, Sendable {
        /// A record has been heard.
        case added(Answer)
        /// A record has been withdrawn or has expired.
        case removed(Answer)
    }

    /// Reads the events.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let mailbox: Mailbox<Key, Event>

        /// Waits for the next event. It gives `nil` once the query is closed or the task is cancelled.
        public mutating func next() async -> Event? { await mailbox.next() }
    }

    fileprivate struct Key: Hashable {
        let data: RecordData
        let interface: String
    }

    private let driver: EngineDriver
    private let subscription: SubscriptionID
    private let mailbox: Mailbox<Key, Event>

    init(driver: EngineDriver, subscription: SubscriptionID) {
        self.driver = driver
        self.subscription = subscription
        mailbox = Mailbox(on: driver.loop)
    }

    /// Stops asking and ends the sequence.
    public func close() { driver.unsubscribe(subscription) }

    /// Creates the iterator.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(mailbox: mailbox) }
}

extension RecordQuery: Subscriber {
    func receive(_ event: CoreEvent) {
        guard case .record(_, let event) = event else { return }
        switch event {
        case .added(let answer), .removed(let answer):
            // The events of one record alternate, so two unread ones cancel out.
            mailbox.post(event, key: Key(data: answer.record.data, interface: answer.interface)) { _, _ in nil }
        }
    }

    func finish() { mailbox.finish(keepingUnread: false) }
}
