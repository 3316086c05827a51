// Joins standard input and output to an encrypted byte stream, as nc would without the addresses.
//
//     swift run Pipe listen > copy.tar < /dev/null
//     tar c photos | swift run Pipe

import Foundation
import Session

let type: ServiceType = try ServiceType("snippet-pipe")

func acceptStream(in session: PeerSession) async throws -> PeerStream? {
    let advertiser: PeerAdvertiser = try PeerAdvertiser(session.localPeer, type: type)
    try advertiser.start()
    for await case .invitation(let invitation) in advertiser.events {
        await advertiser.close()
        try await invitation.accept(into: session)
    }
    for await event in session.events {
        if case .stream(let stream) = event { return stream }
        if case .state(_, .notConnected(let reason)) = event { throw reason }
    }
    return nil
}

func openStream(in session: PeerSession) async throws -> PeerStream? {
    let browser: PeerBrowser = PeerBrowser(session.localPeer, type: type)
    try browser.start()
    for await case .found(let nearby) in browser.events {
        await browser.close()
        return try await session.openStream(named: "pipe", to: session.invite(nearby))
    }
    return nil
}

/// Standard input and output block, so they are used off Swift's threads.
func blocking<Value: Sendable>(_ work: @escaping @Sendable () -> Value) async -> Value {
    await withCheckedContinuation { continuation in
        DispatchQueue(label: "pipe").async { continuation.resume(returning: work()) }
    }
}

func copyInput(to stream: PeerStream) async throws {
    while case let bytes = await blocking({ FileHandle.standardInput.availableData }), !bytes.isEmpty {
        try await stream.write(Array(bytes))
    }
    try await stream.finishAndFlush()
}

do {
    try await PeerSession.withSession(LocalPeer(displayName: "pipe snippet")) { session in
        let listens: Bool = CommandLine.arguments.dropFirst().first == "listen"
        guard let stream = try await listens ? acceptStream(in: session) : openStream(in: session) else { return }
        let sending: Task<Void, any Error> = Task { try await copyInput(to: stream) }
        for try await bytes in stream { await blocking { FileHandle.standardOutput.write(Data(bytes)) } }
        try await sending.value
    }
} catch {
    FileHandle.standardError.write(Data("Failed: \(String(describing: error).debugDescription)\n".utf8))
    exit(1)
}
