import Session

struct Take: PeerCall {
    static let name = "take"
    typealias Reply = Int
    var count: Int
}

let group = try PeerGroup(
    LocalPeer(displayName: playerName), type: ServiceType("sticks"),
    configuration: .init(inviting: .everyone, accepting: .everyone))

var sticks = 21
group.handle(Take.self) { take, caller in
    guard (1...3).contains(take.count), take.count <= sticks else { throw CallFailure("you cannot take that many") }
    sticks -= take.count
    show("\(caller.peer.displayName) took \(take.count) of yours")
    return sticks
}
try group.start()
Task { await showWhoComesAndGoes(in: group) }

show("type 1, 2 or 3")
while let line = await nextLine() {
    for other in group.session.connectedPeers {
        do {
            let left = try await group.call(Take(count: Int(line) ?? 0), to: other)
            show("\(other.displayName) has \(left) left")
        } catch let error as CallError {
            show(error.failureText ?? error.description)
        }
    }
}
await group.close()
