import Session
import Testing

@testable import VicinityMultipeer

@Suite(.timeLimit(.minutes(5)))
struct PeerIDTests {
    private let stored = URL(filePath: #filePath).deletingLastPathComponent().appending(path: "../../Fixtures/Stored")
    /// SHA-256 of Alice's public key in RFC 7748 §6.1.
    private let fingerprint = "300c9c9603b92a4b39ed3958bf9240114804db4fd373012c0ca47432d63425ae"

    private func scratch() -> URL {
        _ = Sandbox.discovery
        return Sandbox.folder.appending(path: UUID().uuidString)
    }

    @Test func peersOfOneNameDifferAndACopyDoesNot() {
        let one = Sandbox.peer("twin")
        #expect(one != Sandbox.peer("twin"))
        #expect(one.copy() as? MCPeerID == one)
    }

    @Test func theHashIsTheStartOfTheFingerprint() throws {
        let id = MCPeerID(peerID: try PeerID(fingerprint: #require(Fingerprint(fingerprint)), displayName: "a"))
        #expect(id.hashValue == 0x300c_9c96_03b9_2a4b)
    }

    @Test(arguments: [
        (String(repeating: "a", count: 66), String(repeating: "a", count: 63)),
        (String(repeating: "é", count: 33), String(repeating: "é", count: 31)),
        (String(repeating: "a", count: 57) + "🇳🇴", String(repeating: "a", count: 57)),
        ("e" + String(repeating: "\u{301}", count: 40), "e" + String(repeating: "\u{301}", count: 31)),
    ])
    func aLongNameIsShortenedBetweenCharacters(name: String, expected: String) {
        #expect(Array(Sandbox.peer(name).displayName.utf8) == Array(expected.utf8))
    }

    @Test func anEmptyNameIsReportedWhenItIsUsed() async throws {
        let app = App(Sandbox.peer(""), type: Sandbox.newType())
        app.start()
        #expect(try await app.errors.wait(count: 2).allSatisfy { $0.localizedDescription.contains("1 to 63 bytes") })
    }

    @Test(arguments: [false, true])
    func anArchivedIDComesBackAsTheSamePeerAndConnects(isSecure: Bool) async throws {
        func archive() throws -> (Data, PeerID) {
            let id = Sandbox.peer("bob")
            return (try NSKeyedArchiver.archivedData(withRootObject: id, requiringSecureCoding: isSecure), id.peerID)
        }
        let (data, original) = try archive()
        let restored = try #require(
            isSecure
                ? NSKeyedUnarchiver.unarchivedObject(ofClass: MCPeerID.self, from: data)
                : NSKeyedUnarchiver.unarchiveObject(with: data) as? MCPeerID)
        let type = Sandbox.newType()
        let (bob, alice) = (App(restored, type: type), App(Sandbox.peer("alice"), type: type))
        try await bob.connect(to: alice)
        #expect(alice.session.connectedPeers.map(\.peerID) == [original])
    }

    @Test func anArchiveHoldsNoPrivateKey() throws {
        let id = Sandbox.peer("bob")
        let archive = try NSKeyedArchiver.archivedData(withRootObject: id, requiringSecureCoding: true)
        let file = try Data(contentsOf: Sandbox.folder.appending(path: "keys/\(id.peerID.fingerprint).archived"))
        let key = file[7..<39]
        #expect(archive.range(of: key) == nil)
        let plist = try #require(PropertyListSerialization.propertyList(from: archive, format: nil) as? [String: Any])
        let objects = try #require(plist["$objects"] as? [Any])
        #expect(Set(objects.compactMap { $0 as? String }) == ["$null", "bob", id.peerID.fingerprint.description])
    }

    @Test func anIDWhoseKeyIsElsewhereCannotActAndTheDelegatesAreTold() async throws {
        _ = Sandbox.discovery
        let app = App(MCPeerID(peerID: try PeerIdentity(displayName: "far").peerID), type: Sandbox.newType())
        app.start()
        for error in try await app.errors.wait(count: 2) {
            #expect(error.localizedDescription.contains("its key is not in"))
        }
        #expect(app.session.peerSession == nil)
    }

    @Test func theStoredArchiveAndKeyOpen() throws {
        let archive = try Data(contentsOf: stored.appending(path: "mc-peer-id-v1.archive"))
        let id = try #require(try NSKeyedUnarchiver.unarchivedObject(ofClass: MCPeerID.self, from: archive))
        #expect(id.displayName == "Zoë")
        let folder = scratch()
        try FileManager.default.copyItem(at: stored.appending(path: "peer-keys-v1"), to: folder)
        #expect(try KeyStore(folder: folder).identity(of: id.peerID).peerID.fingerprint.description == fingerprint)
    }

    @Test func keysThatAreNeverRestoredAreBoundedAndDoNotPushOutOneThatIs() throws {
        let store = KeyStore(folder: scratch(), capacity: 3)
        let identities = try (0..<8).map { try PeerIdentity(displayName: "peer \($0)") }
        try store.keep(identities[0])
        _ = try store.identity(of: identities[0].peerID)
        for identity in identities { try store.keep(identity) }
        #expect(store.folder.filesNewestFirst.count == 4)
        #expect(try store.identity(of: identities[0].peerID).peerID == identities[0].peerID)
        #expect(try store.identity(of: identities[7].peerID).peerID == identities[7].peerID)
    }

    @Test func aDamagedKeyIsAnErrorAndStays() throws {
        let (store, identity) = (KeyStore(folder: scratch()), try PeerIdentity(displayName: "bob"))
        try store.keep(identity)
        try Data("junk".utf8).write(to: store.folder.filesNewestFirst[0].url)
        #expect(throws: SessionError.self) { try store.identity(of: identity.peerID) }
        #expect(try Data(contentsOf: store.folder.filesNewestFirst[0].url) == Data("junk".utf8))
    }

    @Test func rawValuesAndErrorsAreApples() {
        #expect([MCSessionState.notConnected, .connecting, .connected].map(\.rawValue) == [0, 1, 2])
        #expect([MCSessionSendDataMode.reliable, .unreliable].map(\.rawValue) == [0, 1])
        #expect([MCEncryptionPreference.optional, .required, .none].map(\.rawValue) == [0, 1, 2])
        let codes = [
            MCError.unknown, .notConnected, .invalidParameter, .unsupported, .timedOut, .cancelled, .unavailable,
        ]
        #expect(codes.map(\.rawValue) == Array(0...6))
        let error: any Error = MCError(.timedOut, message: "too late")
        #expect((error as NSError).domain == "MCErrorDomain")
        #expect((error as NSError).code == 4)
        #expect(error.localizedDescription == "too late")
        #expect(MCError.timedOut ~= error)
    }
}
