import Foundation
import Session
import Testing

@testable import peertool

/// A peer whose fingerprint starts with `digits`, and goes on with zeros.
func peer(_ name: String, _ digits: String) throws -> PeerID {
    let key = try #require(Fingerprint(digits + String(repeating: "0", count: 64 - digits.count)))
    return try PeerID(fingerprint: key, displayName: name)
}

final class KnownPeersTests {
    static let sample = URL(
        fileURLWithPath: "../../Fixtures/Stored/known-peers-v1", relativeTo: URL(filePath: #filePath))

    let folder = FileManager.default.temporaryDirectory.appending(path: UUID().uuidString)
    var file: KnownPeersFile { KnownPeersFile(folder: folder.path, lockPatience: .seconds(240)) }

    deinit { try? FileManager.default.removeItem(at: folder) }

    @Test(arguments: [("", "\n"), ("\u{feff}", "\r\n"), ("\n", " \n\n")])
    func theStoredSampleOpensHoweverAnEditorSavesIt(start: String, lineEnd: String) async throws {
        let text = start + (try String(contentsOf: Self.sample, encoding: .utf8)).replacing("\n", with: lineEnd)
        let known = try await KnownPeers(reading: InputLines(text.utf8))
        #expect(known.entries.map(\.peer.displayName) == ["Bob", "Zoë"])
        #expect(known.entries.map(\.role) == [.receiver, .sender])
        // The SHA-256 of Alice's public key in RFC 7748 §6.1.
        let alice = "300c9c9603b92a4b39ed3958bf9240114804db4fd373012c0ca47432d63425ae"
        #expect(known.peer(named: "ZOE\u{308}", as: .sender)?.fingerprint.description == alice)
    }

    @Test(arguments: [
        ("{\"version\":2}\nanything", "has format version 2; update peertool"),
        ("{\"version\":1}\n{\"peer\":", "line 2 of 'file' is not JSON"),
        ("{\"version\":1}\n{\"peer\":\"a\",\"id\":\"12\",\"role\":\"sender\"}", "line 2 of 'file' lacks a valid"),
        ("{}", "line 1 of 'file' does not give the format's version"),
    ])
    func aFileThatCannotBeUnderstoodIsAnErrorAndNotAnEmptyList(text: String, words: String) async {
        let failure = await #expect(throws: Failure.self) { try await KnownPeers(reading: InputLines(text.utf8)) }
        #expect(failure?.message.contains(words) == true)
    }

    @Test func aNameHasOneKeyInEachRole() throws {
        var known = KnownPeers()
        known.set(try peer("desk", "aa"), as: .receiver)
        #expect(known.standing(of: try peer("Desk", "aa"), as: .receiver) == .known)
        #expect(known.standing(of: try peer("DESK", "bb"), as: .receiver) == .changed(from: try peer("desk", "aa")))
        #expect(known.standing(of: try peer("desk", "bb"), as: .sender) == .new)
        #expect(known.standing(of: try peer("other", "aa"), as: .receiver) == .new)
    }

    @Test func aFloodOfSendersPushesOutNoReceiver() throws {
        var known = KnownPeers(entries: [.init(peer: try peer("desk", "aa"), role: .receiver)])
        known.entries += try (0..<1000).map { .init(peer: try peer("s\($0)", "bb"), role: .sender) }
        known.set(try peer("last", "cc"), as: .sender)
        #expect(known.entries.count == 1001)
        #expect(known.entries.prefix(2).map(\.peer.displayName) == ["desk", "s1"])
    }

    @Test func anotherKeyTakesANameOnlyOnRequest() async throws {
        let name = "a \"b\"\n\u{1b}[2J"
        #expect(await file.remember(try peer(name, "aa"), as: .sender) == .new)
        await file.remember(try peer(name, "bb"), as: .sender)
        #expect(try await file.read().entries.map(\.peer) == [peer(name, "aa")])
        await file.remember(try peer(name, "bb"), as: .sender, replacing: true)
        #expect(try await file.read().entries.map(\.peer) == [peer(name, "bb")])
    }

    @Test func writersAtOnceLoseNothing() async throws {
        let peers = try (10..<20).map { try peer("p\($0)", "\($0)") }
        await withTaskGroup(of: Void.self) { [file] group in
            for peer in peers { group.addTask { await file.remember(peer, as: .receiver) } }
        }
        #expect(Set(try await file.read().entries.map(\.peer)) == Set(peers))
    }

    @Test func theNameThatWasTypedIsGuardedWhateverTheHandshakeSays() async throws {
        let check = try await check(to: "desk")
        await check.remember(try peer("something else", "aa"))
        #expect(try await self.check(to: "Desk").knownPeer == peer("desk", "aa"))
    }

    @Test(arguments: [nil, "desk", "bbbb", "bbbb0000"])
    func anotherKeyUnderAKnownNameIsRefusedHoweverItWasFound(text: String?) async throws {
        await file.remember(try peer("desk", "aaaa"), as: .receiver)
        let (check, impostor) = (try await check(to: text), try credentials(of: peer("desk", "bbbb")))
        let failure = await #expect(throws: Failure.self) { try await check.judge(impostor) }
        #expect(failure?.message.hasSuffix("peertool known forget aaaa0000") == true)
    }

    @Test func aWholeFingerprintOutranksTheKnownKeyAndLeavesIt() async throws {
        let (old, other) = (try peer("desk", "aaaa"), try peer("desk", "bbbb"))
        await file.remember(old, as: .receiver)
        let check = try await check(to: other.fingerprint.description)
        try await check.judge(credentials(of: other))
        await check.remember(other)
        #expect(try await file.read().entries.map(\.peer) == [old])
    }

    @Test func everyNameMakesOneFileName() {
        #expect(KeptKey.stem(of: "../Cafe\u{301}%") == "receive-..%2fcaf\u{e9}%25")
        #expect(KeptKey.numbered(String(repeating: "é", count: 31), 10) == String(repeating: "é", count: 30) + "-10")
    }

    func check(to text: String?) async throws -> ReceiverCheck {
        try await ReceiverCheck(Arguments(), pattern: PeerPattern(text), hasComparedCode: true, file: file)
    }

    func credentials(of peer: PeerID) throws -> PeerCredentials {
        PeerCredentials(
            peer: peer, comparisonCode: "123456", isEncrypted: true, endpoint: try #require(Endpoint("192.0.2.1:1")))
    }
}
