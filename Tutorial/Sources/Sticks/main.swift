import Session

let identity = try PeerIdentity.loadOrCreate(at: "\(playerName).id", displayName: playerName)
let friends = try TrustStore.loadOrCreate(at: "\(playerName).trust")
let me = LocalPeer(identity: identity, security: SecurityPolicy(trusting: friends))
let game = try Game(me)

if let ticket = CommandLine.arguments.dropFirst(2).first {
    do {
        try await game.group.session.pair(using: PairingTicket(ticket), type: ServiceType("sticks"))
    } catch {
        show("not paired: \(error)")
    }
} else if friends.peers.isEmpty {
    show("ticket: \(try friends.issueTicket(for: me.id).text)")
}
await play(game)
