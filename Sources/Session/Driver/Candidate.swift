/// One connection of a session, from the dial or the app's acceptance on. It belongs to the loop's lock.
/// The plain fields that each message touches skip the runtime's exclusivity check.
final class Candidate: @unchecked Sendable {
    /// What an inviter wants.
    struct Request {
        /// The addresses that have not turned out to be wrong yet.
        var endpoints: [Endpoint]
        var expected: Fingerprint?
        var context: [UInt8] = []
        var deadline: Instant
        var dialDeadline: Instant
        var isMeshJoin: Bool = false
        /// What an earlier address answered with.
        var earlierFailure: SessionError?
    }

    let id: Roster.ConnectionID
    var request: Request?
    /// Set once the roster knows the connection.
    @exclusivity(unchecked) var peer: PeerID?
    var dialer: Dialer?
    @exclusivity(unchecked) var link: Link?
    var waiter: Waiter<PeerID>?
    /// The ping whose answer shows that this connection is alive, so that a newer one is a duplicate.
    var probeToken: UInt64?
    @exclusivity(unchecked) var unreadCost: Int = 0
    var unreadDatagramCost: Int = 0
    var unreadChannelCount: Int = 0
    @exclusivity(unchecked) var hasEnded: Bool = false

    init(id: Roster.ConnectionID) { self.id = id }
}
