import Foundation
import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct FileResumptionTests {
    static let samplePart = "v1-f14486b63f4fa1a41b8e09f9fd85e3a7.part"

    let scratch: ScratchFolder
    let sample = (0..<3_000).map { UInt8($0 % 251) }
    var inbox: String { scratch["inbox"] }

    init() throws { scratch = try ScratchFolder() }

    /// Sends `sample.bin` to a folder that holds `part`, and gives the number of bytes that were not sent again.
    func resumedBytes(given part: [UInt8]) async throws -> UInt64? {
        try scratch.write(part, to: "inbox/.vicinity-partial/" + Self.samplePart)
        var resumed: UInt64?
        try await FilePair.with { pair in
            resumed = try await pair.transfer(scratch.write(sample, to: "sample.bin"), to: inbox).reports.last?
                .resumedBytes
        }
        #expect(try scratch.read("inbox/sample.bin") == sample)
        #expect(scratch.names(in: "inbox") == ["sample.bin"])
        return resumed
    }

    @Test func theVersionOneSampleResumes() async throws {
        #expect(try await resumedBytes(given: contents(ofFile: storedSample(Self.samplePart))) == 1_000)
    }

    @Test func aCompletePartNeedsNoData() async throws { #expect(try await resumedBytes(given: sample) == 3_000) }
    @Test func aDamagedPartStartsOver() async throws { #expect(try await resumedBytes(given: [0, 1, 9]) == 0) }
    @Test func anOverlongPartStartsOver() async throws { #expect(try await resumedBytes(given: sample + [0]) == 0) }

    @Test func aReceiverThatClaimsMoreThanTheWholeFileGetsItFromTheStart() async throws {
        try await FilePair.with { pair in
            let sending = pair.send(try scratch.write([7, 8, 9], to: "a.bin"))
            let file = try await pair.nextOffer()
            defer { withExtendedLifetime(file) {} }
            let stream = file.offer.stream
            try await stream.write([2, 3] + UInt64(4).bigEndianBytes + SHA256Hasher.hash([]))
            var channel = TransferChannel(stream)
            for _ in ["item", "file"] { _ = try await channel.read(exactly: Int(channel.read(exactly: 3)[2])) }
            #expect(try await channel.read(exactly: 14) == [4, 0, 8, 0, 0, 0, 0, 0, 0, 0, 0, 7, 8, 9])
            stream.cancel()
            #expect(await sending.sessionError?.code == .cancelled)
        }
    }

    @Test(arguments: [true, false])
    func aCancelledTransferResumesBetweenNewIdentities(senderCancels: Bool) async throws {
        let bytes = sampleBytes(12 << 20)
        let source = try scratch.write(bytes, to: "a.bin")
        let arrived = Shared<UInt64>(0)
        try await FilePair.with { [inbox] pair in
            let sending = pair.send(source)
            let offer = try await pair.nextOffer()
            let saving = Task {
                try await offer.save(in: inbox) { report in
                    arrived.update { $0 = report.completedBytes }
                    guard report.completedBytes >= 1 << 20 else { return }
                    if senderCancels { sending.cancel() } else { withUnsafeCurrentTask { $0?.cancel() } }
                }
            }
            #expect(await senderCancels ? sending.wasCancelled : saving.wasCancelled)
            #expect(await (senderCancels ? saving.sessionError : sending.sessionError)?.code == .cancelled)
            try await pair.expectMessagesStillFlow()
        }
        #expect(scratch.names(in: "inbox") == [".vicinity-partial"])
        try await FilePair.with { pair in
            let reports = try await pair.transfer(source, to: inbox).reports
            #expect(reports.last?.resumedBytes == arrived.value)
            #expect(reports.last?.fractionCompleted == 1)
        }
        #expect(try Data(scratch.read("inbox/a.bin")) == Data(bytes))
        #expect(scratch.names(in: "inbox") == ["a.bin"])
    }

    @Test func hashingALongPrefixStopsWhenEitherSideCancels() async throws {
        try await FilePair.with { pair in
            for cancelsTask in [true, false] {
                let (stream, chunks) = (try await pair.offerByHand("a", size: 1), Shared(0))
                let hashing = Shared<Task<[UInt8], any Error>?>(nil)
                hashing.update {
                    $0 = Task {
                        try await Interruption.run(watching: stream) { interruption in
                            try interruption.digest(ofFirst: 1 << 30) { _, _ in
                                chunks.update { $0 += 1 }
                                if cancelsTask { hashing.value?.cancel() } else { stream.cancel() }
                                return []
                            }
                        }
                    }
                }
                await #expect(throws: (any Error).self) { try await hashing.value?.value }
                #expect(chunks.value == 1)
            }
        }
    }
}
