import Foundation
import Session

/// Connections of one session without a browser: a port that is not published, and the peers that may use it.
final class ManualConnections: Sendable {
    private struct State {
        var advertiser: PeerAdvertiser?
        var expected: Set<PeerID> = []
    }

    private let relay: SessionRelay
    private let state: Locked<State> = Locked(State())

    init(into relay: SessionRelay) { self.relay = relay }

    /// Gives the peer's connection data. Its key is its ticket.
    func expect(_ peer: PeerID) throws -> Data {
        let all = try listen(for: peer).endpoints
        let outer = all.filter { !$0.host.address.isLoopback }
        // On another machine, loopback would lead to some other program.
        let named =
            outer.isEmpty || Surroundings.current.namesOnlyLoopback ? all.filter(\.host.address.isLoopback) : outer
        return try JSONEncoder().encode(ConnectionData(of: relay.session.get().localPeer.id, at: named))
    }

    func connect(to peer: PeerID, with data: Data) {
        let endpoints = Result {
            let interfaces = Set(try listen(for: peer).endpoints.map(\.host.interfaceIndex)).subtracting([0])
            return try ConnectionData.endpoints(of: peer, in: data, interfaces: interfaces)
        }
        relay.invite(peer) { try await $0.invite(at: endpoints.get(), expecting: peer) }
    }

    func stopExpecting(_ peer: PeerID) { state.update { $0.expected.remove(peer) } }

    func close() {
        guard let advertiser = state.update({ exchange(&$0, with: State()) }).advertiser else { return }
        advertiser.stopNow()
        Task { await advertiser.close() }
    }

    private func listen(for peer: PeerID) throws -> PeerAdvertiser {
        try state.update { state in
            let advertiser = try state.advertiser ?? startAdvertiser()
            state.advertiser = advertiser
            state.expected.insert(peer)
            return advertiser
        }
    }

    private func startAdvertiser() throws -> PeerAdvertiser {
        let advertiser = PeerAdvertiser(unlisted: try relay.session.get().localPeer)
        try advertiser.start()
        Task.onNetworkThread { [self] in
            for await case .invitation(let invitation) in advertiser.events {
                if state.value.expected.contains(invitation.peer) {
                    relay.accept(invitation)
                } else {
                    invitation.decline()
                }
            }
        }
        return advertiser
    }
}
