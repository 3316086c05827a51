import Foundation
import Session

/// Names a peer. Two IDs are equal when their keys are, and `hash` is the same in every process.
///
/// An archive of it holds no secret. Archiving your own ID puts its key into a private folder, from where the restored
/// ID takes it.
open class MCPeerID: NSObject, NSCopying, NSSecureCoding, @unchecked Sendable {
    // The compiler cannot check a class that is open. Every stored property is a constant, or `Locked`.

    private enum Origin {
        case made(Result<PeerIdentity, MCError>)
        case given(LocalPeer)
        /// It came from the network or an archive, so its key is elsewhere.
        case named
    }

    private static let formatVersion: Int = 1
    private static let longestName: Int = 63
    /// Apps tell rows apart by object identity, so one remote peer is one object for as long as they hold it.
    private static let remote: WeakTable<String, MCPeerID> = WeakTable()

    /// The same peer in the async API.
    public let peerID: PeerID
    /// Where a browser saw it last, so that it can be invited after the browser has stopped.
    let lastSighting: Locked<NearbyPeer?> = Locked(nil)
    private let origin: Origin

    /// Creates a new peer with a new key. A name of more than 63 bytes is shortened.
    public init(displayName myDisplayName: String) {
        let name = Self.shortened(myDisplayName)
        do {
            let identity = try PeerIdentity(displayName: name)
            (peerID, origin) = (identity.peerID, .made(.success(identity)))
        } catch {
            (peerID, origin) = (Self.placeholder(named: name), .made(.failure(MCError(restating: error))))
        }
        super.init()
    }

    /// Creates a placeholder: a new peer called "unnamed".
    public override convenience init() { self.init(displayName: "unnamed") }

    /// Acts as a `LocalPeer`, with its key, security policy, discovery and log. Its key is yours to store.
    public init(localPeer: LocalPeer) {
        (peerID, origin) = (localPeer.id, .given(localPeer))
        super.init()
    }

    /// Names a peer that the async API knows.
    public init(peerID: PeerID) {
        (self.peerID, origin) = (peerID, .named)
        super.init()
    }

    /// Restores an archived ID.
    public required init?(coder: NSCoder) {
        guard coder.allowsKeyedCoding, coder.decodeInteger(forKey: "version") == Self.formatVersion,
            let digits = coder.decodeObject(of: NSString.self, forKey: "fingerprint")?.description,
            let name = coder.decodeObject(of: NSString.self, forKey: "displayName")?.description,
            let fingerprint = Fingerprint(digits), let id = try? PeerID(fingerprint: fingerprint, displayName: name)
        else { return nil }
        (peerID, origin) = (id, .named)
        super.init()
    }

    /// It does.
    open class var supportsSecureCoding: Bool { true }

    /// The name that the peer chose: neither unique nor vouched for.
    open var displayName: String { peerID.displayName }

    /// The start of the fingerprint.
    open override var hash: Int {
        Int(truncatingIfNeeded: peerID.fingerprint.bytes.prefix(8).reduce(UInt64(0)) { $0 << 8 | UInt64($1) }) & .max
    }

    /// The display name and the start of the fingerprint.
    open override var description: String { "<MCPeerID: \(peerID)>" }

    /// Compares the keys.
    open override func isEqual(_ object: Any?) -> Bool { (object as? MCPeerID)?.peerID == peerID }

    /// An ID never changes, so it is its own copy.
    open func copy(with zone: NSZone? = nil) -> Any { self }

    /// Archives the fingerprint and the name.
    open func encode(with coder: NSCoder) {
        coder.encode(Self.formatVersion, forKey: "version")
        coder.encode(NSString(string: peerID.fingerprint.description), forKey: "fingerprint")
        coder.encode(NSString(string: peerID.displayName), forKey: "displayName")
        guard case .made(.success(let identity)) = origin else { return }
        // The archive may be meant for another peer, and is good for that without the key.
        do { try Surroundings.current.keyStore.keep(identity) } catch {
            warn("the archive of \(peerID) cannot act as the local peer later: \(error.localizedDescription)")
        }
    }

    static func remote(_ id: PeerID) -> MCPeerID {
        remote.value(for: "\(id.fingerprint)\(id.displayName)") { MCPeerID(peerID: id) }
    }

    func makeLocalPeer() -> Result<LocalPeer, MCError> {
        switch origin {
        case .given(let localPeer):
            .success(localPeer)
        case .made(let identity):
            identity.map(Surroundings.current.makeLocalPeer)
        case .named:
            Result { try Surroundings.current.keyStore.identity(of: peerID) }
                .mapError(MCError.init(restating:)).map(Surroundings.current.makeLocalPeer)
        }
    }

    private static func shortened(_ name: String) -> String {
        var name = String(name.unicodeScalars.prefix(longestName + 1))
        while name.utf8.count > longestName {
            if name.count > 1 { name.removeLast() } else { name.unicodeScalars.removeLast() }
        }
        return name
    }

    /// An ID without a key, whose advertisers, browsers and sessions say why they cannot start.
    private static func placeholder(named name: String) -> PeerID {
        let digits = (0..<64).map { _ in String(Int.random(in: 0..<16), radix: 16) }.joined()
        guard let fingerprint = Fingerprint(digits),
            let id = try? PeerID(fingerprint: fingerprint, displayName: name.isEmpty ? "?" : name)
        else { preconditionFailure("64 hexadecimal digits and a name of 1 to 63 bytes make a peer ID") }
        return id
    }
}
