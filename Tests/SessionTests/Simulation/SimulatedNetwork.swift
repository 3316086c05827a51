import Foundation
import Testing

@testable import Session
@testable import VicinityTesting

/// `VICINITY_SEEDS=1000 swift test --filter Simulat` runs more than the few that keep a plain run quick.
func seeds(_ count: UInt64) -> ClosedRange<UInt64> {
    1...(ProcessInfo.processInfo.environment["VICINITY_SEEDS"].flatMap(UInt64.init) ?? count)
}

/// The links and the clock of a test network, with bare cores on them in place of local peers.
final class SimulatedNetwork: SimulatedLinks {
    private(set) var peers: [SimulatedPeer] = []

    func add(
        _ name: String, policy: SecurityPolicy = SecurityPolicy(), identity: PeerIdentity? = nil,
        group: GroupRules? = nil, configure: (inout PeerSession.Configuration) -> Void = { _ in }
    ) throws -> SimulatedPeer {
        var configuration = PeerSession.Configuration()
        configure(&configuration)
        let peer = try SimulatedPeer(
            identity ?? PeerIdentity(privateKey: randomBytes(32), displayName: name), policy: policy,
            configuration: configuration, group: group,
            on: addMachine())
        peers.append(peer)
        return peer
    }

    /// The connections that either of the two still has a socket for.
    func openWires(_ one: SimulatedPeer, _ other: SimulatedPeer) -> [Wire] {
        wires.filter { $0.isOpen && $0.joins(one.machine, other.machine) }
    }

    func randomBytes(_ count: Int) -> [UInt8] { generator.bytes(count) }
    func randomDelay() -> TimeSpan { randomDelay(quality) }

    func run(for span: TimeSpan) { run(for: span) { false } }

    /// Gives whether the condition came true in time.
    @discardableResult
    func run(for span: TimeSpan = .seconds(60), until condition: () -> Bool) -> Bool {
        let end = now + span
        for _ in 0..<5_000_000 {
            if condition() { return true }
            guard agenda.runNext(by: end) else { return false }
        }
        Issue.record("the simulation never fell quiet")
        return false
    }
}

typealias Wire = VicinityTesting.Wire
typealias SimulatedMachine = VicinityTesting.SimulatedMachine

extension SimulatedMachine {
    var network: SimulatedNetwork { links as! SimulatedNetwork }
}
