/// The links to other devices, what each has said of itself, and which members are known to be gone.
final class Peers {
    final class Link {
        let device: Device
        let start: Time
        fileprivate(set) var standing: Standing?
        var hasGreeted: Bool = false
        /// What it was last told of this side, and when.
        var told: (standing: Standing, time: Time)?
        var isFetching: Bool = false
        var nextPulse: Time = 0

        fileprivate init(to device: Device, at start: Time) {
            self.device = device
            self.start = start
        }

        var member: Member? { standing.map { Member(device: device, incarnation: $0.incarnation) } }

        func rivals(_ log: Log) -> Bool { standing?.history?.rivals(log.history) ?? false }
    }

    private(set) var links: [Link] = []
    /// The member that each device was when it last spoke. It outlasts the link, to notice a restart.
    private var lastSeen: [Member] = []
    private var gone: [Member] = []

    subscript(device: Device) -> Link? { links.first { $0.device == device } }

    func standing(of member: Member) -> Standing? {
        self[member.device].flatMap { $0.member == member ? $0.standing : nil }
    }

    func isGone(_ member: Member) -> Bool { gone.contains(member) }

    func link(_ device: Device, at now: Time) { links.append(Link(to: device, at: now)) }
    func unlink(_ device: Device) { links.removeAll { $0.device == device } }

    /// Only a member that this side has itself seen give way is gone: any other could as well be the later one.
    func note(_ standing: Standing, on link: Link) {
        let earlier: Member? = link.member
        link.standing = standing
        guard let member = link.member, member != earlier else { return }
        if let place = lastSeen.firstIndex(where: { $0.device == link.device }) { noteGone(lastSeen.remove(at: place)) }
        lastSeen = (lastSeen + [member]).suffix(Limits.rememberedDevices)
        gone.removeAll { $0 == member }
    }

    func noteGone(_ member: Member) {
        if !isGone(member) { gone = (gone + [member]).suffix(Limits.rememberedDevices) }
    }
}
