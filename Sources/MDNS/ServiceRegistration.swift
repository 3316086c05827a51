/// A published service. It stays published until ``close()``, a failure, or until its engine closes.
///
/// Reading the events is optional. Iterate from one task at a time.
public final class ServiceRegistration: AsyncSequence, @unchecked Sendable {
    /// A change in how the service is published.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Hashable, Sendable {
        /// The service is visible under this name, which has a number added if the one asked for was taken.
        ///
        /// Save the name and ask for it next time, so that people find the service where they left it.
        case published(name: String)
        /// Another host has since won the name, and the service is visible under this one.
        case renamed(name: String)
        /// The service is no longer published, because of a name conflict or a lasting denial. This is the last event.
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
    // The loop's lock guards these.
    private var publishedName: String?
    private var firstConflict: NameConflict?
    private var ending: MDNSError?
    private var waiters: [Waiter<String>] = []
    private var observer: (@Sendable (Event) -> Void)?

    init(driver: EngineDriver, claim: ClaimID) {
        self.driver = driver
        self.claim = claim
        mailbox = Mailbox(on: driver.loop)
    }

    /// The name that the service was last published under, or `nil` before that.
    public var name: String? { driver.loop.withLock { publishedName } }

    /// Who has the name that was asked for, if it has turned out to be taken on the network.
    public var conflict: NameConflict? { driver.loop.withLock { firstConflict } }

    /// Waits until the service is visible, which takes about a second once there is a network, and gives its name.
    @discardableResult
    public func waitUntilPublished() async throws -> String {
        try await driver.loop.wait { waiter in
            if let ending { throw ending }
            if let publishedName { return waiter.resume(returning: publishedName) }
            waiters.removeAll { !$0.isWaiting }
            waiters.append(waiter)
        }
    }

    /// Replaces the TXT record. Changes go out at most once a second and ten times a minute; the latest one wins.
    public func update(txt: TXTRecord) throws(MDNSError) {
        try ServiceDescription.check(txt)
        try driver.perform { () throws(MDNSError) in
            if let ending { throw ending }
            driver.core.update(claim, text: txt)
        }
    }

    /// Withdraws the service with a goodbye. Close the engine too before the program exits, so that it gets sent.
    public func close() { driver.unregister(claim) }

    /// Creates the iterator.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(mailbox: mailbox) }

    /// Hands every event, unread ones first, to `handler` instead of the sequence. It spares a task per service.
    package func observe(_ handler: @escaping @Sendable (Event) -> Void) {
        driver.loop.withLock {
            observer = handler
            while let event = mailbox.takeUnread() { post(event, slot: 0) }
        }
    }

    func receive(_ event: Event) {
        driver.loop.assertLocked()
        switch event {
        case .published(let name), .renamed(let name):
            post(event, slot: publishedName == nil ? 0 : 1)
            publishedName = name
            resumeWaiters(with: .success(name))
        case .failed(let error):
            post(event, slot: 2)
            finish(with: error)
        }
    }

    func note(_ conflict: NameConflict) {
        driver.loop.assertLocked()
        firstConflict = firstConflict ?? conflict
    }

    func finish(with error: MDNSError = MDNSError(.closed, "the service is no longer published")) {
        driver.loop.assertLocked()
        ending = error
        resumeWaiters(with: .failure(error))
        mailbox.finish(keepingUnread: true)
    }

    /// An unread event is replaced by a later one for the same slot.
    private func post(_ event: Event, slot: Int) {
        guard let observer else { return mailbox.post(event, key: slot) { _, new in new } }
        driver.loop.afterUnlock { observer(event) }
    }

    private func resumeWaiters(with result: Result<String, any Error>) {
        for waiter in waiters { waiter.resume(with: result) }
        waiters = []
    }
}
