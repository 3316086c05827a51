/// Who counts: the committed members, and during a change the proposed ones as well.
struct Electorate {
    let members: [Member]
    var proposed: [Member]?

    var newest: [Member] { proposed ?? members }

    func includes(_ member: Member) -> Bool { members.contains(member) || newest.contains(member) }
    func isOnly(_ member: Member) -> Bool { proposed == nil && members == [member] }

    /// A change needs a quorum of both memberships. Otherwise half of the old one could go on without having seen it.
    func hasQuorum(among agrees: (Member) -> Bool, gone isGone: (Member) -> Bool) -> Bool {
        func isQuorum(of members: [Member]) -> Bool {
            let count: Int = members.count(where: agrees)
            guard count * 2 == members.count else { return count * 2 > members.count }
            // Every other quorum shares a member with this half, but for the other half.
            return count > 0 && members.allSatisfy { agrees($0) || isGone($0) }
        }
        guard let proposed else { return isQuorum(of: members) }
        // A lone member has itself proposed the change, so nobody can be acting on the old membership.
        return isQuorum(of: proposed) && (members.count == 1 || isQuorum(of: members))
    }
}
