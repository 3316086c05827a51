import Testing

@testable import MDNS

struct ScheduleTests {
    @Test(arguments: seeds(3)) func agreesWithASortedList(seed: UInt64) {
        var random = SeededGenerator(seed: seed)
        var schedule = Schedule<Int, Int>()
        var model: [(key: Int, due: Instant, step: Int)] = []
        for step in 0..<1500 {
            let (key, due) = (
                Int.random(in: 0..<100, using: &random), Instant(nanoseconds: .random(in: 0..<40, using: &random))
            )
            switch Int.random(in: 0..<4, using: &random) {
            case 0:
                #expect(schedule.remove(key) == model.first { $0.key == key }?.step)
                model.removeAll { $0.key == key }
            case 1:
                let expected = model.first.flatMap { $0.due <= due ? model.removeFirst().key : nil }
                #expect(schedule.pop(dueAt: due)?.key == expected)
            default:
                schedule.set(key, to: step, at: due)
                model.removeAll { $0.key == key }
                model.insert((key, due, step), at: model.firstIndex { $0.due > due } ?? model.count)
            }
            #expect(schedule.count == model.count && schedule.nextDeadline == model.first?.due)
        }
    }
}
