// A chat room that asks before it lets a newcomer in.
//
//     swift run Chat alice

import Foundation
import Session

func nextLine() async -> String? {
    // Reading blocks, so it gets a thread of its own.
    await withCheckedContinuation { continuation in
        Thread.detachNewThread { continuation.resume(returning: readLine()) }
    }
}

func show(_ line: String) {
    // Names and messages come from the network, and must not drive the terminal.
    let safe: String = String(line.unicodeScalars.filter { $0.properties.generalCategory != .control })
    FileHandle.standardOutput.write(Data((safe + "\n").utf8))
}

let me: LocalPeer = try LocalPeer(displayName: CommandLine.arguments.dropFirst().first ?? "anonymous")
let group: PeerGroup = try PeerGroup(
    me, type: ServiceType("snippet-chat"), configuration: .init(inviting: .everyone, accepting: .ask))
try group.start()

var invitations: [Invitation] = []
Task {
    for await case .invitation(let invitation) in group.events {
        invitations = invitations.filter(\.isPending) + [invitation]
        show("\(invitation.peer) wants to join. Type /accept or /decline.")
    }
}
Task {
    for await event in group.session.events {
        switch event {
        case .message(let message): show("\(message.sender.displayName): \(message.text ?? "")")
        case .state(let peer, .connected): show("\(peer) is here")
        case .state(_, .notConnected(let reason)): show(reason.message)
        default: break
        }
    }
}

while let line = await nextLine() {
    do {
        switch line {
        case "/accept": try await invitations.first(where: \.isPending)?.accept(into: group.session)
        case "/decline": invitations.first(where: \.isPending)?.decline()
        default: try await group.session.broadcast(line)
        }
    } catch {
        show("\(error)")
    }
}
await group.close()
