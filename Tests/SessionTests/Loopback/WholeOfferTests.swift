import Foundation
import Testing

@testable import Session

/// Everything arrives as `cp -r` would leave it, or both sides are told.
@Suite(.timeLimit(.minutes(5)))
struct WholeOfferTests {
    let scratch: ScratchFolder
    var inbox: String { scratch["inbox"] }

    init() throws { scratch = try ScratchFolder() }

    /// Sends the items, and runs `meanwhile` while the receiver is being asked.
    func transfer(_ items: String..., meanwhile: () throws -> Void = {}) async throws -> Reports {
        var reports: Reports = (TransferReport(), TransferReport())
        try await FilePair.with { pair in
            let sending = pair.send(all: items.map { scratch[$0] })
            let offer = try await pair.nextOfferOfSeveral()
            try meanwhile()
            reports.saved = try await offer.save(in: inbox)
            reports.sent = try await sending.value
        }
        #expect(reports.saved.skippedCount == reports.sent.skippedCount)
        return reports
    }

    func skips(_ report: TransferReport) -> [String: TransferReport.Skipped.Reason] {
        report.skipped.reduce(into: [:]) { $0[String($1.path.dropFirst(scratch.path.count + 1))] = $1.reason }
    }

    func link(_ links: KeyValuePairs<String, String>) {
        for (name, target) in links { #expect(symlink(target, scratch[name]) == 0) }
    }

    @Test(arguments: [true, false])
    func aCleanerOfOldFilesSparesPartsAndAnyOtherLossFailsTheOffer(removesOnlyOld: Bool) async throws {
        for index in 0..<40 {
            try scratch.write(sampleBytes(200_000, seed: UInt64(index)), to: "photos/\(index)")
            try scratch.setModified(1_577_836_800, of: "photos/\(index)")
        }
        try await FilePair.with { [scratch, inbox] pair in
            let sending = pair.send(all: [scratch["photos"]])
            let offer = try await pair.nextOfferOfSeveral()
            let saving = Task {
                try await offer.save(in: inbox) { progress in
                    guard progress.completedFiles >= 20 else { return }
                    for path in (try? FileManager.default.subpathsOfDirectory(atPath: inbox)) ?? [] {
                        let found = try? FileManager.default.attributesOfItem(atPath: inbox + "/" + path)
                        let age = -((found?[.modificationDate] as? Date)?.timeIntervalSinceNow ?? 0)
                        if removesOnlyOld ? age > 30 * 86_400 : path.hasSuffix("/7") { unlink(inbox + "/" + path) }
                    }
                }
            }
            #expect(await saving.sessionError?.code == (removesOnlyOld ? nil : .file))
            #expect(await sending.sessionError?.message.contains("removed") == (removesOnlyOld ? nil : true))
        }
        #expect(scratch.names(in: "inbox/photos").count == (removesOnlyOld ? 40 : 0))
    }

    @Test func modesArriveAsTheyDoWithCp() async throws {
        let modes: KeyValuePairs<String, mode_t> = [
            "keys/id": 0o600, "keys/open": 0o666, "keys/su": 0o4750, "keys/fixed/a": 0o444, "keys/fixed": 0o555,
            "keys": 0o700, "locked/a": 0o640, "locked": 0o500,
        ]
        for name in ["keys/id", "keys/open", "keys/su", "keys/fixed/a", "locked/a"] { try scratch.write([1], to: name) }
        for (name, mode) in modes { #expect(chmod(scratch[name], mode) == 0) }
        try FileManager.default.createDirectory(atPath: scratch["copy"], withIntermediateDirectories: false)
        try Process.run(
            URL(filePath: "/bin/cp"), arguments: ["-R", scratch["keys"], scratch["locked"], scratch["copy"]]
        )
        .waitUntilExit()
        _ = try await transfer("keys", "locked")
        for (name, _) in modes {
            #expect(try scratch.mode(of: "inbox/\(name)") == scratch.mode(of: "copy/\(name)") & 0o777, "\(name)")
        }
        #expect(try scratch.mode(of: "inbox/keys/id") == 0o600)
        for top in ["", "copy/", "inbox/"] {
            for name in ["locked", "keys/fixed"] { chmod(scratch[top + name], 0o700) }
        }
    }

    @Test func aPrivateFileIsNeverWiderOnTheWay() async throws {
        #expect(chmod(try scratch.write(sampleBytes(3 << 20), to: "id"), 0o600) == 0)
        let seen = Shared<Set<Int>>([])
        try await FilePair.with { [scratch, inbox] pair in
            let sending = pair.send(scratch["id"])
            try await pair.nextOffer().save(in: inbox) { _ in
                for path in (try? FileManager.default.subpathsOfDirectory(atPath: inbox)) ?? []
                where path.contains("/tree/") {
                    if let mode = try? scratch.mode(of: "inbox/" + path) { seen.update { $0.insert(mode) } }
                }
            }
            try await sending.value
        }
        #expect(seen.value == [0o600])
    }

    @Test func whatGrowsOrAppearsALittleArrivesAndWhatVanishesIsNamed() async throws {
        for name in ["tree/log", "tree/gone", "tree/sub/gone", "tree/same", "lost", "lost folder/a"] {
            try scratch.write([1], to: name)
        }
        let (sent, saved) = try await transfer("lost folder", "tree", "lost") {
            try scratch.write([1, 2, 3], to: "tree/log")
            try scratch.write([4], to: "tree/new/file")
            for name in ["tree/gone", "tree/sub", "lost", "lost folder"] {
                try FileManager.default.removeItem(atPath: scratch[name])
            }
        }
        #expect(
            skips(sent) == ["tree/gone": .vanished, "tree/sub": .vanished, "lost": .vanished, "lost folder": .vanished])
        #expect(!saved.isComplete)
        #expect(sent.items.map(\.path) == [scratch["tree"]])
        #expect(saved.items.map(\.size) == [5])
        #expect(try scratch.snapshot("inbox/tree") == scratch.snapshot("tree"))
    }

    @Test func whatWouldExceedTheOfferByMuchIsLeftOutAndCrowdsOutNothingElse() async throws {
        for index in 0..<10 { try scratch.write(sampleBytes(300_000), to: "tree/\(index)") }
        let (sent, saved) = try await transfer("tree") {
            try scratch.write(sampleBytes(2_000_000), to: "tree/3")
            try scratch.write(sampleBytes(2_000_000), to: "tree/large")
            for index in 0..<30 { try scratch.write([], to: "tree/empty \(index)") }
        }
        #expect(skips(sent)["tree/3"] == .changing)
        #expect(skips(sent)["tree/large"] == .changing)
        // A tenth of ten, and 16.
        #expect(saved.items[0].fileCount == 9 + 17)
        #expect(sent.skippedCount == 2 + 13)
        #expect(saved.items[0].size == 9 * 300_000)
    }

    @Test(arguments: [1, 100])
    func aFileThatIsRewrittenOnItsWayArrivesWholeOrNotAtAll(rewrites: Int) async throws {
        let size = 3 << 20
        try scratch.write(Array(repeating: 0, count: size), to: "tree/disk")
        try scratch.write([1], to: "tree/other")
        let done = Shared(0)
        try await FilePair.with { [scratch, inbox] pair in
            let sending = pair.send(all: [scratch["tree"]]) { progress in
                guard (1 << 20..<2 << 20).contains(progress.completedBytes), done.value < rewrites else { return }
                done.update { $0 += 1 }
                let handle = FileHandle(forWritingAtPath: scratch["tree/disk"])
                try? handle?.write(contentsOf: Data(repeating: UInt8(done.value), count: size))
            }
            let saved = try await pair.nextOfferOfSeveral().save(in: inbox)
            #expect(skips(try await sending.value) == (rewrites == 1 ? [:] : ["tree/disk": .changing]))
            #expect(saved.isComplete == (rewrites == 1))
        }
        #expect(scratch.names(in: "inbox/tree") == (rewrites == 1 ? ["disk", "other"] : ["other"]))
        if rewrites == 1 { #expect(try Data(scratch.read("inbox/tree/disk")) == Data(repeating: 1, count: size)) }
    }

    @Test func linksThatStayInsideArriveAndTheOthersAreNamed() async throws {
        try scratch.write([1], to: "tree/v2/lib.so.2")
        #expect(mkfifo(scratch["tree/pipe"], 0o600) == 0)
        let inside: KeyValuePairs = [
            "tree/v2/lib.so": "lib.so.2", "tree/current": "v2", "tree/v2/top": "..",
            "tree/v2/same": "../current/lib.so",
            "tree/nowhere": "missing", "tree/loop": "loop",
        ]
        link(inside)
        link(["tree/up": "..", "tree/absolute": "/etc", "tree/bent": "v2/top/..", "named": "tree", "broken": "none"])
        let (sent, _) = try await transfer("named", "broken")
        for (name, target) in inside {
            #expect(
                try FileManager.default.destinationOfSymbolicLink(atPath: inbox + "/named" + name.dropFirst(4))
                    == target)
        }
        #expect(
            skips(sent) == [
                "named/up": .symbolicLink, "named/absolute": .symbolicLink, "named/bent": .symbolicLink,
                "named/pipe": .specialFile, "broken": .symbolicLink,
            ])
        #expect(scratch.names(in: "inbox/named") == ["current", "loop", "nowhere", "v2"])
    }

