import MDNS

enum AckLinkTiming {
    /// Between the greetings to one address.
    static let greetingInterval: TimeSpan = .seconds(2)
    static let handshakeTimeout: TimeSpan = .seconds(12)
    /// How long a server's next address waits for the one before it (RFC 8305 §5).
    static let addressStagger: TimeSpan = .milliseconds(250)
    /// An ack that takes longer is a miss.
    static let ackTimeout: TimeSpan = .seconds(2)
    /// How long a message waits for the ack of the one before it. The gap lets timing tell their acks apart, and
    /// keeps a burst from overflowing the server's socket.
    static let sendGap: TimeSpan = .milliseconds(5)
    /// How much later than twice the round trip an ack may come and still look prompt.
    static let ackJitter: TimeSpan = .milliseconds(20)
}
