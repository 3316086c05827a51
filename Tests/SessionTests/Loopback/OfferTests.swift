import Foundation
import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct OfferTests {
    static var neverExpiring: PeerSession.Configuration {
        var configuration = Node.patient
        configuration.offerTimeout = .seconds(3_600)
        return configuration
    }

    let scratch: ScratchFolder
    var inbox: String { scratch["inbox"] }

    init() throws { scratch = try ScratchFolder() }

    @Test func aTreeArrivesAsItWas() async throws {
        try scratch.write(sampleBytes(1_500_000), to: "trip/day 1/写真.jpg")
        try scratch.write([], to: "trip/.git/ends with a dot.")
        try scratch.write([1], to: "trip/back\\slash")
        #expect(chmod(try scratch.write([2], to: "trip/run"), 0o755) == 0)
        #expect(mkdir(scratch["trip/empty"], 0o777) == 0)
        for (index, name) in ["trip/run", "trip/empty", "trip/day 1", "trip"].enumerated() {
            try scratch.setModified(Double(index) * 86_400.5, of: name)
        }
        let reports = Shared<[TransferProgress]>([])
        try await FilePair.with { pair in
            let sending = pair.send(all: [scratch["trip/"], try scratch.write([3, 4], to: "a.txt")])
            let offer = try await pair.nextOfferOfSeveral()
            #expect(
                try await offer.items() == [.init(name: "trip", isFolder: true), .init(name: "a.txt", isFolder: false)])
            #expect((offer.itemCount, offer.fileCount, offer.folderCount, offer.size) == (2, 5, 4, 1_500_004))
            #expect(scratch.names(in: "inbox").isEmpty)
            let saved = try await offer.save(in: inbox) { report in reports.update { $0.append(report) } }
            #expect(saved.items.map(\.path) == [inbox + "/trip", inbox + "/a.txt"])
            #expect(saved.items.map(\.fileCount) == [4, 1])
            #expect(try await sending.value.items.map(\.size) == [1_500_002, 2])
        }
        #expect(try scratch.snapshot("inbox/trip") == scratch.snapshot("trip"))
        #expect(scratch.names(in: "inbox") == ["a.txt", "trip"])
        #expect(reports.value.map(\.completedBytes) == reports.value.map(\.completedBytes).sorted())
        #expect([reports.value.first?.completedFiles, reports.value.last?.completedFiles] == [0, 5])
        #expect(reports.value.last?.fractionCompleted == 1)
    }

    @Test func moreFilesThanTheWindowArrive() async throws {
        for index in 0..<2_100 { try Data("\(index)".utf8).write(to: URL(fileURLWithPath: scratch["\(index)"])) }
        let target = try ScratchFolder()
        try await FilePair.with { try await $0.transfer(all: [scratch.path], to: target.path) }
        let name = try #require(target.names().first)
        #expect(try (0..<2_100).allSatisfy { try target.read("\(name)/\($0)") == Array("\($0)".utf8) })
    }

    @Test func nothingIsReplacedOrMergedAndNoLinkIsFollowed() async throws {
        try scratch.write([1], to: "photos/a")
        try scratch.write([2], to: "inbox/photos (2)/a")
        try scratch.write([3], to: "outside/keep")
        #expect(symlink("../outside", scratch["inbox/photos"]) == 0)
        try await FilePair.with { pair in
            let paths = [scratch["photos"], scratch["photos/."], try scratch.write([4], to: ".profile")]
            let names = try await pair.transfer(all: paths, to: inbox).saved.items.map {
                $0.path.dropFirst(inbox.count)
            }
            #expect(names == ["/photos (3)", "/photos (4)", "/_.profile"])
        }
        #expect(scratch.names(in: "outside") == ["keep"])
        #expect(try [scratch.read("inbox/photos (2)/a"), scratch.read("inbox/photos (4)/a")] == [[2], [1]])
    }

    @Test func namesThatCollideAtTheReceiverAllSurvive() async throws {
        for (index, name) in ["a_b/x", "a\nb/x", "a\tb"].enumerated() {
            try scratch.write([UInt8(index)], to: "t/\(name)")
        }
        try await FilePair.with { pair in
            let saved = try await pair.transfer(all: [scratch["t"]], to: inbox).saved
            #expect(saved.renamedCount >= 2)
        }
        let names = scratch.names(in: "inbox/t")
        #expect(names == ["a_b", "a_b (2)", "a_b (3)"])
        let contents = try names.map { try (try? scratch.read("inbox/t/\($0)/x")) ?? scratch.read("inbox/t/\($0)") }
        #expect(Set(contents) == [[0], [1], [2]])
    }

    @Test func decliningExpiringAndWithdrawingAreDifferentResults() async throws {
        try scratch.write([1], to: "tree/a")
        try await FilePair.with { pair in
            let declined = pair.send(all: [scratch["tree"]])
            try await pair.nextOfferOfSeveral().decline()
            #expect(await declined.sessionError?.code == .declined)
            let withdrawn = pair.send(all: [scratch["tree"]])
            let offer = try await pair.nextOfferOfSeveral()
            withdrawn.cancel()
            #expect(await offer.waitUntilEnded()?.code == .cancelled)
            #expect(await Task { try await offer.save(in: inbox) }.sessionError?.code == .cancelled)
        }
        var hasty = PeerSession.Configuration()
        hasty.offerTimeout = .milliseconds(200)
        try await FilePair.with(hasty) { pair in
            let sending = pair.send(all: [scratch["tree"]])
            let offer = try await pair.nextOfferOfSeveral()
            _ = try? await offer.items()
            #expect(await offer.waitUntilEnded()?.code == .timedOut)
            #expect(await sending.sessionError?.code == .timedOut)
        }
        #expect(scratch.names() == ["tree"])
    }

    @Test func anAppThatHandlesOnlyFilesGetsEachOfferOfOneAndDeclinesTheRestAtOnce() async throws {
        let paths = try (0..<2).map { try scratch.write([$0], to: "out/\($0)") }
        try await FilePair.with(Self.neverExpiring) { [inbox] pair in
            let app = Task {
                for await case .file(let file) in pair.receiver.events { try await file.save(in: inbox) }
            }
            defer { app.cancel() }
            try await pair.send(paths[0]).value
            #expect(try await pair.send(all: [paths[1]]).value.items.map(\.path) == [paths[1]])
            #expect(await pair.send(all: paths).sessionError?.code == .declined)
            #expect(await pair.send(all: [scratch["out"]]).sessionError?.code == .declined)
        }
        #expect(try [scratch.read("inbox/0"), scratch.read("inbox/1")] == [[0], [1]])
    }

    @Test func anAppThatHandlesOnlyOffersGetsOneOfOneFileAndDeclinesAFileAtOnce() async throws {
        let path = try scratch.write([1], to: "a")
        try await FilePair.with(Self.neverExpiring) { [inbox] pair in
            let app = Task {
                for await case .offer(let offer) in pair.receiver.events { try await offer.save(in: inbox) }
            }
            defer { app.cancel() }
            #expect(await pair.send(path).sessionError?.code == .declined)
            _ = try await pair.send(all: [path]).value
        }
        #expect(try scratch.read("inbox/a") == [1])
    }

    @Test func theListsOfUnansweredOffersAreBoundedUntilOneIsAnswered() async throws {
        let paths = try (0..<2).map { try scratch.write([$0], to: "\($0)") }
        try await FilePair.with(Self.neverExpiring) { pair in
            let sends = (0..<32).map { _ in pair.send(all: paths) }
            defer { for send in sends { send.cancel() } }
            var offers: [IncomingOffer] = []
            for _ in sends { offers.append(try await pair.nextOfferOfSeveral()) }
            // Each counts a little over 2 MiB.
            for offer in offers.dropLast() { #expect(try await offer.items().count == 2) }
            #expect(await failureCode { _ = try await offers[31].items() } == .limitExceeded)
            offers[0].decline()
            #expect(try await offers[31].items().count == 2)
        }
    }

    @Test func aBadSelectionFailsBeforeAnythingIsOffered() async throws {
        try scratch.write([1], to: "deep" + String(repeating: "/d", count: 129))
        let cases: [(paths: [String], code: SessionError.Code, words: String)] = [
            ([], .invalidArgument, "needs a file"), ([scratch["missing"]], .file, scratch["missing"]),
            (["/dev/null"], .file, "not a regular file"), (["/"], .file, "root directory"),
            ([scratch["deep"]], .limitExceeded, "128 folders deep"),
            (Array(repeating: "x", count: 250_001), .limitExceeded, "250000"),
        ]
        for (paths, code, words) in cases {
            let error = await Task { try await FileSelection(paths: paths) }.sessionError
            #expect(error?.code == code)
            #expect(error?.message.contains(words) == true, "\(words)")
        }
    }

    @Test(arguments: [
        (OfferTotals(fileCount: 10_000_001), 1, "10000000"), (OfferTotals(fileCount: 250_001), 250_001, "250000"),
    ])
    func anOfferBeyondTheLimitsIsRefusedWithoutTheApp(totals: OfferTotals, itemCount: Int, words: String) async throws {
        try await FilePair.with { pair in
            let summary = OfferSummary(
                name: "a", itemCount: itemCount, totals: totals, skippedCount: 0, stamp: Array(0..<32))
            let stream = try pair.sender.openChannel(.offer(summary), to: pair.receiver.localPeer.id)
            #expect(await stream.waitUntilEnded()?.message.contains(words) == true)
        }
    }

    /// Plays a receiver of the first revision, and gives the records that follow the items.
    func firstRevisionRecords(of pair: FilePair, files: Int) async throws -> [OfferParser.Event] {
        let offer = try await pair.nextOfferOfSeveral()
        defer { withExtendedLifetime(offer) {} }
        let totals = OfferTotals(fileCount: files, folderCount: offer.folderCount, size: offer.size)
        var parser = try OfferParser(
            OfferSummary(name: offer.name, itemCount: 1, totals: totals, skippedCount: 0, stamp: []))
        try await offer.stream.write([2, 3] + repeatElement(0, count: 8 * files))
        var events: [OfferParser.Event] = []
        while !parser.hasEnded, var input = try await offer.stream.read()?[...] {
            while let event = try parser.next(from: &input) { events.append(event) }
        }
        try await offer.stream.write([1])
        _ = try await offer.stream.read()
        offer.stream.finish()
        return events
    }

    @Test func whatAReceiverOfTheFirstRevisionCannotTakeIsReported() async throws {
        try scratch.write([1], to: "tree/a")
        #expect(symlink("a", scratch["tree/link"]) == 0)
        #expect(mkfifo(scratch["pipe"], 0o600) == 0)
        try await FilePair.with { pair in
            let sending = pair.send(all: [scratch["tree"]])
            let records = try await firstRevisionRecords(of: pair, files: 1)
            let sent = try await sending.value
            #expect(records.last == .end(isIntact: true, skippedCount: 0))
            #expect(sent.skipped == [.init(path: scratch["tree/link"], reason: .symbolicLink)])
            #expect(sent.isPeerOutdated)
            let piping = pair.send(all: [scratch["pipe"]])
            _ = try? await firstRevisionRecords(of: pair, files: 1)
            #expect(await piping.sessionError?.code == .incompatible)
        }
    }

    @Test(arguments: [[], [1, 0, 4, 0, 1, 0x61]] as [[UInt8]])
    func anOfferWhoseSenderFallsSilentTimesOutAndLeavesNothing(items: [UInt8]) async throws {
        var configuration = Node.patient
        configuration.transferTimeout = .milliseconds(1)
        try await FilePair.with(configuration) { pair in
            let summary = OfferSummary(
                name: "a", itemCount: 1, totals: OfferTotals(fileCount: 1), skippedCount: 0, stamp: Array(0..<32))
            try await pair.sender.openChannel(.offer(summary), to: pair.receiver.localPeer.id).write(items)
            #expect(await failureCode { try await pair.nextOfferOfSeveral().save(in: scratch.path) } == .timedOut)
            try await pair.expectMessagesStillFlow()
        }
        #expect(scratch.names().isEmpty)
    }

    @Test func fiveHundredSingleFilesAtOnceAllArrive() async throws {
        let source = try scratch.write([1], to: "a")
        try await FilePair.with { [inbox] pair in
            let sends = (0..<500).map { pair.send(source, named: "\($0)") }
            try await withThrowingTaskGroup(of: Void.self) { group in
                for _ in sends {
                    let file = try await pair.nextOffer()
                    group.addTask { try await file.save(in: inbox) }
                }
                try await group.waitForAll()
            }
            for send in sends { try await send.value }
        }
        #expect(Set(scratch.names(in: "inbox")) == Set((0..<500).map(String.init)))
    }

    @Test(arguments: [64, 3])
    func transfersBeyondEitherSidesChannelsWaitTheirTurn(receiversLimit: Int) async throws {
        let source = try scratch.write([1], to: "a")
        var configuration = Node.patient
        configuration.maximumChannels = receiversLimit
        try await FilePair.with(configuration) { pair in
            let sends = (0..<150).map { pair.send(source, named: "\($0)") }
            for _ in sends { try await pair.nextOffer().decline() }
            for send in sends { #expect(await send.sessionError?.code == .declined) }
        }
    }

    @Test func aTransferThatWaitsCanBeCancelledAndOneThatIsAloneDoesNotWaitForStreams() async throws {
        let source = try scratch.write([1], to: "a")
        try await FilePair.with { pair in
            let streams = try (0..<64).map { _ in try pair.sender.openStream(named: "s", to: pair.receiver.localPeer.id)
            }
            #expect(await pair.send(source).sessionError?.code == .limitExceeded)
            streams[0].cancel()
            let first = pair.send(source, named: "first")
            let offer = try await pair.nextOffer()
            let (second, third) = (pair.send(source, named: "second"), pair.send(source, named: "third"))
            second.cancel()
            #expect(await second.wasCancelled)
            try await offer.save(in: inbox)
            try await pair.nextOffer().save(in: inbox)
            try await first.value
            try await third.value
        }
        #expect(scratch.names(in: "inbox") == ["first", "third"])
    }
}