    @Test func theAppIsShownLinksAmongTheFiles() async throws {
        try scratch.write([1], to: "tree/a")
        link(["tree/b": "a", "tree/c": "a"])
        try await FilePair.with { pair in
            let sending = pair.send(all: [scratch["tree"]])
            let count = try await pair.nextOfferOfSeveral().fileCount
            #expect(count == 3)
            _ = await sending.result
        }
    }

    @Test func aLinkToSomethingThatGotAnotherNameIsRefusedAndNamed() async throws {
        try scratch.write([1], to: "tree/a\tb")
        link(["tree/link": "a\tb"])
        #expect(skips(try await transfer("tree").sent) == ["tree/link": .symbolicLink])
        #expect(scratch.names(in: "inbox/tree") == ["a_b"])
    }

    @Test func unfinishedPartsAreNeverSentAndThatIsNoFailure() async throws {
        for name in ["tree/a", "tree/.vicinity-partial/x.part", "tree/b/.vicinity-partial/y.part"] {
            try scratch.write([1], to: name)
        }
        #expect(try await transfer("tree", "tree/.vicinity-partial").sent.isComplete)
        #expect(try FileManager.default.subpathsOfDirectory(atPath: inbox).sorted() == ["tree", "tree/a", "tree/b"])
    }

    @Test func bothSidesAreToldOfEveryChangedName() async throws {
        let kept = "Acme Inc.\\ \u{200f}שלום."
        for name in [".config/a\nb", "taken", "inbox/taken", kept] { try scratch.write([1], to: name) }
        let (sent, saved) = try await transfer(".config", "taken", kept)
        let changes: [(String, String, TransferReport.Renamed.Reason)] = [
            (".config", "_.config", .unusable), ("taken", "taken (2)", .taken),
            (".config/a\nb", "_.config/a_b", .unusable),
        ]
        #expect(sent.renamed == changes.map { .init(path: scratch[$0], newPath: $1, reason: $2) })
        #expect(saved.renamed == changes.map { .init(path: $0, newPath: $1, reason: $2) })
        #expect(scratch.names(in: "inbox") == [kept, "_.config", "taken", "taken (2)"])
    }

