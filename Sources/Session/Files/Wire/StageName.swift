/// The name of the record of an unfinished offer. docs/reference/formats.md gives the layout.
struct StageName: Sendable {
    static let recordSuffix: String = ".offer"
    static let partSuffix: String = ".part"

    /// How another record stands to this one.
    enum Relation: Equatable {
        /// The same sender's offer of the same first item, or one that cannot show whose it is in any better way.
        case own
        /// Someone else's offer of the same first item. With `isUnowned`, a version wrote it that noted no sender.
        case namesake(isUnowned: Bool)
        case unrelated
    }

    private let item: String
    private let sender: String
    private let attempt: String
    private let revision: OfferRevision

    init(_ summary: OfferSummary, from sender: Fingerprint) throws(SessionError) {
        item = try Self.key(for: Array(summary.name.utf8))
        self.sender = try Self.key(for: sender.bytes)
        attempt = try Self.key(for: summary.stamp + [summary.revision.rawValue])
        revision = summary.revision
    }

    var text: String { "v2-\(item)-\(sender)-\(attempt)\(Self.recordSuffix)" }

    /// 32 hex digits.
    static func key(for bytes: [UInt8]) throws(SessionError) -> String {
        let digits = Array("0123456789abcdef".utf8)
        let text = try SHA256Hasher.hash(bytes).prefix(16).flatMap { [digits[Int($0 >> 4)], digits[Int($0 & 15)]] }
        return String(decoding: text, as: UTF8.self)
    }

    /// The name of a partial file of version 1, which is a single file's.
    static func part(size: UInt64, headDigest: [UInt8], name: String) throws(SessionError) -> String {
        try "v1-" + key(for: size.bigEndianBytes + headDigest + name.utf8) + partSuffix
    }

    /// For a transfer that nothing will resume.
    static func spare() -> String { "v2-spare-\(String(UInt64.random(in: .min ... .max), radix: 16))\(recordSuffix)" }

    /// Whether a record is that of an offer of the same, unchanged sources.
    func isSameAttempt(as record: String) -> Bool {
        record.hasPrefix("v2-\(item)-") && record.hasSuffix(attempt + Self.recordSuffix)
    }

    /// Whether a record is not this sender's, whatever its item.
    func isOthers(_ record: String) -> Bool {
        record.hasSuffix(Self.recordSuffix) && !record.split(separator: "-").contains(sender[...])
    }

    /// A sender of the first revision gives no proofs, so its stamp has to do, and a record without an owner is its own.
    func relation(to record: String) -> Relation {
        if record == "v1-\(item)\(Self.recordSuffix)" { return revision == .first ? .own : .namesake(isUnowned: true) }
        guard record.hasPrefix("v2-\(item)-"), record.hasSuffix(Self.recordSuffix) else { return .unrelated }
        let isOwn = !isOthers(record) || revision == .first && isSameAttempt(as: record)
        return isOwn ? .own : .namesake(isUnowned: false)
    }
}
