import Foundation
import Testing

@testable import Session

struct OfferParserTests {
    func sample(_ name: String) throws -> [UInt8] { try contents(ofFile: storedSample("../Offers/\(name).offer")) }

    static func item(_ name: String = "top", isFolder: Bool = true) -> OfferRecord {
        .item(OfferItem(name: name, isFolder: isFolder))
    }

    static func folder(_ depth: Int, _ name: String = "d") -> OfferRecord { .entry(.folder(depth, name)) }

    static func file(_ depth: Int, _ name: String = "f", size: UInt64 = 0) -> OfferRecord {
        .entry(.file(depth, name, size: size))
    }

    static func entry(
        _ depth: Int, _ name: String, _ kind: OfferEntry.Kind, time: (Int64, UInt32), mode: FileMode, size: UInt64 = 0,
        version: UInt64 = 0, isRenamed: Bool = false
    ) -> OfferParser.Event {
        let modified = FileTime(seconds: time.0, nanoseconds: time.1)
        let attributes = EntryAttributes(modified: modified, mode: mode, size: size, version: version)
        return .entry(OfferEntry(depth: depth, name: name, kind: kind, attributes: attributes, isRenamed: isRenamed))
    }

    /// Why the records are refused, in an offer of the one item "top".
    func refusal(
        _ records: [OfferRecord], files: Int = 5_000, folders: Int = 5_000, size: UInt64 = 10,
        in revision: OfferRevision = .first
    ) -> String {
        let totals = OfferTotals(fileCount: files, folderCount: folders, size: size)
        let summary = OfferSummary(
            name: "top", itemCount: 1, totals: totals, skippedCount: 0, stamp: [], revision: revision)
        var bytes: [UInt8] = []
        for record in records { record.write(to: &bytes) }
        return OfferFuzzing.parse(bytes, of: summary).error?.message ?? "accepted"
    }

