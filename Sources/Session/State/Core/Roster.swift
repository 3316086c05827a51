/// The host's view of who is there, and of how the membership should change next.
final class Roster {
    private let context: Context
    private let start: Time
    private var lastHeard: [Member: Time] = [:]
    /// Since when some member has been asking to leave.
    private var leaveSeenAt: Time?

    init(context: Context) {
        self.context = context
        start = context.now
    }

    func noteHeard(_ member: Member) { lastHeard[member] = context.now }
    func keepOnly(where isKept: (Member) -> Bool) { lastHeard = lastHeard.filter { isKept($0.key) } }
    func isResponsive(_ member: Member) -> Bool { silence(of: member) < Timing.silence }

    func leave(of member: Member) -> UInt64 {
        member == context.me ? context.leave : context.peers.standing(of: member)?.leave ?? 0
    }

    /// Gives whether a leave has just come up. The others must then show that they are there.
    func noteLeaves(among members: [Member]) -> Bool {
        let isAnyLeaving: Bool = members.count > 1 && members.contains { leave(of: $0) != 0 }
        defer { leaveSeenAt = isAnyLeaving ? leaveSeenAt ?? context.now : nil }
        return isAnyLeaving && leaveSeenAt == nil
    }

    /// One member more or fewer, or `nil`. `newcomers` have caught up.
    func change(to members: [Member], newcomers: [Member]) -> [Member]? {
        func without(_ member: Member) -> [Member] { members.filter { $0 != member } }
        // A leave must not make a silent member indispensable, so that one goes first.
        let patience: Time = leaveSeenAt == nil ? Timing.removal : Timing.silence
        if let lost = members.first(where: { context.peers.isGone($0) || silence(of: $0) >= patience }) {
            return without(lost)
        }
        if let newcomer = newcomers.first(where: { leave(of: $0) == 0 && isResponsive($0) }) {
            return members + [newcomer]
        }
        guard let leaveSeenAt else { return nil }
        let leavers: [Member] = members.filter { leave(of: $0) != 0 }
        guard let leaver = leavers.first(where: { $0 != context.me }) ?? leavers.first else { return nil }
        let canGoOn: Bool = context.hasQuorum(in: Electorate(members: without(leaver))) {
            $0 == context.me || lastHeard[$0] ?? .min >= leaveSeenAt
        }
        return canGoOn ? without(leaver) : nil
    }

    private func silence(of member: Member) -> Time {
        member == context.me ? 0 : context.now - (lastHeard[member] ?? start)
    }
}
