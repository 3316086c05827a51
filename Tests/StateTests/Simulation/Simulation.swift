@testable import VicinityState

/// One seeded run: 2 to 8 members make calls through random faults, and then the network heals.
final class Simulation {
    /// What may go wrong beyond the faults that the promise covers.
    enum Mischief: CaseIterable {
        case none
        /// One member takes a living one for dead. Nobody dies after that.
        case oneMistake
        /// Two halves take each other for dead, as behind a firewall that rejects.
        case mutualMistake
        /// Apps create second states and force continuations.
        case apps
    }

    private static let second: Time = 1000 * Timing.millisecond
    private static let tick: Time = 50 * Timing.millisecond

    let invariants: Invariants = Invariants()
    private(set) var diary: [String] = []
    private let mesh: SimulatedMesh
    private let mischief: Mischief
    private let mostDevices: Int
    private let hasOldReleases: Bool
    private var dice: Dice
    private var limits: Limits = Limits()
    /// The latest of each device.
    private var processes: [SimulatedProcess] = []
    private var lastNumber: Int64 = 0
    private var mayKill: Bool = true
    private var nextTick: Time = 0

    init(seed: UInt64) {
        dice = Dice(state: seed &* 0x2545_f491_4f6c_dd1d)
        mesh = SimulatedMesh(seed: dice.next())
        mischief = [.none, .none, .none, .none, .oneMistake, .mutualMistake, .apps][dice.roll(7)]
        mostDevices = [2, 3, 3, 3, 4, 4, 5, 6, 7, 8][dice.roll(10)]
        hasOldReleases = dice.chance(15)
        if dice.chance(40) { limits.keptEntryBytes = 2000 }
        if dice.chance(35) { limits.recordedCallers = 2 }
    }

    func run() throws {
        for _ in 0..<max(2, mostDevices - dice.roll(3)) { launch(on: Device(processes.count)) }
        create(on: processes[0])
        try pass(dice.milliseconds(upTo: 3000), callRate: 20)
        for _ in 0..<25 {
            if mischief != .none, dice.chance(15) { makeMischief() } else { try disturb() }
            try pass(
                dice.milliseconds(upTo: [20, 300, 1500, 4000, 4000, 20000][dice.roll(dice.chance(90) ? 5 : 6)]),
                callRate: 25)
        }
        try recover()
    }

    // MARK: Faults

    private var active: [SimulatedProcess] { processes.filter(\.isActive) }

    /// The host is the most interesting victim.
    private func pickVictim() -> SimulatedProcess? {
        dice.chance(40) ? active.first(where: \.isHost) : dice.pick(active)
    }

    private func disturb() throws {
        switch dice.roll(20) {
        case 0...2: if let victim = pickVictim() { cut(victim) }
        case 3: partition(Set(processes.map(\.device).filter { _ in dice.chance(50) }))
        case 4:
            guard let first = pickVictim(), let second = dice.pick(active) else { return }
            note("block \(first.device)-\(second.device)")
            mesh.blockedPairs.append([first.device, second.device])
        case 5...8: heal()
        case 9: if let victim = pickVictim() { kill(victim) }
        case 10:
            guard let victim = pickVictim(), mayKill else { return }
            kill(victim)
            launch(on: victim.device)
        case 11, 12: bringBack()
        case 13, 14: if let victim = pickVictim() { leave(victim, forGood: mayKill && dice.chance(40)) }
        case 15:
            note("break a link")
            mesh.breakSomeLink()
        case 16:
            guard let victim = pickVictim() else { return }
            note("freeze \(victim.device)")
            victim.frozenUntil = mesh.now + dice.milliseconds(upTo: 5000)
        case 17: try strikeDuringElection()
        default: try strikeDuringJoin()
        }
    }

    /// Chance alone would seldom hit the few milliseconds in which the membership changes.
    private func strikeDuringJoin() throws {
        guard let host = active.first(where: \.isHost) else { return heal() }
        let others: [SimulatedProcess] = active.filter { $0 !== host }
        let before: [Member]? = host.replica.log?.committed.members
        bringBack()
        let waitsForCommit: Bool = dice.chance(50)
        try pass(Self.second * 2, callRate: 25) {
            (waitsForCommit ? host.replica.log?.committed.members : host.replica.log?.electorate.newest) != before
        }
        guard let laggard = dice.pick(others) else { return }
        cut(laggard)
        try pass(dice.milliseconds(upTo: 800), callRate: 100)
        if dice.chance(70) { killBehindHeal(host) }
    }

