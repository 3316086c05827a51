extension PeerGroup {
    /// Which nearby peers a group invites by itself.
    public struct InvitePolicy: Sendable {
        let wants: @Sendable (NearbyPeer) -> Bool

        /// Every peer that advertises the service type.
        public static let everyone: InvitePolicy = InvitePolicy { _ in true }
        /// None: the app invites, for instance from a picker. Lost members are still reconnected.
        public static let nobody: InvitePolicy = InvitePolicy { _ in false }

        /// The peers that pass a filter. It runs again whenever a peer's discovery info changes.
        public static func matching(_ filter: @escaping @Sendable (NearbyPeer) -> Bool) -> InvitePolicy {
            InvitePolicy(wants: filter)
        }
    }

    /// How a group judges a stranger, whichever side has dialled.
    ///
    /// It is not asked about a member that comes back, a peer that the app invites, or a newcomer that a member has accepted.
    public struct AcceptPolicy: Sendable {
        let kind: GroupRules.Accepting
        var decide: (@Sendable (Invitation) async -> Bool)?

        /// Accept every peer that passes the security policy, unless the app has removed it.
        public static let everyone: AcceptPolicy = AcceptPolicy(kind: .everyone)
        /// Decline every stranger that invites, and connect to those that the group dials: for a client.
        public static let nobody: AcceptPolicy = AcceptPolicy(kind: .nobody)
        /// Hand each invitation to the app, in ``PeerGroup/events`` and in ``PeerGroup/nearby``.
        public static let ask: AcceptPolicy = AcceptPolicy(kind: .ask)

        /// Accept if the closure says so, and decline if not. Its task is cancelled if the invitation ends first.
        public static func deciding(_ decide: @escaping @Sendable (Invitation) async -> Bool) -> AcceptPolicy {
            AcceptPolicy(kind: .deciding, decide: decide)
        }
    }

    /// The settings of a group.
    public struct Configuration: Sendable {
        /// Which nearby peers the group invites by itself.
        public var inviting: InvitePolicy
        /// How the group judges strangers.
        public var accepting: AcceptPolicy
        /// What anyone on the network may read before inviting. Keys that start with `_` are reserved.
        public var discoveryInfo: TXTRecord = TXTRecord()
        /// The bytes sent with each of the group's invitations.
        public var context: [UInt8] = []
        /// If set, it makes the context of each invitation that the group sends, in place of ``context``. Its task is
        /// cancelled if it takes longer than `invitationTimeout`, or the invitation is no longer wanted.
        public var makeContext: (@Sendable (_ peer: PeerID, _ discoveryInfo: TXTRecord) async -> any PeerPayload)?
        /// The TCP port to listen on, or 0 for any.
        public var port: UInt16 = 0
        /// How long each of the group's invitations waits for its answer.
        public var invitationTimeout: Duration = .seconds(30)
        /// How long a lost member is redialled at its last known addresses. After that it has to be discovered again.
        public var reconnectionPeriod: Duration = .seconds(3_600)
        /// How long messages wait for a member that is away.
        public var holdingPeriod: Duration = .seconds(120)
        /// How many bytes of messages may wait for each member that is away. Each counts 64 more than its size.
        public var maximumHeldBytes: Int = 4 << 20
        /// The settings of the group's session.
        public var session: PeerSession.Configuration = PeerSession.Configuration()

        /// Creates a configuration. The policies have no defaults, since they decide who gets in.
        public init(inviting: InvitePolicy, accepting: AcceptPolicy) {
            self.inviting = inviting
            self.accepting = accepting
        }

        var rules: GroupRules {
            GroupRules(
                accepting: accepting.kind, context: makeContext == nil ? context : nil,
                invitationTimeout: TimeSpan(invitationTimeout), reconnectionPeriod: TimeSpan(reconnectionPeriod),
                holding: Backlogs.Limits(period: TimeSpan(holdingPeriod), bytes: max(maximumHeldBytes, 0)))
        }
    }
}
