import Foundation
import Testing

@testable import Session

struct FileNameTests {
    @Test(arguments: [
        ("photo.jpg", "photo.jpg"), ("Zoë's 写真.png", "Zoë's 写真.png"), ("../../etc/passwd", "passwd"), ("/etc/", "etc"),
        ("..\\..\\boot.ini", "_..\\..\\boot.ini"), ("..", "file"), (".", "file"), ("/", "file"), ("a/..", "file"),
        ("\u{200f}שלום.txt", "\u{200f}שלום.txt"), ("a\u{2067}b\u{200b}", "a_b_"),
        (".bashrc", "_.bashrc"), (" .profile", " .profile"), (".vicinity-partial", "_.vicinity-partial"),
        ("a\0b\n\u{1b}[2J\u{9b}", "a_b__[2J_"), ("cat\u{202e}gpj.exe", "cat_gpj.exe"), ("Acme Inc.", "Acme Inc."),
        ("../\u{301}x", "\u{301}x"), (".\u{301}x", "_.\u{301}x"),
    ])
    func anOfferedNameBecomesOneVisibleComponent(offered: String, safe: String) {
        #expect(Array(FileName(offered: offered).text.utf8) == Array(safe.utf8))
    }

    @Test(arguments: [("a.bin", "a (2).bin"), ("README", "README (2)"), ("v1.2.tar.gz", "v1.2 (2).tar.gz")])
    func theNumberGoesBeforeTheExtension(name: String, numbered: String) {
        #expect(FileName(offered: name).numbered(2) == numbered)
    }

    @Test func aLongNameIsCutBetweenCharactersAndKeepsItsExtension() {
        let name = FileName(offered: String(repeating: "写", count: 83) + ".jpeg")
        #expect(name.text.utf8.count == 254)
        #expect(name.numbered(10) == String(repeating: "写", count: 81) + " (10).jpeg")
        #expect(FileName(offered: "a." + String(repeating: "x", count: 253)).numbered(2).utf8.count == 255)
    }

    @Test(arguments: [(".git", ".git", ".git (2)"), (" a. ", " a. ", " a (2). "), ("a\\b\n", "a\\b_", "a\\b_ (2)")])
    func aNestedNameKeepsItsDotsAndSpaces(sent: String, kept: String, numbered: String) {
        #expect([FileName(nested: sent).text, FileName(nested: sent).numbered(2)] == [kept, numbered])
    }

    @Test(arguments: [0, 1, 31, 32, 33, 1_000, 1_000_000])
    func theFirstFreeNumberIsFoundInFewLookUps(takenCount: Int) {
        var lookUps = 0
        let free = FileName(offered: "a").firstFreeForm { form in
            lookUps += 1
            return Int(form.filter(\.isNumber)) ?? 1 <= takenCount
        }
        #expect(free == (takenCount == 0 ? "a" : "a (\(takenCount + 1))"))
        #expect(lookUps < 80)
    }

    @Test func aPortableNameSuitsFAT() {
        #expect(FileName(nested: ".a\\b.").portable.text == ".a_b_")
        #expect(FileName(offered: "12:30 what?.log").portable.text == "12_30 what_.log")
    }
}

struct PartialRetentionTests {
    let policy = PartialRetention(maximumCount: 3, maximumBytes: 100, maximumAge: .seconds(60))

    func surplus(_ files: [(size: UInt64, age: Int)]) -> Set<String> {
        Set(policy.surplus(among: files.map { .init(name: "\($0.age)", size: $0.size, age: .seconds($0.age)) }))
    }

    @Test func theOldestGoFirstByCountAndByBytes() {
        #expect(surplus([(1, 5), (1, 1), (1, 4), (1, 2), (1, 3)]) == ["4", "5"])
        #expect(surplus([(60, 1), (50, 2), (40, 3)]) == ["2"])
    }

    @Test func theNewestMayExceedTheByteCap() { #expect(surplus([(500, 1), (1, 2)]) == ["2"]) }

    @Test func filesExpireEvenIfDatedInTheFuture() {
        #expect(surplus([(1, 61), (1, 60), (1, -5), (1, -1_000)]) == ["61", "-1000"])
    }
}

struct PartialFileTests {
    let scratch: ScratchFolder
    let folder: Folder
    let parts = FileName.partsFolder

    init() throws {
        scratch = try ScratchFolder()
        folder = try Folder(creating: scratch.path, access: .usual)
    }

    @Test(arguments: Folder.ExclusiveMove.allCases)
    func noWayOfMovingReplacesAFileOrFollowsALink(method: Folder.ExclusiveMove) throws {
        try scratch.write([1], to: "new")
        try scratch.write([2], to: "taken")
        try FileManager.default.createSymbolicLink(atPath: scratch["dangling"], withDestinationPath: "elsewhere")
        #expect(try !folder.move("new", toUnused: "taken", in: folder, by: [method]))
        #expect(try !folder.move("new", toUnused: "dangling", in: folder, by: [method]))
        #expect(try folder.move("new", toUnused: "free", in: folder, by: [method]))
        #expect(scratch.names() == ["dangling", "free", "taken"])
        #expect(try [scratch.read("free"), scratch.read("taken")] == [[1], [2]])
    }

