import Testing

@testable import Session

/// A sender and a receiver with new identities, connected on loopback.
struct FilePair {
    let sender: PeerSession
    let receiver: PeerSession

    static func with(
        _ configuration: PeerSession.Configuration = PeerSession.Configuration(),
        _ body: (FilePair) async throws -> Void
    ) async throws {
        let network = MemoryDiscovery()
        try await PeerSession.withSession(network.peer("sender")) { sender in
            try await PeerSession.withSession(network.peer("receiver"), configuration: configuration) { receiver in
                let advertiser = try PeerAdvertiser(receiver.localPeer, type: ServiceType("test"))
                try advertiser.start()
                async let invited = sender.invite(at: [localEndpoint(advertiser.port ?? 0)], timeout: .seconds(240))
                for await case .invitation(let invitation) in advertiser.events {
                    try await invitation.accept(into: receiver)
                    await advertiser.close()
                }
                _ = try await invited
                try await body(FilePair(sender: sender, receiver: receiver))
            }
        }
    }

    func send(
        _ path: String, named name: String? = nil, progress: (@Sendable (TransferProgress) -> Void)? = nil
    ) -> Task<Void, any Error> {
        Task { try await sender.sendFile(at: path, named: name, to: receiver.localPeer.id, progress: progress) }
    }

    func nextOffer() async throws -> IncomingFile {
        for await case .file(let file) in receiver.events { return file }
        throw CancellationError()
    }

    /// Sends a file from start to end, and gives its path and the receiver's reports.
    @discardableResult
    func transfer(
        _ path: String, named name: String? = nil, to folder: String
    ) async throws -> (path: String, reports: [TransferProgress]) {
        let sending = send(path, named: name)
        let reports = Shared<[TransferProgress]>([])
        let saved = try await nextOffer().save(in: folder) { report in reports.update { $0.append(report) } }
        try await sending.value
        return (saved, reports.value)
    }

    /// Offers one file, for a test that plays the rest of the sender's part itself.
    func offerByHand(_ name: String, size: UInt64) async throws -> PeerStream {
        let summary = OfferSummary(
            name: name, itemCount: 1, totals: OfferTotals(fileCount: 1, size: size), skippedCount: 0,
            stamp: Array(0..<32), label: name, revision: .second)
        let stream = try sender.openChannel(.offer(summary), to: receiver.localPeer.id)
        try await stream.write([1, 0, UInt8(name.utf8.count + 2), 0, UInt8(name.utf8.count)] + name.utf8)
        return stream
    }

    func expectMessagesStillFlow(sourceLocation: SourceLocation = #_sourceLocation) async throws {
        try await sender.send([42], to: receiver.localPeer.id)
        for await case .message(let message) in receiver.events {
            return #expect(message.bytes == [42], sourceLocation: sourceLocation)
        }
        Issue.record("no message arrived", sourceLocation: sourceLocation)
    }
}

/// Bytes without a period that divides a chunk, made quickly even in a debug build.
func sampleBytes(_ count: Int, seed: UInt64 = 1) -> [UInt8] {
    var generator = SeededGenerator(seed: seed)
    var bytes = (0..<1_021).map { _ in UInt8(truncatingIfNeeded: generator.next()) }
    while bytes.count < count { bytes += bytes }
    return Array(bytes[..<count])
}
