import Session
import VicinityLibc

/// The first byte of a message.
enum Request: UInt8 {
    case count, echo, reportCount

    var message: [UInt8] { [UInt8](repeating: rawValue, count: 64) }
}

/// Accepts everyone, answers requests and takes files, until the process is stopped.
func serve(port: UInt16, savingIn folder: String) async throws -> KeyValuePairs<String, Double> {
    let localPeer: LocalPeer = try LocalPeer(displayName: "server")
    let session: PeerSession = PeerSession(localPeer)
    let advertiser: PeerAdvertiser = try PeerAdvertiser(localPeer, type: ServiceType("bench"), port: port)
    try advertiser.start()
    try await withThrowingTaskGroup(of: Void.self) { group in
        group.addTask {
            for await case .invitation(let invitation) in advertiser.events {
                try await invitation.accept(into: session)
            }
        }
        var count: Int = 0
        for await event in session.events {
            switch event {
            case .message(let message):
                switch message.bytes.first.flatMap(Request.init) {
                case .count, nil: count += 1
                case .echo: try await session.send(message.bytes, to: message.sender)
                case .reportCount:
                    try await session.send(Array(String(count).utf8), to: message.sender)
                    count = 0
                }
            case .file(let file): group.addTask { unlink(try await file.save(in: folder)) }
            default: break
            }
        }
        try await group.waitForAll()
    }
    return [:]
}
