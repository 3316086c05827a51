/// The part of a session's configuration for one peer. The defaults hold until a connection belongs to a session.
struct ConnectionSettings {
    var maximumMessageSize: UInt32 = 16 << 20
    var maximumQueuedBytes: Int = 16 << 20
    var maximumChannels: Int = 64
    var heartbeatInterval: TimeSpan = .seconds(1)
    var heartbeatTimeout: TimeSpan = .seconds(10)
    var stallTimeout: TimeSpan = .seconds(10)
    var answerTimeout: TimeSpan = .seconds(60)
    var confirmsStreamsWhenRead: Bool = false
    /// Whether unconfirmed messages outlive a conversation, as a group's do.
    var keepsMessages: Bool = false
}