    @Test(arguments: [1, 2, 5, 1_000])
    func theSampleMeansWhatItsMakerWroteHoweverItIsCut(pieceSize: Int) throws {
        let (summary, channel) = try OfferFuzzing.split(sample("sample"))
        let totals = OfferTotals(fileCount: 2, folderCount: 2, size: 8)
        #expect(
            summary == OfferSummary(name: "trip", itemCount: 2, totals: totals, skippedCount: 7, stamp: Array(0..<32)))
        let head = try SHA256Hasher.hash(Array("hello".utf8))
        let events: [OfferParser.Event] = [
            .item(OfferItem(name: "trip", isFolder: true)), .item(OfferItem(name: "notes.txt", isFolder: false)),
            Self.entry(0, "", .folder, time: (1_700_000_000, 5), mode: 0o777),
            Self.entry(1, "été", .folder, time: (-1, 0), mode: 0o777),
            Self.entry(2, ".run", .file(headDigest: []), time: (1, 2), mode: 0o777, size: 3),
            Self.entry(0, "", .file(headDigest: head), time: (3, 4), mode: 0o666, size: 5),
            .content(start: 0), .bytes([97, 98, 99]), .fileEnd(.whole), .content(start: 3), .bytes([108, 111]),
            .fileEnd(.whole), .end(isIntact: true, skippedCount: 7),
        ]
        #expect(OfferFuzzing.parse(channel, of: summary, pieceSize: pieceSize) == OfferFuzzing.Outcome(events: events))
    }

    @Test(arguments: [1, 1_000])
    func theSampleOfTheSecondRevisionDoesToo(pieceSize: Int) throws {
        let (summary, channel) = try OfferFuzzing.split(sample("revision-2"))
        let expected = OfferSummary(
            name: "trip", itemCount: 3, totals: OfferTotals(fileCount: 5, folderCount: 1, linkCount: 1, size: 9),
            skippedCount: 1, stamp: Array(0..<32), revision: .second, blockCount: 4, isSizeKnown: false)
        #expect(summary == expected)
        let (head, proof) = try (SHA256Hasher.hash(Array("hello".utf8)), SHA256Hasher.hash(Array("hel".utf8)))
        let events: [OfferParser.Event] = [
            .item(OfferItem(name: "trip", isFolder: true)), .item(OfferItem(name: "gone", isFolder: false)),
            .item(OfferItem(name: "dump", isFolder: false)), Self.entry(0, "", .folder, time: (1, 2), mode: 0o700),
            Self.entry(1, "su", .file(headDigest: head), time: (1, 2), mode: 0o750, size: 5, version: 9),
            Self.entry(
                1, "log", .file(headDigest: []), time: (1, 2), mode: 0o644, size: 2, version: 9, isRenamed: true),
            Self.entry(1, "same", .file(headDigest: []), time: (1, 2), mode: 0o644, size: 1, version: 9),
            Self.entry(1, "latest", .link(target: "log"), time: (1, 2), mode: 0o777), .absent,
            Self.entry(0, "", .file(headDigest: Array(repeating: 0, count: 32)), time: (1, 2), mode: 0o600, size: .max),
            .content(start: 3, proof: proof), .bytes([108, 111]), .fileEnd(.whole), .content(start: 0), .bytes([97]),
            .change(EntryAttributes(modified: FileTime(seconds: 3, nanoseconds: 4), mode: 0o600, size: 3, version: 10)),
            .fileEnd(.leftOut), .fileEnd(.unchanged), .content(start: 0), .bytes([120, 121, 122]), .fileEnd(.whole),
            .end(isIntact: true, skippedCount: 2),
        ]
        #expect(OfferFuzzing.parse(channel, of: summary, pieceSize: pieceSize) == OfferFuzzing.Outcome(events: events))
    }

    @Test(arguments: ["sample", "revision-2"])
    func noChangedByteOfTheChannelPassesAsIntactOrBreaksARule(name: String) throws {
        let sample = try sample(name)
        let (summary, channel) = try OfferFuzzing.split(sample)
        for index in channel.indices {
            var changed = channel
            changed[index] ^= 1 << UInt8(index % 8)
            if case .end(let isIntact, _) = OfferFuzzing.parse(changed, of: summary).events.last {
                #expect(!isIntact, "byte \(index)")
            }
            #expect(OfferFuzzing.brokenRule(sample.dropLast(channel.count) + changed) == nil, "byte \(index)")
        }
    }

    @Test func theSecondRevisionMayExceedItsTotalsByATenthAndALittle() {
        func verdict(_ records: [OfferRecord]) -> String {
            refusal([Self.item(), Self.folder(0)] + records, files: 100, size: 1_000, in: .second)
        }
        func grown(to size: UInt64) -> OfferRecord { .change(OfferEntry.file(1, size: size).attributes) }
        #expect(verdict(Array(repeating: Self.file(1), count: 126)) == "accepted")
        #expect(verdict(Array(repeating: Self.file(1), count: 127)).contains("more than it announced"))
        #expect(verdict([Self.file(1), grown(to: 1_100 + 1_048_576)]) == "accepted")
        #expect(verdict([Self.file(1), grown(to: 1_101 + 1_048_576)]).contains("more than it announced"))
        #expect(verdict([Self.file(1, size: .max)]).contains("more than it announced"))
        #expect(verdict([Self.file(1)] + Array(repeating: grown(to: 1), count: 4)).contains("more than 3 times"))
        #expect(verdict([Self.file(1, size: 2), .content(start: 0), .piece(size: 3)]).contains("no file"))
        #expect(verdict([Self.file(1, size: 2), .content(start: 0), .fileEnd(.whole)]).contains("ends early"))
        #expect(refusal([Self.item(), .absent]).contains("unknown type"))
    }

    @Test(arguments: ["", ".", "..", "../a", "a/b", "/", "a\0b", "/\u{301}"])
    func aNameIsOnePathComponent(name: String) {
        #expect(refusal([Self.item(), Self.folder(0), Self.file(1, name)]).contains("a name"))
        #expect(refusal([Self.item(name)]).contains("a name"))
    }

    @Test func theItemsAreThoseThatWereShown() {
        #expect(refusal([Self.item("other")]).contains("does not begin with the name"))
        #expect(refusal([Self.item(), Self.item()]).contains("1 items"))
        #expect(refusal([Self.folder(0)]).contains("1 items"))
        #expect(refusal([Self.item(), Self.file(0)]).contains("not the item"))
        #expect(refusal([Self.item(), Self.folder(0), Self.folder(0)]).contains("not the item"))
    }

    @Test func anEntryLiesInAFolderThatIsOpen() {
        #expect(refusal([Self.item(), Self.folder(0), Self.file(2)]).contains("in no folder"))
        #expect(
            refusal([Self.item(), Self.folder(0), Self.folder(1), Self.file(1), Self.file(2)]).contains("in no folder"))
    }

    @Test func theTotalsAreThoseThatWereAccepted() {
        let start = [Self.item(), Self.folder(0)]
        #expect(refusal(start + [Self.file(1), Self.file(1)], files: 1).contains("more than it announced"))
        #expect(refusal(start + [Self.folder(1)], folders: 1).contains("more than it announced"))
        #expect(refusal(start + [Self.file(1, size: 11)]).contains("more than it announced"))
        #expect(
            refusal(start + [Self.file(1, size: 1), Self.file(1, size: .max)], size: .max).contains("more than it"))
        #expect(refusal(start + [.end(digest: Array(repeating: 0, count: 32))]).contains("less than it announced"))
    }

    @Test func contentBelongsToAWaitingFile() {
        let start = [Self.item(), Self.folder(0)]
        #expect(refusal(start + [.content(start: 0)]).contains("no file"))
        #expect(refusal(start + [Self.file(1, size: 3), .content(start: 4)]).contains("no file"))
    }

    @Test func eachLimitHoldsFromItsStatedFigure() {
        let start = [Self.item(), Self.folder(0)]
        #expect(refusal(start + (1...128).map { Self.folder($0) }) == "accepted")
        #expect(refusal(start + (1...129).map { Self.folder($0) }).contains("128 folders deep"))
        // "top" and 15 times 256 bytes leave 253 for the last slash and name.
        let long = start + (1...15).map { Self.folder($0, String(repeating: "x", count: 255)) }
        #expect(refusal(long + [Self.file(16, String(repeating: "x", count: 252))]) == "accepted")
        #expect(refusal(long + [Self.file(16, String(repeating: "x", count: 253))]).contains("4096 bytes"))
        #expect(refusal(start + repeatElement(Self.file(1), count: 2_048)) == "accepted")
        #expect(refusal(start + repeatElement(Self.file(1), count: 2_049)).contains("2048 files ahead"))
    }
}