    @Test(arguments: [[Folder.ExclusiveMove.exclusiveRename], [.hardLink, .placeholder]])
    func noWayOfMovingAFolderReplacesAnEmptyOne(methods: [Folder.ExclusiveMove]) throws {
        try scratch.write([1], to: "new/file")
        try folder.makeSubfolder("taken")
        #expect(try !folder.move("new", toUnused: "taken", in: folder, by: methods))
        #expect(try folder.move("new", toUnused: "free", in: folder, by: methods))
        #expect([scratch.names(), scratch.names(in: "free")] == [["free", "taken"], ["file"]])
    }

    @Test func onlyOneTransferHoldsAPartialFile() throws {
        let first = try #require(try PartialFile.claim("a.part", in: folder))
        try first.file.write([1, 2], at: 0)
        #expect(try PartialFile.claim("a.part", in: folder) == nil)
        first.abandon(keepingContents: true)
        #expect(try PartialFile.claim("a.part", in: folder)?.file.read(9, at: 0) == [1, 2])
    }

    @Test func onlyTheSameSourcesOrTheSameSendersStalledAttemptAreWaitedFor() throws {
        func name(sender: UInt8, stamp: UInt8) throws -> StageName {
            let summary = OfferSummary(
                name: "a", itemCount: 1, totals: OfferTotals(), skippedCount: 0, stamp: [stamp], revision: .second)
            return try StageName(summary, from: Fingerprint(digest: Array(repeating: sender, count: 32)))
        }
        let running = try #require(try PartialFile.claim(name(sender: 1, stamp: 1).text, in: folder))
        let others = try [name(sender: 2, stamp: 1), name(sender: 1, stamp: 2), name(sender: 2, stamp: 2)]
        func waiters() -> [Bool] { others.map { running.folder.lastWriteOfRunningAttempt(like: $0) != nil } }
        try scratch.setModified(Date.now.timeIntervalSince1970 + 3_600, of: parts + "/" + running.name)
        #expect(waiters() == [true, false, false])
        try scratch.setModified(Date.now.timeIntervalSince1970 - 10, of: parts + "/" + running.name)
        #expect(waiters() == [true, true, false])
        running.file.unlock()
        #expect(waiters() == [false, false, false])
    }

    @Test func aLinkInPlaceOfAPartialFileIsNotWrittenThrough() throws {
        try scratch.write([7], to: "precious")
        try FileManager.default.createDirectory(atPath: scratch[parts], withIntermediateDirectories: false)
        #expect(symlink("../precious", scratch["\(parts)/soft.part"]) == 0)
        #expect(link(scratch["precious"], scratch["\(parts)/hard.part"]) == 0)
        for name in ["soft.part", "hard.part"] {
            try #require(try PartialFile.claim(name, in: folder)).file.write([9], at: 0)
        }
        #expect(try scratch.read("precious") == [7])
    }

    @Test func aLinkInPlaceOfTheSubfolderIsRefused() throws {
        try scratch.write([7], to: "other/file")
        #expect(symlink("other", scratch[parts]) == 0)
        #expect(throws: SystemError.self) { try PartialFile.claim("a.part", in: folder) }
        #expect(scratch.names(in: "other") == ["file"])
    }

    @Test func runningTransfersDoNotPushOutAnIdlePart() throws {
        try scratch.write([1], to: "\(parts)/idle.part")
        try FileManager.default.setAttributes(
            [.modificationDate: Date(timeIntervalSinceNow: -60)], ofItemAtPath: scratch["\(parts)/idle.part"])
        let running = try (0..<34).compactMap { try PartialFile.claim("\($0).part", in: folder) }
        #expect(scratch.names(in: parts).contains("idle.part") && running.count == 34)
    }

    @Test func aTransferPrunesExpiredPartsButNotThoseInUse() throws {
        let busy = try #require(try PartialFile.claim("busy.part", in: folder))
        for name in ["old.part", "fresh.part", "stranger"] { try scratch.write([1], to: "\(parts)/\(name)") }
        for name in ["old.part", "busy.part", "stranger"] {
            try FileManager.default.setAttributes(
                [.modificationDate: Date(timeIntervalSinceNow: -8 * 86_400)], ofItemAtPath: scratch["\(parts)/\(name)"])
        }
        try PartialFile.claim("new.part", in: folder)?.abandon(keepingContents: true)
        #expect(scratch.names(in: parts) == ["busy.part", "fresh.part", "stranger"])
        withExtendedLifetime(busy) {}
    }
}
