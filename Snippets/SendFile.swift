// Sends one file with progress. Run both commands again after an interruption, and the transfer resumes.
//
//     swift run SendFile receive inbox
//     swift run SendFile send photo.jpg

import Foundation
import Session

let type: ServiceType = try ServiceType("snippet-file")

@Sendable func report(_ progress: TransferProgress) {
    print("\(Int(progress.fractionCompleted * 100)) % of \(progress.totalBytes) bytes")
}

func send(_ path: String, in session: PeerSession) async throws {
    let browser: PeerBrowser = PeerBrowser(session.localPeer, type: type)
    try browser.start()
    for await case .found(let nearby) in browser.events {
        await browser.close()
        let peer: PeerID = try await session.invite(nearby)
        try await session.sendFile(at: path, to: peer, progress: report)
        return print("The receiver has verified the file.")
    }
}

func receive(into folder: String, in session: PeerSession) async throws {
    let advertiser: PeerAdvertiser = try PeerAdvertiser(session.localPeer, type: type)
    try advertiser.start()
    for await case .invitation(let invitation) in advertiser.events {
        await advertiser.close()
        try await invitation.accept(into: session)
    }
    for await event in session.events {
        switch event {
        case .file(let file): return print("Saved", try await file.save(in: folder, progress: report))
        case .state(_, .notConnected(let reason)): throw reason
        default: break
        }
    }
}

let arguments: [String] = Array(CommandLine.arguments.dropFirst())
do {
    try await PeerSession.withSession(LocalPeer(displayName: "file snippet")) { session in
        switch (arguments.first, arguments.count) {
        case ("send", 2): try await send(arguments[1], in: session)
        case ("receive", 2): try await receive(into: arguments[1], in: session)
        default: print("usage: SendFile send FILE | SendFile receive FOLDER")
        }
    }
} catch {
    print("Failed:", String(describing: error).debugDescription)
    exit(1)
}
