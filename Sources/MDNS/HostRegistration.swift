/// A published host name. It stays published until ``close()``, a failure, or until its engine closes.
///
/// Reading the events is optional, and only the latest waits. Iterate from one task at a time.
public final class HostRegistration: AsyncSequence, @unchecked Sendable {
    /// A change in how the name is published.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Hashable, Sendable {
        /// The engine answers for this name.
        case published(name: DNSName)
        /// Another machine has the name that we had or asked for. The engine answers for this one, and its services
        /// point at it.
        case renamed(name: DNSName, conflict: NameConflict)
        /// Another program on this machine, such as the system's responder, answers for the name. Services still point
        /// at it, and the engine takes it over, with `published`, if that program stops.
        case leftToSystem(name: DNSName)
        /// The name is no longer published, because of a conflict or a lasting denial. This is the last event.
        case failed(MDNSError)
    }

    /// Reads the events.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let mailbox: Mailbox<Int, Event>

        /// Waits for the next event. It gives `nil` once the registration has ended or the task is cancelled.
        public mutating func next() async -> Event? { await mailbox.next() }
    }

    private let driver: EngineDriver
    private let claim: ClaimID
    private let mailbox: Mailbox<Int, Event>
    /// The loop's lock guards it.
    private var observer: (@Sendable (Event) -> Void)?

    init(driver: EngineDriver, claim: ClaimID) {
        self.driver = driver
        self.claim = claim
        mailbox = Mailbox(on: driver.loop)
    }

    /// Withdraws the name with a goodbye, once no service of the engine points at it.
    public func close() { driver.release(self, claim: claim) }

    /// Creates the iterator.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(mailbox: mailbox) }

    /// Hands every event, an unread one first, to `handler` instead of the sequence. It spares a task per name.
    package func observe(_ handler: @escaping @Sendable (Event) -> Void) {
        driver.loop.withLock {
            observer = handler
            if let event = mailbox.takeUnread() { receive(event) }
        }
    }

    func receive(_ event: Event) {
        driver.loop.assertLocked()
        guard let observer else { return mailbox.post(event, key: 0) { _, new in new } }
        driver.loop.afterUnlock { observer(event) }
    }

    func finish() { mailbox.finish(keepingUnread: true) }
}
