// Eight peers on a test network each broadcast once a second, for as many virtual seconds as the argument says.
import VicinityTesting

let (peerCount, seconds): (Int, Int) = (8, CommandLine.arguments.dropFirst().first.flatMap(Int.init) ?? 600)
let start: ContinuousClock.Instant = .now
let network = TestNetwork(seed: 1)
let groups: [PeerGroup] = try (1...peerCount).map { number in
    let group = try PeerGroup(
        network.peer("peer \(number)"), type: ServiceType("bench"),
        configuration: .init(inviting: .everyone, accepting: .everyone))
    try group.start()
    return group
}
let counts: [Guarded<Int>] = groups.map { group in
    let count = Guarded(0)
    Task.detached { for await case .message in group.session.events { count.withLock { $0 += 1 } } }
    return count
}
try await network.advance { groups.allSatisfy { $0.session.connectedPeers.count == peerCount - 1 } }
for group in groups {
    Task.detached { [clock = network.clock, seconds] in
        for second in 0..<seconds {
            try await group.broadcast("second \(second)")
            try await clock.sleep(for: .seconds(1))
        }
    }
}
await network.advance(by: .seconds(seconds))
let received: Int = counts.reduce(0) { sum, count in sum + count.withLock { $0 } }
precondition(received == peerCount * (peerCount - 1) * seconds, "\(received) messages arrived\n\(network.timeline)")
print("{\"seconds\": \((ContinuousClock.now - start) / .seconds(1)), \"messages\": \(received)}")