    private func strikeDuringElection() throws {
        guard let old = active.first(where: \.isHost) else { return heal() }
        cut(old)
        let term: Term? = old.replica.log?.last.term
        func successor() -> SimulatedProcess? { active.first { $0.replica.log?.last.term ?? .zero > term ?? .zero } }
        try pass(Self.second * 4, callRate: 25) { successor() != nil }
        try pass(dice.milliseconds(upTo: 20) - Timing.millisecond, callRate: 0)
        heal()
        if let new = successor() { cut(new) }
    }

    /// The laggard sees the death, but may get none of what the victim had sent it.
    private func killBehindHeal(_ victim: SimulatedProcess) {
        let newcomer: SimulatedProcess? = dice.chance(50) ? processes.last : nil
        heal()
        kill(victim)
        if let newcomer { cut(newcomer) }
    }

    private func makeMischief() {
        switch mischief {
        case .none: break
        case .oneMistake:
            guard mayKill, processes.allSatisfy(\.isAlive), let judge = dice.pick(active),
                let victim = dice.pick(active.filter { $0 !== judge })
            else { return }
            note("\(judge.device) takes \(victim.device) for dead")
            mayKill = false
            mesh.mistakeForDead(victim, by: judge)
            mesh.blockedPairs.append([judge.device, victim.device])
        case .mutualMistake:
            let half: [SimulatedProcess] = Array(active.shuffled(using: &dice).prefix(active.count / 2))
            (invariants.mayHaveForked, invariants.milestoneOfLoss) = (true, .toldOfMistakenFork)
            for first in half {
                for second in active where !half.contains(where: { $0 === second }) {
                    mesh.mistakeForDead(first, by: second)
                    mesh.mistakeForDead(second, by: first)
                }
            }
            partition(Set(half.map(\.device)))
        case .apps:
            invariants.mayHaveForked = true
            guard dice.chance(30), let victim = dice.pick(processes) else {
                return force(dice.pick(active.filter { !$0.isCurrent }))
            }
            kill(victim)
            cut(victim)
            create(on: launch(on: victim.device))
        }
    }

    private func cut(_ victim: SimulatedProcess) {
        note("cut \(victim.device)")
        mesh.sides[victim.device] = 2 + Int(victim.device)
    }

    private func partition(_ side: Set<Device>) {
        note("partition \(side.sorted())")
        mesh.sides = Dictionary(uniqueKeysWithValues: side.map { ($0, 1) })
    }

    private func heal() {
        note("heal")
        (mesh.sides, mesh.blockedPairs) = ([:], [])
    }

    private func kill(_ victim: SimulatedProcess) {
        guard mayKill, victim.isAlive else { return }
        note("kill \(victim.device)")
        victim.isAlive = false
        mesh.endLinks(of: victim, isKilled: true)
    }

    private func leave(_ process: SimulatedProcess, forGood: Bool) {
        note("\(process.device) begins to \(forGood ? "close" : "suspend")")
        process.leavesForGood = forGood
        mesh.input(to: process) { $0.leave() }
    }

    private func bringBack() {
        if let process = dice.pick(processes.filter { $0.isAlive && ($0.isSuspended || $0.leavesForGood == false) }) {
            resume(process)
        } else if processes.count < mostDevices {
            launch(on: Device(processes.count))
        } else if let dead = dice.pick(processes.filter { !$0.isAlive }) {
            launch(on: dead.device)
        }
    }

    private func resume(_ process: SimulatedProcess) {
        note("resume \(process.device)")
        (process.isSuspended, process.leavesForGood) = (false, nil)
        mesh.input(to: process) { $0.resume() }
    }

    // MARK: The apps

    @discardableResult
    private func launch(on device: Device) -> SimulatedProcess {
        note("start \(device)")
        let process = SimulatedProcess(
            on: device, seed: dice.next(), canHost: !hasOldReleases || device % 2 == 0, limits: limits)
        processes = processes.filter { $0.device != device } + [process]
        invariants.noteNewProcess(process)
        return process
    }

    private func create(on process: SimulatedProcess) {
        note("create on \(process.device)")
        lastNumber += 1
        mesh.input(to: process) { $0.create(.list([.integer(-lastNumber)])) }
    }

    private func force(_ process: SimulatedProcess?) {
        guard let process else { return }
        note("force \(process.device)")
        invariants.mayHaveForked = true
        mesh.input(to: process) { $0.continueAlone() }
    }

    private func call(from process: SimulatedProcess, timeout: Time) {
        lastNumber += 1
        mesh.input(to: process) { _ in process.call(appending: lastNumber, until: mesh.now + timeout) }
    }

    // MARK: The end

