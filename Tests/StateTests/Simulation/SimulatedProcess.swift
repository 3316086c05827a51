@testable import VicinityState

/// One run of the app on a device. Its model is a list of numbers, and its one action appends the number it is given.
final class SimulatedProcess {
    let device: Device
    let replica: Replica
    var isAlive: Bool = true
    /// It has left, and has no links until it resumes.
    var isSuspended: Bool = false
    /// Set while it waits to leave: whether it then ends for good.
    var leavesForGood: Bool?
    /// It takes no input before this, as if the system had paused it.
    var frozenUntil: Time = 0
    var nextTurn: Time?
    /// The number that each waiting call appends.
    var waitingCalls: [UInt64: Int64] = [:]

    init(on device: Device, seed: UInt64, canHost: Bool, limits: Limits) {
        self.device = device
        replica = Replica(device: device, version: seed % 3, seed: seed, rules: Tally(canHost: canHost), limits: limits)
    }

    var isActive: Bool { isAlive && !isSuspended }
    var isCurrent: Bool { if case .current = replica.condition { true } else { false } }
    var isHost: Bool { replica.condition == .current(host: device) }

    func call(appending number: Int64, until deadline: Time) {
        let action = Action(name: "append", body: Node.integer(number).wireBytes)
        if let call = replica.calls.add(action, until: deadline) { waitingCalls[call] = number }
    }
}

private struct Tally: Rules {
    let canHost: Bool
    let hasTimeLeft = true

    func referee(startingAt value: Node) -> (any Referee)? { canHost ? TallyReferee(count: value.numbers.count) : nil }
}

/// It refuses every seventh number.
private final class TallyReferee: Referee {
    private var count: Int

    init(count: Int) { self.count = count }

    func run(_ actions: [(action: Action, sender: Device)]) -> (outcomes: [Outcome], patch: Patch?) {
        var added: [Node] = []
        let outcomes: [Outcome] = actions.map { action, _ in
            guard case .integer(let number)? = try? Node(wireBytes: action.body), number % 7 != 0 else {
                return Outcome(.threw)
            }
            added.append(.integer(number))
            return Outcome(.done, Node.integer(Int64(count + added.count - 1)).wireBytes)
        }
        defer { count += added.count }
        return (outcomes, added.isEmpty ? nil : .splice(start: count, removedCount: 0, inserted: .list(added)))
    }
}

extension Node {
    var numbers: [Int64] {
        guard case .list(let elements) = self else { return [] }
        return elements.compactMap { if case .integer(let number) = $0 { number } else { nil } }
    }
}

struct Dice: RandomNumberGenerator {
    var state: UInt64

    mutating func next() -> UInt64 {
        state &+= 0x9e37_79b9_7f4a_7c15
        let mixed: UInt64 = (state ^ state >> 32) &* 0xd6e8_feb8_6659_fd93
        return (mixed ^ mixed >> 32) &* 0xd6e8_feb8_6659_fd93
    }

    mutating func roll(_ count: Int) -> Int { Int((next() >> 16) % UInt64(count)) }
    mutating func chance(_ percent: Int) -> Bool { roll(100) < percent }
    mutating func pick<Element>(_ elements: [Element]) -> Element? {
        elements.isEmpty ? nil : elements[roll(elements.count)]
    }
    mutating func milliseconds(upTo limit: Int) -> Time { Time(1 + roll(limit)) * Timing.millisecond }
}
