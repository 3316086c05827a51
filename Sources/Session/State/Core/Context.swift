/// What all parts of a replica share: who it is, its term, the time, its peers, and what it has to send.
final class Context {
    let limits: Limits
    let rules: any Rules
    let version: UInt64
    let peers: Peers = Peers()
    private(set) var me: Member
    var term: Term = .zero
    var now: Time = 0
    /// The number of the leave that this member asks for, or 0.
    var leave: UInt64 = 0
    var outbox: [(message: Message, device: Device)] = []
    private var randomState: UInt64
    private var lastJudged: (change: Position, canHost: Bool)?

    init(device: Device, version: UInt64, seed: UInt64, rules: any Rules, limits: Limits) {
        self.limits = limits
        self.rules = rules
        self.version = version
        randomState = seed
        me = Member(device: device, incarnation: 0)
        me = Member(device: device, incarnation: random())
    }

    func send(_ message: Message, to device: Device) { outbox.append((message, device)) }

    func isSendingSnapshot(to device: Device) -> Bool {
        outbox.contains { if case .snapshot = $0.message { $0.device == device } else { false } }
    }

    /// A member that gives its log up could no longer keep its promises, so it ends and another takes its place.
    func reincarnate() {
        peers.noteGone(me)
        me = Member(device: me.device, incarnation: random())
        term = .zero
    }

    func hasQuorum(in electorate: Electorate, among agrees: (Member) -> Bool) -> Bool {
        electorate.hasQuorum(among: agrees, gone: peers.isGone)
    }

    func canHost(_ state: Snapshot) -> Bool {
        if let lastJudged, lastJudged.change == state.history.lastChange { return lastJudged.canHost }
        let canHost: Bool = rules.referee(startingAt: state.value) != nil
        lastJudged = (state.history.lastChange, canHost)
        return canHost
    }

    /// SplitMix64.
    func random() -> UInt64 {
        randomState &+= 0x9e37_79b9_7f4a_7c15
        var mixed: UInt64 = (randomState ^ randomState >> 30) &* 0xbf58_476d_1ce4_e5b9
        mixed = (mixed ^ mixed >> 27) &* 0x94d0_49bb_1331_11eb
        return mixed ^ mixed >> 31
    }
}
