import Foundation
import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct FolderUpdateTests {
    let scratch: ScratchFolder

    init() throws {
        scratch = try ScratchFolder()
        for name in ["a.txt", "b.txt", "sub/c.txt"] { try scratch.write(sampleBytes(1_000), to: "album/\(name)") }
    }

    @discardableResult
    func deliver(with pair: FilePair, updates: Bool = true, whenAllHasCrossed: @escaping @Sendable () -> Void = {})
        async throws -> Reports
    {
        let sending = pair.send(all: [scratch["album"]])
        let history = FolderHistory(at: scratch["history"], updates: updates)
        let saved = try await pair.nextOfferOfSeveral().save(in: scratch["inbox"], history: history) {
            if $0.completedBytes == $0.totalBytes { whenAllHasCrossed() }
        }
        return (try await sending.value, saved)
    }

    func inode(_ name: String) throws -> UInt64 { try FileStatus(path: scratch[name]).inode }

    @Test func onlyNewAndChangedFilesCrossAndNothingIsDeleted() async throws {
        try await FilePair.with { pair in
            try await deliver(with: pair, updates: false)
            let (untouched, replaced) = try (inode("inbox/album/b.txt"), inode("inbox/album/a.txt"))
            try scratch.write(sampleBytes(1_000, seed: 2), to: "album/a.txt")
            try scratch.write([1, 2, 3], to: "album/new/d.txt")
            #expect(symlink("new/d.txt", scratch["album/latest"]) == 0)
            let (sent, saved) = try await deliver(with: pair)
            #expect(sent.items[0].size - sent.items[0].resumedBytes == 1_003)
            #expect(sent.unchangedCount == 2)
            #expect(saved.unchangedCount == 2)
            #expect(sent.renamed.isEmpty)
            #expect(try scratch.read("inbox/album/latest") == [1, 2, 3])
            #expect(try scratch.snapshot("inbox/album") == scratch.snapshot("album"))
            #expect(try inode("inbox/album/b.txt") == untouched)
            #expect(try inode("inbox/album/a.txt") != replaced)
            try FileManager.default.removeItem(atPath: scratch["album/sub"])
            #expect(try await deliver(with: pair).sent.unchangedCount == 3)
        }
        #expect(scratch.names(in: "inbox") == ["album"])
        #expect(scratch.names(in: "inbox/album/sub") == ["c.txt"])
    }

    @Test func aNewTimeOrModeAloneCrossesWithoutTheContent() async throws {
        try await FilePair.with { pair in
            try await deliver(with: pair)
            try scratch.setModified(5, of: "album/a.txt")
            #expect(chmod(scratch["album/b.txt"], 0o600) == 0)
            #expect(chmod(scratch["album/sub"], 0o700) == 0)
            #expect(try await deliver(with: pair).sent.items[0].resumedBytes == 3_000)
        }
        #expect(try scratch.snapshot("inbox/album") == scratch.snapshot("album"))
    }

    @Test func aSourceEditedBehindItsOldSizeAndTimeIsSent() async throws {
        try scratch.setModified(5, of: "album/a.txt")
        try await FilePair.with { pair in
            try await deliver(with: pair)
            try scratch.write(sampleBytes(1_000, seed: 2), to: "album/a.txt")
            try scratch.setModified(5, of: "album/a.txt")
            try await deliver(with: pair)
        }
        #expect(try scratch.read("inbox/album/a.txt") == sampleBytes(1_000, seed: 2))
    }

    @Test(arguments: [true, false])
    func aFileChangedAtTheReceiverIsKeptBesideTheSendersAndNotCopiedAgain(sourceChanges: Bool) async throws {
        try scratch.setModified(5, of: "album/a.txt")
        try await FilePair.with { pair in
            try await deliver(with: pair)
            try scratch.write(sampleBytes(1_000, seed: 3), to: "inbox/album/a.txt")
            try scratch.setModified(5, of: "inbox/album/a.txt")
            if sourceChanges { try scratch.write([7], to: "album/a.txt") }
            let (sent, saved) = try await deliver(with: pair)
            #expect(
                sent.renamed == [
                    .init(path: scratch["album/a.txt"], newPath: "album/a (2).txt", reason: .changedAtReceiver)
                ])
            #expect(saved.renamed.map(\.reason) == [.changedAtReceiver])
            #expect(try scratch.read("inbox/album/a (2).txt") == scratch.read("album/a.txt"))
            try scratch.write([8], to: "album/a.txt")
            try await deliver(with: pair)
        }
        #expect(scratch.names(in: "inbox/album") == ["a (2).txt", "a.txt", "b.txt", "sub"])
        #expect(try scratch.read("inbox/album/a.txt") == sampleBytes(1_000, seed: 3))
        #expect(try scratch.read("inbox/album/a (2).txt") == [8])
    }

    @Test(arguments: ["a new mode", "a new mode that was taken back", "the user's own"])
    func aFileOfTheReceiversIsNotTakenOverForHavingTheSendersContent(cause: String) async throws {
        let name = cause == "the user's own" ? "own.txt" : "a.txt"
        try await FilePair.with { pair in
            try await deliver(with: pair)
            if cause == "the user's own" {
                for top in ["album", "inbox/album"] { try scratch.write([1], to: "\(top)/own.txt") }
                try scratch.setModified(5, of: "inbox/album/own.txt")
            } else {
                let before = try FileStatus(path: scratch["inbox/album/a.txt"])
                // The file system's clock moves in steps.
                while try FileStatus(path: scratch["inbox/album/a.txt"]).version == before.version {
                    #expect(chmod(scratch["inbox/album/a.txt"], 0o600) == 0)
                    if cause != "a new mode" { #expect(chmod(scratch["inbox/album/a.txt"], mode_t(before.mode)) == 0) }
                }
            }
            let before = try FileStatus(path: scratch["inbox/album/\(name)"])
            try await deliver(with: pair)
            try scratch.write([2], to: "album/\(name)")
            #expect(try await deliver(with: pair).sent.renamed.map(\.reason) == [.changedAtReceiver])
            #expect(try FileStatus(path: scratch["inbox/album/\(name)"]).version == before.version)
        }
    }

    @Test(arguments: [true, false])
    func aConflictThatTheUserHasSettledIsOver(keepsSendersCopy: Bool) async throws {
        try await FilePair.with { pair in
            try await deliver(with: pair)
            try scratch.write([1], to: "inbox/album/a.txt")
            try await deliver(with: pair)
            #expect(rename(scratch["inbox/album/a (2).txt"], scratch["inbox/album/a.txt"]) == 0)
            if !keepsSendersCopy { unlink(scratch["inbox/album/a.txt"]) }
            #expect(try await deliver(with: pair).sent.renamed.isEmpty)
            try scratch.write([2], to: "album/a.txt")
            try await deliver(with: pair)
        }
        #expect(try scratch.snapshot("inbox/album") == scratch.snapshot("album"))
    }

    @Test(arguments: ["inbox/album", "inbox/album/b.txt", "inbox/album/sub/c.txt"])
    func anUpdateFailsAndChangesNothingIfWhatItCountsOnIsMovedMeanwhile(path: String) async throws {
        try await FilePair.with { pair in
            try await deliver(with: pair)
            try scratch.write([1], to: "album/a.txt")
            try scratch.setModified(5, of: "album/sub/c.txt")
            let error = await #expect(throws: SessionError.self) {
                try await deliver(with: pair) { rename(scratch[path], scratch["moved"]) }
            }
            #expect(error?.message.contains("removed some of what had arrived") == true)
        }
        #expect(try scratch.read(path == "inbox/album" ? "moved/a.txt" : "inbox/album/a.txt") == sampleBytes(1_000))
    }

    @Test(arguments: ["album", "album/sub"])
    func aFolderThatArrivedReadOnlyBecomesWritableWithItsSource(path: String) async throws {
        try await FilePair.with { pair in
            for mode: mode_t in [0o500, 0o700] {
                #expect(chmod(scratch[path], mode) == 0)
                try await deliver(with: pair)
                #expect(try FileStatus(path: scratch["inbox/\(path)"]).mode == FileMode(mode))
            }
        }
    }

    /// In whichever order the folder lists them, some come before the link that they lead through.
    @Test func aLinkIsRefusedThatLeadsOutsideOnlyThroughALaterOne() async throws {
        try await FilePair.with { pair in
            try await deliver(with: pair)
            #expect(symlink("../../..", scratch["inbox/album/sub/mine"]) == 0)
            for number in 0..<20 {
                #expect(symlink("link\((number + 1) % 20)/mine/x", scratch["album/out\(number)"]) == 0)
                #expect(symlink("sub", scratch["album/link\(number)"]) == 0)
            }
            #expect(try await deliver(with: pair).sent.skippedCount == 20)
        }
        #expect(scratch.names(in: "inbox/album").count { $0.hasPrefix("link") } == 20)
        #expect(scratch.names(in: "inbox/album").count { $0.hasPrefix("out") } == 0)
    }

    @Test func anotherKeyGetsAndThenUpdatesAFolderOfItsOwn() async throws {
        try await FilePair.with { try await deliver(with: $0) }
        let first = try scratch.snapshot("inbox/album")
        try await FilePair.with { pair in
            for content: UInt8 in [1, 2] {
                try scratch.write([content], to: "album/a.txt")
                #expect(try await deliver(with: pair).sent.renamed.map(\.newPath) == ["album (2)"])
            }
        }
        #expect(scratch.names(in: "inbox") == ["album", "album (2)"])
        #expect(try scratch.snapshot("inbox/album") == first)
        #expect(try scratch.read("inbox/album (2)/a.txt") == [2])
    }

    @Test(arguments: ["the user's folder", "a link", "a damaged record", "no wish to update"])
    func aFolderThatIsNotKnownToBeThisSendersIsLeftAlone(cause: String) async throws {
        try await FilePair.with { pair in
            try await deliver(with: pair)
            if cause == "a damaged record" {
                try scratch.write([1], to: "history/" + scratch.names(in: "history")[0])
            } else if cause != "no wish to update" {
                #expect(rename(scratch["inbox/album"], scratch["moved"]) == 0)
                #expect(
                    (cause == "a link"
                        ? symlink("../moved", scratch["inbox/album"]) : mkdir(scratch["inbox/album"], 0o755)) == 0)
            }
            try scratch.write([1], to: "album/new")
            try await deliver(with: pair, updates: cause != "no wish to update")
        }
        #expect(scratch.names(in: "inbox") == ["album", "album (2)"])
        #expect(!FileManager.default.fileExists(atPath: scratch["inbox/album/new"]))
    }

    @Test func noLinkOfTheUsersIsFollowedReplacedOrLedThrough() async throws {
        try scratch.write([9], to: "outside/c.txt")
        try await FilePair.with { pair in
            try await deliver(with: pair)
            for (name, target) in ["sub": "../../outside", "a.txt": "../../outside/c.txt"] {
                try FileManager.default.removeItem(atPath: scratch["inbox/album/\(name)"])
                #expect(symlink(target, scratch["inbox/album/\(name)"]) == 0)
            }
            #expect(symlink("../../outside", scratch["inbox/album/mine"]) == 0)
            #expect(symlink("mine/c.txt", scratch["album/through"]) == 0)
            let sent = try await deliver(with: pair).sent
            #expect(Set(sent.renamed.map(\.newPath)) == ["album/sub (2)", "album/a (2).txt"])
            #expect(sent.skipped == [.init(path: scratch["album/through"], reason: .symbolicLink)])
        }
        #expect(try scratch.snapshot("outside").count == 2)
        #expect(try scratch.read("outside/c.txt") == [9])
        #expect(try scratch.read("inbox/album/sub (2)/c.txt") == sampleBytes(1_000))
    }

    @Test func aLinkThatWasDeliveredFollowsItsSource() async throws {
        try await FilePair.with { pair in
            for target in ["a.txt", "sub"] {
                unlink(scratch["album/current"])
                #expect(symlink(target, scratch["album/current"]) == 0)
                let sent = try await deliver(with: pair).sent
                #expect(sent.renamed.isEmpty)
            }
        }
        #expect(try FileManager.default.destinationOfSymbolicLink(atPath: scratch["inbox/album/current"]) == "sub")
    }

    /// Each write has a content of its own, and can turn a file into a folder or back.
    @Test(arguments: 1...3)
    func afterAnyEditsOnBothSidesTheReceiverHasItsOwnAndAllOfTheSenders(seed: UInt64) async throws {
        var (generator, serial) = (SeededGenerator(seed: seed), 0)
        func edit(_ top: String) throws -> String {
            let names = (0...Int.random(in: 0...1, using: &generator)).map { _ in
                ["a", "b", "a (2)"][Int.random(in: 0...2, using: &generator)]
            }
            let path = ([top] + names).joined(separator: "/")
            if names.count > 1 { unlink(scratch[top + "/" + names[0]]) }
            try? FileManager.default.removeItem(atPath: scratch[path])
            serial += 1
            try scratch.write(Array("\(top.first ?? " ") \(1_000 + serial)".utf8), to: path)
            return path
        }
        func files(in top: String) throws -> [String: [UInt8]] {
            try FileManager.default.subpathsOfDirectory(atPath: scratch[top]).reduce(into: [:]) {
                $0[$1] = try? scratch.read(top + "/" + $1)
            }
        }
        try await FilePair.with { pair in
            try await deliver(with: pair)
            for _ in 0..<12 {
                for top in ["album", "album", "inbox/album"] { _ = try edit(top) }
                let before = try files(in: "inbox/album")
                try await deliver(with: pair)
                let after = try files(in: "inbox/album")
                let own = before.filter { $0.value.starts(with: "i ".utf8) }
                #expect(after.filter { own[$0.key] != nil } == own)
                #expect(Set(before.keys).isSubset(of: after.keys))
                #expect(try Set(files(in: "album").values).isSubset(of: after.values))
            }
            let again = try await deliver(with: pair).sent.items[0]
            #expect(again.resumedBytes == again.size)
        }
        #expect(scratch.names(in: "inbox") == ["album"])
    }

    @Test func aHistoryThatCannotBeWrittenFailsNothing() async throws {
        try scratch.write([1], to: "history")
        try await FilePair.with { for _ in 0..<2 { try await deliver(with: $0) } }
        #expect(scratch.names(in: "inbox") == ["album", "album (2)"])
    }

    @Test func theVersionOneSampleOpens() throws {
        let record = try DeliveryRecord(contents(ofFile: storedSample("delivery-v1")))
        let file = DeliveryRecord.key(for: "a.txt", in: DeliveryRecord.key(for: "sub", in: 0))
        #expect(record.sender.bytes == Array(0..<32))
        #expect(record.name == "album")
        #expect(record.folder == FolderIdentity(inode: 12, birth: FileTime(seconds: 1_700_000_000, nanoseconds: 5)))
        #expect(record.size == 3_000)
        #expect(record.rows == [file: DeliveryRecord.Row(sourceVersion: 7, localVersion: 8)])
        #expect(record.names == [file: "a (2).txt"])
    }
}
