import Foundation
import Session

let playerName = CommandLine.arguments.dropFirst().first ?? "anonymous"

/// Prints a line without control characters, with which another player's name could take over the terminal.
func show(_ line: String) {
    let safe = String(line.unicodeScalars.filter { $0.properties.generalCategory != .control })
    FileHandle.standardOutput.write(Data((safe + "\n").utf8))
}

/// Reads a line on a thread of its own, so that the game goes on meanwhile.
func nextLine() async -> String? {
    await withCheckedContinuation { continuation in
        Thread.detachNewThread { continuation.resume(returning: readLine()) }
    }
}

func showWhoComesAndGoes(in group: PeerGroup) async {
    for await event in group.session.events {
        switch event {
        case .state(let peer, .connected): show("\(peer.displayName) is here")
        case .state(_, .notConnected(let reason)): show(reason.message)
        default: break
        }
    }
}
