/// The sizes and times of the session protocol. docs/reference/protocol.md and docs/reference/limits.md state them.
package enum ProtocolLimits {
    static let handshakeRecordSize: Int = 1024
    static let recordSize: Int = 65_535
    static let recordsPerKey: UInt64 = 65_536
    static let contextSize: Int = 60_000
    static let addressCount: Int = 16
    static let reasonTextSize: Int = 512
    static let datagramMessageSize: Int = 1200

    static let messageWindow: Int = 1 << 20
    /// What a message costs beyond its bytes, so that empty ones are bounded too.
    static let messageOverhead: Int = 64
    static let initialChannelWindow: Int = 1 << 16
    /// The window of a channel once the app uses it.
    static let channelWindow: Int = 2 << 20
    /// What a long, fast link can make of that, and what all of a peer's channels may grow by together.
    static let largestChannelWindow: Int = 8 << 20
    static let sharedWindowGrowth: Int = 12 << 20
    static let creditBatch: Int = 1 << 18
    /// Queued bytes, for the messages to one peer or for one channel, above which a sender waits.
    static let sendQueueSize: Int = 1 << 20
    /// Replies waiting for a peer that asks but does not read.
    static let controlQueueLength: Int = 8192
    /// The most that is encoded ahead of the socket.
    package static let outputBatchSize: Int = 1 << 18
    /// What a socket is given between two polls. The link's speed decides between them.
    static let smallestRationSize: Int = 2048
    static let largestRationSize: Int = 1 << 20
    static let longestRation: TimeSpan = .milliseconds(10)
    /// What one peer may leave unconfirmed before payload waits, and what arrives between two receipts.
    static let unconfirmedBytes: Int = 8 << 20
    static let receiptBatch: Int = 4 << 20
    /// Writes to a stream below this size are batched like messages, and joined when they arrive.
    static let smallWriteSize: Int = 4096
    static let unreadDatagramBytes: Int = 1 << 20

    /// Calls of one peer that run at once, and those of all peers together.
    static let callsPerPeer: Int = 64
    static let runningCalls: Int = 4096
    static let subscriptionsPerPeer: Int = 256
    static let unfinishedParcels: Int = 256
    /// What parcels, or running requests, above `smallParcelSize` may take together, unless one is alone.
    static let largeParcelBytes: Int = 32 << 20
    static let smallParcelSize: Int = 1 << 16

    static let pendingConnectionsPerPeer: Int = 8
    static let meshDials: Int = 8
    static let unreadEvents: Int = 4096
    /// While no loop runs, visits that have left nothing to read are forgotten each time that so many have ended.
    static let unreadVisits: Int = 256
    static let unreadBytesOfDepartedPeers: Int = 64 << 20
    /// Peers whose unconfirmed messages the next flush will report.
    static let unreportedLosses: Int = 256
    /// Of one peer's streams for layers: what is not written yet, and what a layer has not read.
    static let waitingLayerBytes: Int = 128 << 20
    static let layerPieceSize: Int = 16 << 10
    static let awayMembers: Int = 64
    static let rememberedSeries: Int = 1024
    /// Peers whose restart a session would notice, and members that a group would tell what they have missed.
    static let rememberedPeers: Int = 1024

    static let dialStagger: TimeSpan = .milliseconds(100)
    package static let dialTimeout: TimeSpan = .seconds(8)
    /// How often a dial that the system denies is repeated, as it is while Apple's permission alert is up.
    static let deniedDialRetry: TimeSpan = .milliseconds(250)
    static let writeRetry: TimeSpan = .seconds(1)
    static let handshakeTimeout: TimeSpan = .seconds(10)
    static let longestInvitation: TimeSpan = .seconds(3600)
    static let confirmTimeout: TimeSpan = .seconds(10)
    /// How long a goodbye waits for a peer that is owed nothing else.
    static let drainTimeout: TimeSpan = .seconds(5)
    static let longestLinger: TimeSpan = .seconds(120)
    /// How long a cancelled task waits for its goodbyes.
    static let hurriedGoodbye: TimeSpan = .milliseconds(500)
    static let introductionLifetime: TimeSpan = .seconds(10)
    static let secondDialDelay: TimeSpan = .seconds(2)
    static let meshDialPause: TimeSpan = .milliseconds(20)
    static let joinTimeout: TimeSpan = .seconds(30)
    /// How long an idle pair says nothing, at most.
    static let longestQuiet: TimeSpan = .seconds(10)
    /// How late a heartbeat may be before the conversation counts as interrupted.
    static let heartbeatSlack: TimeSpan = .milliseconds(500)
    static let resumptionDialInterval: TimeSpan = .milliseconds(250)
    static let resumptionGrace: TimeSpan = .seconds(2)
    /// Refusals are evidence of death only this soon after a connection has broken.
    static let deathWindow: TimeSpan = .seconds(3)
    /// How long an interrupted conversation keeps a new invitation from the same peer waiting.
    static let challengePatience: TimeSpan = .seconds(1)

    static func cost(ofMessageSize size: Int) -> Int { size + messageOverhead }

    /// It stops at what an `Int` of 32 bits holds, however much a peer grants.
    static func credit(_ held: Int, adding amount: UInt32) -> Int { Int(Int32(clamping: Int64(held) + Int64(amount))) }
}
