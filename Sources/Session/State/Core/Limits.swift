/// What bounds a replica's memory. The simulation lowers some of it, to reach what happens beyond.
struct Limits: Sendable {
    static let modelSize: Int = 8 << 20
    static let actionSize: Int = 8 << 20
    static let replySize: Int = 64 << 10
    static let failureTextSize: Int = 512
    /// One process's calls that have no answer yet.
    static let waitingCalls: Int = 1024
    static let waitingCallBytes: Int = 16 << 20
    /// How far the number of a call that is sent may be ahead of the oldest that waits.
    static let callWindow: UInt64 = 128
    /// Requests that wait at the host.
    static let queuedRequests: Int = 8192
    static let queuedRequestBytes: Int = 64 << 20
    static let actionsPerEntry: Int = 128
    static let uncommittedBytes: Int = 8 << 20
    /// What the host sends a follower ahead of its receipts.
    static let unconfirmedBytes: Int = 1 << 20
    static let recordedReplyBytes: Int = 16 << 20
    static let rememberedTerms: Int = 128
    static let rememberedDevices: Int = 1024

    /// Committed entries that are kept for followers that lag. One that lags by more gets a snapshot.
    var keptEntryBytes: Int = 1 << 20
    var recordedCallers: Int = 256
}

enum Timing {
    static let millisecond: Time = 1_000_000
    /// A follower that has made no call hears of a commit no sooner than this after the last append.
    static let notice: Time = millisecond
    /// How long a host runs actions before it sends what it has.
    static let actionsPerTurn: Time = 100 * millisecond
    static let heartbeat: Time = 500 * millisecond
    /// A follower gives up a host that is silent for this long, and a host steps down without a quorum for this long.
    static let silence: Time = 2_000 * millisecond
    /// A member that is silent for this long stops counting.
    static let removal: Time = 15_000 * millisecond
    /// A change of host that is over within this time does not show as `stale`.
    static let grace: Time = 1_000 * millisecond
    /// Between the first bids of two members, and between one member's early bids.
    static let stagger: Time = 100 * millisecond
    /// For the votes of an election, and between later bids and fetches.
    static let retry: Time = 1_000 * millisecond
    static let leave: Time = 4_000 * millisecond
    /// How long `create` waits to hear whether a connected peer has a state.
    static let greeting: Time = 1_000 * millisecond
}
