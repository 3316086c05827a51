extension PeerSession {
    /// How the members of a session are connected.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Topology: Hashable, Sendable {
        /// Members introduce each newcomer to the others, so that everyone is connected to everyone.
        case mesh
        /// No introductions: only invitations connect peers. It is enough that the host chooses this.
        case hostAndClients
    }

    /// The shape, limits and timing of a session.
    public struct Configuration: Sendable {
        /// How members are connected.
        public var topology: Topology = .mesh
        /// How many other peers can be connecting or connected. Further ones get the answer `full`.
        public var maximumPeers: Int = 64
        /// The largest message to send or receive, in bytes, up to 1 GiB. The smaller of two peers' limits holds.
        public var maximumMessageSize: Int = 16 << 20
        /// How many bytes of messages `enqueue` lets wait for one peer, 1 MiB at least.
        public var maximumQueuedBytes: Int = 16 << 20
        /// How many streams and files each side of a connection can have open.
        public var maximumChannels: Int = 64
        /// The time between heartbeats while anything is sent, 10 ms at least. Idle peers ask each other far less often.
        public var heartbeatInterval: Duration = .seconds(1)
        /// How long a peer may leave heartbeats unanswered, two intervals at least. Until then an outage, a broken
        /// connection or a new address loses nothing. The shorter of two peers' timeouts decides.
        public var heartbeatTimeout: Duration = .seconds(30)
        /// How long a peer that takes no messages may hold up a send to several peers before it is disconnected. An
        /// outage does not count.
        public var stallTimeout: Duration = .seconds(10)
        /// How long an incoming stream or file waits for the app to use it.
        public var offerTimeout: Duration = .seconds(60)
        /// How long a file that is being saved waits for more data before it fails with `timedOut`.
        public var transferTimeout: Duration = .seconds(60)
        /// This session's own wish about encryption, for a local peer whose sessions differ. `required` always holds. `none`
        /// holds if the policy is `optional`, and gives plaintext on the connections that this session dials.
        public var encryption: SecurityPolicy.Encryption = .optional
        /// If set, it has the last word on each connection into this session: invited, accepted or introduced. It runs
        /// after the security policy, while the peer is `connecting`, and its task is cancelled if the connection ends.
        public var approvePeer: (@Sendable (PeerCredentials) async -> Bool)?
        /// Whether the peer hears that a stream has arrived only once the app has read it to its end.
        package var confirmsStreamsWhenRead: Bool = false
        #if canImport(Darwin) && !os(macOS)
        var losesSocketsWhileSuspended: Bool = true
        #else
        var losesSocketsWhileSuspended: Bool = false
        #endif

        /// Creates the default configuration.
        public init() {}

        var connectionSettings: ConnectionSettings {
            let interval: TimeSpan = max(TimeSpan(heartbeatInterval), .milliseconds(10))
            return ConnectionSettings(
                maximumMessageSize: UInt32(clamping: min(maximumMessageSize, 1 << 30)),
                maximumQueuedBytes: max(maximumQueuedBytes, ProtocolLimits.sendQueueSize),
                maximumChannels: min(max(maximumChannels, 0), Int(UInt16.max)), heartbeatInterval: interval,
                heartbeatTimeout: max(TimeSpan(heartbeatTimeout), interval * 2), stallTimeout: TimeSpan(stallTimeout),
                answerTimeout: TimeSpan(offerTimeout), confirmsStreamsWhenRead: confirmsStreamsWhenRead)
        }
    }
}
