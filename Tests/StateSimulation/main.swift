// Runs the simulation of shared state for a range of seeds. `run` compiles it together with the protocol.

import Glibc

let numbers: [UInt64] = CommandLine.arguments.dropFirst().compactMap { UInt64($0) }
var reached: [Milestone: Int] = [:]
var answeredCount: Int = 0
for seed in numbers[0]...numbers[1] {
    let simulation = Simulation(seed: seed)
    do { try simulation.run() } catch {
        if numbers[0] == numbers[1] { print(simulation.diary.joined(separator: "\n")) }
        print("seed \(seed) breaks the invariant: \(error)")
        exit(3)
    }
    answeredCount += simulation.invariants.answeredCount
    for milestone in simulation.invariants.milestones { reached[milestone, default: 0] += 1 }
}
print("seeds \(numbers[0]) to \(numbers[1]) hold, with \(answeredCount) answered actions")
for milestone in Milestone.allCases { print("  \(milestone): \(reached[milestone, default: 0]) seeds") }