    /// Once all are in reach, the group goes on if the rules allow it, and else after one forced continuation.
    private func recover() throws {
        heal()
        for process in processes where process.isAlive { resume(process) }
        if !active.contains(where: { !hasOldReleases || $0.device % 2 == 0 }) { launch(on: 0) }
        try pass(Self.second * 6, callRate: 0)
        guard active.contains(where: { $0.replica.log != nil }) else { return }
        try pass(Self.second * 30, callRate: 0, until: isAgreed)
        if !isAgreed() {
            try require(invariants.mayHaveForked || !isQuorumLeft, "the group goes on while a quorum is in reach")
            invariants.milestones.insert(.tooFewWereLeft)
            force(dice.pick(active))
            try pass(Self.second * 30, callRate: 0, until: isAgreed)
        }
        try require(isAgreed(), "all members end up current, with one host and one value")
        try pass(Self.second * 30, callRate: 0) { active.allSatisfy(\.waitingCalls.isEmpty) }
        let before: Int = invariants.answeredCount
        for process in active {
            if (lastNumber + 1) % 7 == 0 { lastNumber += 1 }
            call(from: process, timeout: Self.second * 10)
            try pass(Self.second * 10, callRate: 0) { process.waitingCalls.isEmpty }
        }
        try require(invariants.answeredCount == before + active.count, "every member's last call is answered")
    }

    private func isAgreed() -> Bool {
        guard let host = active.first(where: \.isHost), let log = host.replica.log else { return false }
        return Set(log.committed.members) == Set(active.map(\.replica.me))
            && active.allSatisfy {
                $0.replica.condition == host.replica.condition && $0.replica.log?.committed == log.committed
            }
    }

    /// The page's rule, written without the code under test, for the member with the newest log.
    private var isQuorumLeft: Bool {
        let logs: [(replica: Replica, log: Log)] = active.compactMap { each in
            each.replica.log.map { (each.replica, $0) }
        }
        let (alive, newest) = (active.map(\.replica.me), logs.map(\.log.last).max())
        return logs.contains { replica, log in
            log.last == newest && log.electorate.includes(replica.me)
                && [log.committed.members, log.electorate.newest].allSatisfy { members in
                    let missing: [Member] = members.filter { !alive.contains($0) }
                    return missing.count * 2 < members.count
                        || missing.count * 2 == members.count && missing.allSatisfy(replica.knowsIsGone)
                }
        }
    }

    // MARK: Time

    /// `callRate` is the chance of a call in each tick, in percent.
    private func pass(_ span: Time, callRate: Int, until isDone: () -> Bool = { false }) throws {
        let end: Time = mesh.now + span
        for _ in 0..<1_000_000 {
            var next: Time = min(nextTick, mesh.nextArrival ?? .max)
            for process in processes where process.isAlive {
                if let turn = process.nextTurn { next = min(next, max(turn, process.frozenUntil)) }
            }
            mesh.now = max(mesh.now, min(next, end))
            if next > end || isDone() { return }
            if mesh.now >= nextTick { tick(callRate: callRate) }
            mesh.deliver()
            for process in processes where process.isAlive && process.frozenUntil <= mesh.now {
                if let turn = process.nextTurn, turn <= mesh.now { try takeTurn(process) }
            }
        }
        throw Violation(description: "time moves on")
    }

    private func tick(callRate: Int) {
        nextTick = mesh.now + Self.tick
        mesh.tend(among: processes)
        for process in active { invariants.lookForTraps(in: process) }
        guard dice.chance(callRate), let caller = dice.pick(active) else { return }
        for _ in 0...(dice.chance(10) ? 3 : 0) { call(from: caller, timeout: dice.milliseconds(upTo: 12_000)) }
    }

    private func takeTurn(_ process: SimulatedProcess) throws {
        let (replica, before) = (process.replica, process.replica.condition)
        replica.now = mesh.now
        replica.settle()
        process.nextTurn = replica.nextDeadline
        if replica.condition != before { note("  \(process.device) is \(replica.condition)") }
        for (message, device) in replica.takeMessages() { try mesh.send(message, from: process, to: device) }
        try invariants.check(process, among: processes)
        guard let isForGood = process.leavesForGood, !replica.isWaitingToLeave else { return }
        note("  \(process.device) has left")
        if replica.log?.electorate.includes(replica.me) == false { invariants.milestones.insert(.leftInGoodOrder) }
        (process.isSuspended, process.leavesForGood) = (true, nil)
        mesh.endLinks(of: process, isKilled: false)
        process.isAlive = !isForGood || !mayKill
    }

    private func note(_ text: String) { diary.append("\(mesh.now / Timing.millisecond) ms: \(text)") }
}
