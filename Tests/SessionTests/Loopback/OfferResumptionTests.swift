import Foundation
import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct OfferResumptionTests {
    static let stage = "inbox/.vicinity-partial"

    let scratch: ScratchFolder
    let sample = (0..<3_000).map { UInt8($0 % 251) }
    var inbox: String { scratch["inbox"] }

    init() throws { scratch = try ScratchFolder() }

    /// Gives the name of the sample's record.
    @discardableResult
    func plant(_ stored: String) throws -> String {
        try FileManager.default.createDirectory(atPath: inbox, withIntermediateDirectories: true)
        try FileManager.default.copyItem(atPath: storedSample(stored), toPath: scratch[Self.stage])
        return scratch.names(in: Self.stage)[0]
    }

    /// Sends `album`, checks that nothing else is left, and gives the bytes that were not sent again.
    func resumedBytes(leavingParts: Bool = false) async throws -> UInt64 {
        var resumed: [UInt64] = []
        try await FilePair.with { pair in
            let (sent, saved) = try await pair.transfer(all: [scratch["album"]], to: inbox)
            resumed = [sent.items[0].resumedBytes, saved.items[0].resumedBytes]
        }
        #expect(try scratch.snapshot("inbox/album") == scratch.snapshot("album"))
        #expect(scratch.names(in: "inbox") == (leavingParts ? [".vicinity-partial", "album"] : ["album"]))
        #expect(resumed[0] == resumed[1])
        return resumed[0]
    }

    @Test func theVersionOneSampleResumes() async throws {
        try plant("offer-v1")
        for name in ["whole.bin", "begun.bin", "new.bin"] { try scratch.write(sample, to: "album/\(name)") }
        #expect(try await resumedBytes() == 4_000)
    }

    @Test(arguments: [[9] + (1..<3_000).map { UInt8($0 % 251) }, [0, 1, 2]])
    func whatHasChangedIsSentAgain(content: [UInt8]) async throws {
        try plant("offer-v1")
        try scratch.write(content, to: "album/whole.bin")
        #expect(try await resumedBytes(leavingParts: true) == 0)
    }

    @Test func aReceiverThatDiedJustBeforeItTookUpAPartStillHasIt() async throws {
        let tree = Self.stage + "/" + (try plant("offer-v1")) + ".d/tree"
        try scratch.write([], to: tree + "/" + scratch.names(in: tree)[0] + "/begun.bin")
        try scratch.write(sample, to: "album/begun.bin")
        #expect(try await resumedBytes(leavingParts: true) == 1_000)
    }

    @Test func linksOnTheStageAreNotWrittenThrough() async throws {
        let stage = Self.stage + "/" + (try plant("offer-v1")) + ".d"
        let item = stage + "/tree/" + scratch.names(in: stage + "/tree")[0]
        try scratch.write([0, 1], to: "outside/precious")
        #expect(symlink(scratch["outside"], scratch[item + "/sub"]) == 0)
        #expect(symlink(scratch["outside/precious"], scratch[item + "/soft"]) == 0)
        #expect(link(scratch["outside/precious"], scratch[item + "/hard"]) == 0)
        for name in ["sub/precious", "soft", "hard"] { try scratch.write(sample, to: "album/\(name)") }
        #expect(try await resumedBytes(leavingParts: true) == 0)
        #expect(try scratch.read("outside/precious") == [0, 1])
    }

    @Test func thePartOfASingleTransferResumesInAnOffer() async throws {
        let part = FileResumptionTests.samplePart
        try scratch.write(contents(ofFile: storedSample(part)), to: Self.stage + "/" + part)
        let paths = try [scratch.write([1], to: "other"), scratch.write(sample, to: "sample.bin")]
        try await FilePair.with { pair in
            let sent = try await pair.transfer(all: paths, to: inbox).sent
            #expect(sent.items.map(\.resumedBytes) == [0, 1_000])
        }
        #expect(try scratch.read("inbox/sample.bin") == sample)
        #expect(scratch.names(in: "inbox") == ["other", "sample.bin"])
    }

    @Test(arguments: [true, false])
    func aCancelledOfferResumesBetweenNewIdentities(senderCancels: Bool) async throws {
        for index in 0..<40 {
            try scratch.write(sampleBytes(250_000, seed: UInt64(index)), to: "album/\(index % 3)/\(index)")
        }
        let arrived = Shared<UInt64>(0)
        try await FilePair.with { [inbox] pair in
            let sending = pair.send(all: [scratch["album"]])
            let offer = try await pair.nextOfferOfSeveral()
            let saving = Task {
                try await offer.save(in: inbox) { report in
                    arrived.update { $0 = report.completedBytes }
                    guard report.completedBytes >= 1 << 20 else { return }
                    if senderCancels { sending.cancel() } else { withUnsafeCurrentTask { $0?.cancel() } }
                }
            }
            #expect(await senderCancels ? sending.wasCancelled : saving.wasCancelled)
            #expect(await (senderCancels ? saving.sessionError : sending.sessionError)?.code == .cancelled)
        }
        #expect(scratch.names(in: "inbox") == [".vicinity-partial"])
        // Less than a file's head proves nothing.
        let last = arrived.value % 250_000
        let unproved = last < 65_536 ? last : 0
        #expect(try await resumedBytes(leavingParts: unproved > 0) == arrived.value - unproved)
    }

    /// Offers `album` with the stamp of the sealed sample, and gives the receiver's answer after its acceptance.
    func answerToSealedOffer(stamp: UInt8 = 7) async throws -> OfferSignal? {
        var answer: OfferSignal?
        try await FilePair.with { [inbox] pair in
            let summary = OfferSummary(
                name: "album", itemCount: 1, totals: OfferTotals(fileCount: 1, folderCount: 1, size: 3_000),
                skippedCount: 0, stamp: Array(repeating: stamp, count: 32))
            var channel = TransferChannel(try pair.sender.openChannel(.offer(summary), to: pair.receiver.localPeer.id))
            try await channel.write([1, 0, 7, 1, 5] + Array("album".utf8))
            let saving = Task { try await pair.nextOfferOfSeveral().save(in: inbox) }
            answer = OfferSignal(rawValue: try await channel.read(exactly: 2)[1])
            channel.stream.finish()
            #expect((try? await saving.value)?.items.map(\.path) == (answer == .saved ? [inbox + "/album (2)"] : nil))
        }
        return answer
    }

    @Test(arguments: ["untouched", "edited", "removed", "another offer"])
    func anOfferThatWasSavedUnheardIsNotDoubledWhileItIsAsItWasLeft(state: String) async throws {
        try plant("offer-v1-sealed")
        try scratch.write(sample, to: "inbox/album (2)/a")
        try scratch.setModified(state == "edited" ? 6 : 5, of: "inbox/album (2)/a")
        if state == "removed" { try FileManager.default.removeItem(atPath: scratch["inbox/album (2)"]) }
        let answer = try await answerToSealedOffer(stamp: state == "another offer" ? 8 : 7)
        #expect(answer == (state == "untouched" ? .saved : .proceed))
        #expect(scratch.names(in: "inbox") == (state == "removed" ? [] : ["album (2)"]))
    }

    @Test func aReceiverThatDiedBeforeItsLastMoveMakesItNextTime() async throws {
        let record = try plant("offer-v1-sealed")
        let item = try FileManager.default.contentsOfDirectory(atPath: storedSample("offer-v1/\(record).d/tree"))[0]
        let file = "\(Self.stage)/\(record).d/tree/\(item)/a"
        try scratch.write(sample, to: file)
        try scratch.setModified(5, of: file)
        try scratch.write([1], to: "inbox/album")
        #expect(try await answerToSealedOffer() == .saved)
        #expect(try scratch.read("inbox/album (2)/a") == sample)
    }

    @Test func anOldStageIsPrunedWithAllItsFiles() async throws {
        try scratch.setModified(0, of: Self.stage + "/" + plant("offer-v1"))
        try await FilePair.with { try await $0.transfer(scratch.write([1], to: "a"), to: inbox) }
        #expect(scratch.names(in: "inbox") == ["a"])
    }
}
