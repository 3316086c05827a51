/// The services of a browse as they come, change and go. It runs until ``close()`` or until its engine closes.
///
/// Events coalesce while nobody is reading, so a slow reader sees the present state and no backlog builds up.
/// Iterate from one task at a time. Cancelling that task ends its loop, and a later loop carries on from there.
public final class ServiceBrowser: AsyncSequence, @unchecked Sendable {
    /// A change in the list of services.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Event: Hashable, Sendable {
        /// A service has appeared and is resolved.
        case found(DiscoveredService)
        /// The host, port, addresses, interfaces or TXT record of a service have changed.
        case updated(DiscoveredService)
        /// A service has said goodbye or has gone silent. This is its last known state.
        case lost(DiscoveredService)
        /// A service has been named for over a second and does not resolve, or what is known of it has changed.
        ///
        /// Only a browser that was made with `includingUnresolved` gives this event and the next.
        case unresolved(UnresolvedService)
        /// Such a service has gone, or has resolved and is about to be `found`.
        case unresolvedEnded(UnresolvedService)
    }

    /// Reads the events.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let mailbox: Outcomes

        /// Waits for the next event. It gives `nil` once the browser is closed or the task is cancelled.
        public mutating func next() async -> Event? {
            while let outcome = await mailbox.next()?.outcome {
                if case .success(let event) = outcome { return event }
            }
            return nil
        }
    }

    fileprivate enum Subject: Hashable {
        case service(DiscoveredService.ID)
        case unresolved(DNSName)
        case denial
    }

    /// `isFirst` says that the reader knows nothing of the subject yet.
    fileprivate typealias Outcomes = Mailbox<Subject, (outcome: Result<Event, MDNSError>, isFirst: Bool)>

    private static let largestBatch: Int = 256

    private let driver: EngineDriver
    private let subscription: SubscriptionID
    private let mailbox: Outcomes
    private let includesUnresolved: Bool
    // The loop's lock guards these.
    private var isDenied: Bool = false
    private var unresolvedNames: Set<DNSName> = []

    init(driver: EngineDriver, subscription: SubscriptionID, includesUnresolved: Bool) {
        self.includesUnresolved = includesUnresolved
        self.driver = driver
        self.subscription = subscription
        mailbox = Mailbox(on: driver.loop)
    }

    /// The services that are there now, in the order in which they were found, whether or not events have been read.
    public var services: [DiscoveredService] {
        driver.loop.withLock { driver.core.discovery.services(of: subscription) }.sorted { $0.id.number < $1.id.number }
    }

    /// The services that are named but not resolved now, even those that were named only a moment ago.
    public var unresolvedServices: [UnresolvedService] {
        driver.loop.withLock { driver.core.discovery.unresolvedServices(of: subscription) }
    }

    /// Stops browsing and ends the sequence.
    public func close() { driver.unsubscribe(subscription) }

    /// Creates the iterator.
    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(mailbox: mailbox) }

    /// Waits for an event, and gives it with others that are unread, so that a burst can be printed in a few writes.
    package func nextEvents() async -> [Event]? {
        var iterator: AsyncIterator = makeAsyncIterator()
        guard let first = await iterator.next() else { return nil }
        return driver.loop.withLock {
            var events: [Event] = [first]
            while events.count < Self.largestBatch, let unread = mailbox.takeUnread() {
                if case .success(let event) = unread.outcome { events.append(event) }
            }
            return events
        }
    }

    /// Like the iterator's `next`, and also gives one failure for each time that the system denies the network.
    package func nextOutcome() async -> Result<Event, MDNSError>? { await mailbox.next()?.outcome }
}

extension ServiceBrowser: Subscriber {
    func receive(_ event: CoreEvent) {
        driver.loop.assertLocked()
        switch event {
        case .service(_, let event):
            receive(event)
        case .denial(let error):
            if let error, !isDenied { mailbox.post((.failure(error), false), key: .denial) { _, new in new } }
            isDenied = error != nil
        case .registration, .conflict, .host, .record, .addresses, .lookupFailed, .log:
            break
        }
    }

    func finish() { mailbox.finish(keepingUnread: false) }

    private func receive(_ event: Event) {
        switch event {
        case .found(let service): post(event, about: .service(service.id), isFirst: true)
        case .updated(let service), .lost(let service): post(event, about: .service(service.id), isFirst: false)
        case .unresolved(let service):
            guard includesUnresolved else { return }
            post(event, about: .unresolved(service.id), isFirst: unresolvedNames.insert(service.id).inserted)
        case .unresolvedEnded(let service):
            guard unresolvedNames.remove(service.id) != nil else { return }
            post(event, about: .unresolved(service.id), isFirst: false)
        }
    }

    private func post(_ event: Event, about subject: Subject, isFirst: Bool) {
        mailbox.post((.success(event), isFirst), key: subject) { unread, _ in
            (unread.isFirst ? event.asFirstNews : event).map { (.success($0), unread.isFirst) }
        }
    }
}

extension ServiceBrowser.Event {
    /// What the event says to a reader who has never heard of its service.
    var asFirstNews: Self? {
        switch self {
        case .found, .unresolved: self
        case .updated(let service): .found(service)
        case .lost, .unresolvedEnded: nil
        }
    }
}
