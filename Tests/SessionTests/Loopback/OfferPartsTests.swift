import Foundation
import Testing

@testable import Session

/// The parts of one sender, as another meets them.
@Suite(.timeLimit(.minutes(5)))
struct OfferPartsTests {
    let scratch: ScratchFolder
    /// The stored sample holds the first 70,000 of them, as `album/begun.bin`.
    let sample = (0..<100_000).map { UInt8($0 % 251) }
    var inbox: String { scratch["inbox"] }

    init() throws {
        scratch = try ScratchFolder()
        try FileManager.default.createDirectory(atPath: inbox, withIntermediateDirectories: true)
        try FileManager.default.copyItem(atPath: storedSample("offer-v2"), toPath: scratch["inbox/.vicinity-partial"])
    }

    func resumedBytes(of content: [UInt8]) async throws -> UInt64 {
        try scratch.write(content, to: "album/begun.bin")
        var resumed: UInt64 = 0
        try await FilePair.with { pair in
            let saved = try await pair.transfer(all: [scratch["album"]], to: inbox).saved.items[0]
            #expect(try contents(ofFile: saved.path + "/begun.bin") == content)
            resumed = saved.resumedBytes
        }
        return resumed
    }

    /// Lists `album/begun.bin` with the digest of `head`, and hands over the channel before the answer.
    func list(
        in revision: OfferRevision, head: [UInt8], then body: (inout TransferChannel) async throws -> Void
    ) async throws {
        try await FilePair.with { [inbox] pair in
            let summary = OfferSummary(
                name: "album", itemCount: 1, totals: OfferTotals(fileCount: 1, folderCount: 1, size: 100_000),
                skippedCount: 0, stamp: Array(0..<32), revision: revision)
            var file = OfferEntry.file(1, "begun.bin", size: 100_000)
            file.kind = .file(headDigest: try SHA256Hasher.hash(head))
            var bytes: [UInt8] = []
            for record in [
                OfferRecord.item(OfferItem(name: "album", isFolder: true)), .entry(.folder(0)), .entry(file),
            ] {
                record.write(to: &bytes)
            }
            var channel = TransferChannel(try pair.sender.openChannel(.offer(summary), to: pair.receiver.localPeer.id))
            try await channel.write(bytes)
            let saving = Task { try await pair.nextOfferOfSeveral().save(in: inbox) }
            _ = try await channel.read(exactly: 2)
            try await body(&channel)
            channel.stream.cancel()
            _ = await saving.result
        }
    }

    @Test func anyIdentityWithTheSameBytesResumesTheVersionTwoSample() async throws {
        #expect(try await resumedBytes(of: sample) == 70_000)
        #expect(scratch.names(in: "inbox") == ["album"])
    }

    @Test(arguments: [0, 69_999])
    func anotherSendersOfferOfTheSameNameDestroysNothing(firstDifference: Int) async throws {
        var other = sample
        other[firstDifference] ^= 1
        #expect(try await resumedBytes(of: other) == 0)
        #expect(try await resumedBytes(of: sample) == 70_000)
    }

    @Test(arguments: [OfferRevision.first, .second])
    func aSenderThatDoesNotKnowHowAPartBeginsHearsNothingOfIt(revision: OfferRevision) async throws {
        try await list(in: revision, head: [1]) { channel in
            let answer = try await channel.read(exactly: 8)
            #expect(answer == UInt64(0).bigEndianBytes)
        }
        #expect(try await resumedBytes(of: sample) == 70_000)
    }

    @Test func whatTheReceiverSaysOfAPartIsNoProofOfIt() async throws {
        try await list(in: .second, head: Array(sample[..<65_536])) { channel in
            #expect(try await channel.read(exactly: 8) == UInt64(70_000).bigEndianBytes)
            var bytes: [UInt8] = []
            OfferRecord.content(start: 70_000, proof: try await channel.read(exactly: 32)).write(to: &bytes)
            try await channel.write(bytes)
            #expect(await channel.stream.waitUntilEnded()?.message.contains("not asked for") == true)
        }
        #expect(try await resumedBytes(of: sample) == 70_000)
    }

    @Test func aSendersOwnPartsFollowItsChangedSourcesAndTheRestGoWithItsSuccess() async throws {
        try FileManager.default.removeItem(atPath: inbox)
        try scratch.write(sampleBytes(8 << 20), to: "album/large")
        try await FilePair.with { [inbox] pair in
            let (sending, arrived) = (pair.send(all: [scratch["album"]]), Shared<UInt64>(0))
            let offer = try await pair.nextOfferOfSeveral()
            let saving = Task {
                try await offer.save(in: inbox) { progress in
                    arrived.update { $0 = progress.completedBytes }
                    if progress.completedBytes > 0 { withUnsafeCurrentTask { $0?.cancel() } }
                }
            }
            #expect(await saving.wasCancelled)
            _ = await sending.result
            try scratch.write([1], to: "album/new")
            let sent = try await pair.transfer(all: [scratch["album"]], to: inbox).sent
            #expect(sent.items[0].resumedBytes == arrived.value)
        }
        #expect(scratch.names(in: "inbox") == ["album"])
    }
}
