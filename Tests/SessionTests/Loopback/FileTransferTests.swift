import Foundation
import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct FileTransferTests {
    let scratch: ScratchFolder
    var inbox: String { scratch["inbox"] }

    init() throws { scratch = try ScratchFolder() }

    func save(_ offer: IncomingFile) -> Task<String, any Error> { Task { try await offer.save(in: inbox) } }

    @Test(arguments: [0, 1, 65_536, 1 << 20, (3 << 20) + 17])
    func aFileArrivesWholeBeforeItsSenderCompletes(size: Int) async throws {
        let bytes = sampleBytes(size)
        let reports = Shared<[UInt64]>([])
        try await FilePair.with { pair in
            let sending = pair.send(try scratch.write(bytes, to: "out/a.bin")) { report in
                reports.update { $0.append(report.completedBytes) }
            }
            let offer = try await pair.nextOffer()
            #expect((offer.name, offer.size, offer.peer) == ("a.bin", UInt64(size), pair.sender.localPeer.id))
            let saving = save(offer)
            try await sending.value
            #expect(try Data(scratch.read("inbox/a.bin")) == Data(bytes))
            #expect(try await saving.value == inbox + "/a.bin")
        }
        #expect(scratch.names(in: "inbox") == ["a.bin"])
        #expect(reports.value == reports.value.sorted())
        #expect([reports.value.first, reports.value.last] == [0, UInt64(size)])
    }

    @Test func anExistingFileIsKeptAndNoNameLeavesTheFolder() async throws {
        let source = try scratch.write([1], to: "source")
        try scratch.write([2], to: "inbox/a.bin")
        try await FilePair.with { pair in
            for name in ["a.bin", "../a.bin", scratch["a.bin"], "..", ".hidden"] {
                try await pair.transfer(source, named: name, to: inbox)
            }
        }
        #expect(scratch.names() == ["inbox", "source"])
        #expect(scratch.names(in: "inbox") == ["_.hidden", "a (2).bin", "a (3).bin", "a (4).bin", "a.bin", "file"])
        #expect(try scratch.read("inbox/a.bin") == [2])
    }

    @Test func decliningAndIgnoringAreDifferentResults() async throws {
        let source = try scratch.write([1], to: "source")
        try await FilePair.with { pair in
            let sending = pair.send(source)
            let offer = try await pair.nextOffer()
            offer.decline()
            #expect(await sending.sessionError?.code == .declined)
            #expect(await save(offer).sessionError?.code == .invalidArgument)
        }
        var hasty = PeerSession.Configuration()
        hasty.offerTimeout = .milliseconds(20)
        try await FilePair.with(hasty) { #expect(await $0.send(source).sessionError?.code == .timedOut) }
        #expect(scratch.names() == ["source"])
    }

    @Test func aSourceThatIsNoFileFailsBeforeAnythingIsOffered() async throws {
        try await FilePair.with { pair in
            for path in [scratch["missing"], scratch.path, "/dev/null"] {
                let error = await pair.send(path).sessionError
                #expect(error?.code == .file)
                #expect(error?.message.contains(path) == true)
            }
        }
    }

    @Test func aSourceThatOutgrowsItsOfferFailsOnlyThatTransfer() async throws {
        let source = try scratch.write(sampleBytes(2_000), to: "source")
        try FileManager.default.setAttributes(
            [.modificationDate: Date(timeIntervalSinceNow: -60)], ofItemAtPath: source)
        try await FilePair.with { pair in
            let sending = pair.send(source)
            let offer = try await pair.nextOffer()
            try scratch.write(sampleBytes(2 << 20, seed: 2), to: "source")
            let error = await save(offer).sessionError
            #expect(error?.code == .transferFailed)
            #expect(error?.message.contains("changed") == true && error?.message.contains(scratch.path) == false)
            #expect(await sending.sessionError?.code == .file)
            try await pair.expectMessagesStillFlow()
        }
        // The receiver may have begun its record, which stays for the next attempt.
        #expect(scratch.names(in: "inbox").allSatisfy { $0 == FileName.partsFolder })
    }

    @Test func aFolderThatCannotBeMadeFailsOnlyThatTransfer() async throws {
        let source = try scratch.write([1], to: "source")
        try await FilePair.with { pair in
            let sending = pair.send(source)
            let offer = try await pair.nextOffer()
            #expect(await Task { try await offer.save(in: source + "/inbox") }.sessionError?.code == .file)
            let error = await sending.sessionError
            #expect(error?.code == .transferFailed)
            #expect(error?.message.contains(scratch.path) == false)
            try await pair.expectMessagesStillFlow()
        }
    }

    @Test(arguments: [1 << 60, UInt64.max])
    func aFileLargerThanTheDiskIsRefusedAtOnce(size: UInt64) async throws {
        try await FilePair.with { pair in
            let stream = try await pair.offerByHand("huge", size: size)
            let error = try await save(pair.nextOffer()).sessionError
            #expect(error?.message.contains("no space") == true)
            #expect(await stream.waitUntilEnded()?.code == .transferFailed)
        }
        #expect(scratch.names(in: "inbox").isEmpty)
    }

    @Test func aPeerThatUsesTheRetiredKindOfChannelIsToldToUpgrade() async throws {
        try await FilePair.with { pair in
            let header = ChannelHeader.retired(name: "a", fields: UInt64(3).bigEndianBytes + Array(0..<32))
            let stream = try pair.sender.openChannel(header, to: pair.receiver.localPeer.id)
            #expect(await stream.waitUntilEnded()?.message.contains(/incompatible.*upgrade/) == true)
        }
    }

    @Test func aPeerThatKnowsNoOffersIsIncompatible() async throws {
        try await FilePair.with { pair in
            let sending = pair.send(try scratch.write([1], to: "source"))
            let file = try await pair.nextOffer()
            file.offer.stream.reset(.declined)
            let error = await sending.sessionError
            #expect(error?.code == .incompatible)
            #expect(error?.message.contains("upgrade") == true)
            withExtendedLifetime(file) {}
        }
    }

    @Test func twoTransfersOfOneFileAtOnceBothArrive() async throws {
        let bytes = sampleBytes(3 << 20)
        let source = try scratch.write(bytes, to: "a.bin")
        try await FilePair.with { [inbox] pair in
            let sendings = [pair.send(source), pair.send(source)]
            let files = try await [pair.nextOffer(), pair.nextOffer()]
            async let first = files[0].save(in: inbox)
            async let second = files[1].save(in: inbox)
            for path in try await [first, second] { #expect(try Data(contents(ofFile: path)) == Data(bytes)) }
            for sending in sendings { try await sending.value }
        }
        #expect(scratch.names(in: "inbox") == ["a (2).bin", "a.bin"])
    }
}
