/// Names a peer. A peer is its key: two IDs are equal when their fingerprints are, whatever their display names.
public struct PeerID: Hashable, Sendable, Identifiable, CustomStringConvertible {
    /// The fingerprint of the peer's key.
    public let fingerprint: Fingerprint
    /// The name that the peer chose for itself: 1 to 63 bytes of UTF-8, neither unique nor vouched for.
    public let displayName: String

    /// Creates an ID. It throws if the name is empty or longer than 63 bytes.
    public init(fingerprint: Fingerprint, displayName: String) throws(SessionError) {
        guard (1...63).contains(displayName.utf8.count) else {
            throw SessionError(
                .invalidArgument,
                "a display name has 1 to 63 bytes of UTF-8, and this one has \(displayName.utf8.count)")
        }
        self.fingerprint = fingerprint
        self.displayName = displayName
    }

    /// The fingerprint.
    public var id: Fingerprint { fingerprint }

    /// The display name and the start of the fingerprint.
    public var description: String { "\(displayName) (\(fingerprint.description.prefix(8)))" }

    /// Compares the fingerprints only.
    public static func == (lhs: PeerID, rhs: PeerID) -> Bool { lhs.fingerprint == rhs.fingerprint }

    /// Hashes the fingerprint only.
    public func hash(into hasher: inout Hasher) { hasher.combine(fingerprint) }
}

extension PeerID: Codable {
    private enum CodingKeys: String, CodingKey { case version, fingerprint, displayName }

    private static let formatVersion: Int = 1

    /// Decodes the keys `version`, `fingerprint` and `displayName`.
    public init(from decoder: any Decoder) throws {
        let container: KeyedDecodingContainer<CodingKeys> = try decoder.container(keyedBy: CodingKeys.self)
        let version: Int = try container.decode(Int.self, forKey: .version)
        guard version == Self.formatVersion else {
            throw DecodingError.dataCorruptedError(
                forKey: .version, in: container,
                debugDescription: "this peer ID has format version \(version); update Vicinity to read it")
        }
        let fingerprint: Fingerprint = try container.decode(Fingerprint.self, forKey: .fingerprint)
        let displayName: String = try container.decode(String.self, forKey: .displayName)
        do { try self.init(fingerprint: fingerprint, displayName: displayName) } catch {
            throw DecodingError.dataCorruptedError(forKey: .displayName, in: container, debugDescription: error.message)
        }
    }

    /// Encodes the keys `version`, `fingerprint` and `displayName`.
    public func encode(to encoder: any Encoder) throws {
        var container: KeyedEncodingContainer<CodingKeys> = encoder.container(keyedBy: CodingKeys.self)
        try container.encode(Self.formatVersion, forKey: .version)
        try container.encode(fingerprint, forKey: .fingerprint)
        try container.encode(displayName, forKey: .displayName)
    }
}