    #if os(Linux)
    @Test func aNameThatIsNotUTF8IsSentAndTold() async throws {
        let path = Array(scratch["caf"].utf8) + [0xe9]
        func text(_ bytes: [UInt8]) -> [CChar] { bytes.map { CChar(truncatingIfNeeded: $0) } + [0] }
        #expect(mkdir(text(path), 0o755) == 0)
        #expect(mkdir(text(path + [0x2f, 0xff]), 0o755) == 0)
        try await FilePair.with { pair in
            async let sent = pair.sender.send(
                FileSelection([.path(path)]), to: pair.receiver.localPeer.id, progress: nil)
            try await pair.nextOfferOfSeveral().save(in: inbox)
            #expect(try await sent.renamed.map(\.newPath) == ["caf\u{fffd}", "caf\u{fffd}/\u{fffd}"])
        }
        #expect(scratch.names(in: "inbox/caf\u{fffd}") == ["\u{fffd}"])
        #expect(rename(text(path), scratch["plain"]) == 0)
        #expect(rmdir(text(Array(scratch["plain/"].utf8) + [0xff])) == 0)
    }
    #endif

    @Test func aPipeIsSentToItsEndAndItsSizePassesNoLimitOfAnApp() async throws {
        #expect(mkfifo(scratch["pipe"], 0o644) == 0)
        let bytes = sampleBytes(2_500_000)
        try await FilePair.with { [scratch] pair in
            let sending = pair.send(scratch["pipe"], named: "dump.sql")
            let file = try await pair.nextOffer()
            #expect(file.size == .max)
            let last = Shared<TransferProgress?>(nil)
            async let saved = file.save(in: scratch["inbox"]) { progress in last.update { $0 = progress } }
            try await BlockingWork.run { try FileHandle(forWritingAtPath: scratch["pipe"])?.write(contentsOf: bytes) }
            #expect(try await saved == scratch["inbox/dump.sql"])
            try await sending.value
            #expect(last.value?.totalBytes == 2_500_000)
        }
        #expect(try Data(scratch.read("inbox/dump.sql")) == Data(bytes))
        #expect(try scratch.mode(of: "inbox/dump.sql") == 0o600)
    }
}
