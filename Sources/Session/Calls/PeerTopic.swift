/// A named series of values that peers publish and subscribe to. They travel as JSON, or as they are if they are `Data`.
public struct PeerTopic<Value: Codable & Sendable>: Sendable {
    /// What a subscriber gets of the values that this side publishes.
    public enum Delivery: Hashable, Sendable {
        /// The current value, and then later ones. A slow link or reader sees fewer of them, never old ones.
        case latest
        /// Every value from the subscription on, once and in order, or else an error.
        case reliable
    }

    /// What all peers know the topic by: 1 to 255 bytes of UTF-8.
    public let name: String
    let delivery: Delivery

    /// Creates a topic.
    public init(_ name: String, delivery: Delivery) {
        self.name = name
        self.delivery = delivery
    }

    fileprivate func subscribe(in session: PeerSession) -> Subscriber {
        Subscriber(to: name, isLatest: delivery == .latest, in: session)
    }
}

/// A value of a topic, with where it came from.
public struct TopicUpdate<Value: Sendable>: Sendable {
    /// The value.
    public let value: Value
    /// The peer that published it, which may be the local one.
    public let sender: PeerID
    /// How many values since the last update could not be decoded, and were left out.
    public let skippedCount: Int
}

/// The updates of one topic, from every peer. The subscription begins when this is made, and ends with the loop over it.
///
/// The loop ends when the session closes or its task is cancelled. It throws a ``SessionError`` if values of a reliable
/// topic are lost.
public struct TopicUpdates<Value: Codable & Sendable>: AsyncSequence, Sendable {
    /// The iterator of a `TopicUpdates`.
    public struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let subscriber: Subscriber

        /// The next update, or `nil` at the end.
        public mutating func next() async throws(SessionError) -> TopicUpdate<Value>? {
            var skippedCount: Int = 0
            while let (sender, body) = try await subscriber.next() {
                do {
                    return TopicUpdate(value: try body.decoded(), sender: sender, skippedCount: skippedCount)
                } catch {
                    skippedCount += 1
                    subscriber.logSkip(from: sender, because: error)
                }
            }
            return nil
        }
    }

    private let session: PeerSession
    private let topic: PeerTopic<Value>
    /// The first loop takes it over, and any further one subscribes anew.
    private let unclaimed: Guarded<Subscriber?>

    init(of topic: PeerTopic<Value>, in session: PeerSession) {
        self.session = session
        self.topic = topic
        unclaimed = Guarded(topic.subscribe(in: session))
    }

    /// Creates an iterator.
    public func makeAsyncIterator() -> AsyncIterator {
        AsyncIterator(subscriber: unclaimed.withLock { $0.take() } ?? topic.subscribe(in: session))
    }
}
