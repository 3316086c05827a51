import Session

let group = try PeerGroup(
    LocalPeer(displayName: playerName), type: ServiceType("sticks"),
    configuration: .init(inviting: .everyone, accepting: .everyone))
try group.start()

show("looking for players")
await showWhoComesAndGoes(in: group)
