import Foundation
import Testing

/// `VICINITY_SEEDS=1000 swift test --filter StateTests` runs more, and `Tests/StateSimulation/run` is quicker at that.
@Test func simulatedGroupsKeepTheInvariantsAndReachBothTraps() {
    let quickCount: UInt64 = 20
    let count: UInt64 = ProcessInfo.processInfo.environment["VICINITY_SEEDS"].flatMap(UInt64.init) ?? quickCount
    var reached: Set<Milestone> = []
    for seed in 1...count {
        let simulation = Simulation(seed: seed)
        do { try simulation.run() } catch {
            Issue.record("seed \(seed): \(error)\n\(simulation.diary.suffix(40).joined(separator: "\n"))")
        }
        reached.formUnion(simulation.invariants.milestones)
    }
    if count >= quickCount { #expect(Set(Milestone.allCases).subtracting(reached) == []) }
}
