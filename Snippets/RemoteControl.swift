// Both ends of a remote control. Run it with `serve` on one machine, and with a volume from 0 to 10 on another:
//
//     swift run RemoteControl serve
//     swift run RemoteControl 7
//
// Anyone on the network can use this speaker. PairedDaemon.swift shows how to let only paired devices in.

import Session

struct SetVolume: PeerCall {
    static let name: String = "set-volume"
    var level: Int
}

let volume: PeerTopic<Int> = PeerTopic("volume", delivery: .latest)
let type: ServiceType = try ServiceType("speaker")

@MainActor func serve() async throws {
    let group = try PeerGroup(
        LocalPeer(displayName: "speaker"), type: type, configuration: .init(inviting: .nobody, accepting: .everyone))
    group.handle(SetVolume.self) { call, _ in
        guard (0...10).contains(call.level) else { throw CallFailure("the volume goes from 0 to 10") }
        try group.publish(call.level, on: volume)
    }
    try group.publish(5, on: volume)
    try group.start()
    for try await update in group.subscribe(to: volume) { print("The volume is \(update.value).") }
}

@MainActor func setVolume(to level: Int) async throws {
    let group = try PeerGroup(
        LocalPeer(displayName: "remote"), type: type, configuration: .init(inviting: .everyone, accepting: .nobody))
    group.stopAdvertising()
    try group.start()
    // A speaker's current volume is the first that a remote hears of it.
    for try await update in group.subscribe(to: volume) {
        do {
            try await group.call(SetVolume(level: level), to: update.sender, timeout: .seconds(2))
            print("The volume was \(update.value), and is now \(level).")
        } catch let error as CallError {
            print(error.outcome == .unknown ? "Perhaps set:" : "Not set:", error.description.debugDescription)
        }
        break
    }
    await group.close()
}

let word: String = CommandLine.arguments.dropFirst().first ?? ""
if word == "serve" {
    try await serve()
} else if let level = Int(word) {
    try await setVolume(to: level)
} else {
    print("usage: RemoteControl serve | RemoteControl VOLUME")
}
