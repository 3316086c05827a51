/// Lets its holder find one peer, be sure of its key, and become trusted by it. Keep it as secret as a password.
public struct PairingTicket: Hashable, Sendable, Identifiable, CustomStringConvertible, CustomReflectable {
    /// How long a ticket works.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Validity: Hashable, Sendable {
        /// For one peer, within this time.
        case once(within: Duration)
        /// For any number of peers until it is withdrawn, as a printed label needs.
        case lasting
    }

    static let secretSize: Int = 16
    private static let formatVersion: UInt8 = 1
    private static let checksumSize: Int = 6

    /// The key of the peer that issued it.
    public let issuer: Fingerprint
    let secret: [UInt8]
    /// What the issuer stores in place of the secret.
    let digest: [UInt8]
    private let bytes: [UInt8]

    init(issuer: Fingerprint, secret: [UInt8]) throws(SessionError) {
        let body = [Self.formatVersion] + issuer.bytes + secret
        self.issuer = issuer
        self.secret = secret
        digest = try SHA256Hasher.hash(Array("vicinity ticket".utf8) + issuer.bytes + secret)
        bytes = body + (try SHA256Hasher.hash(body)).prefix(Self.checksumSize)
    }

    /// Reads a ticket as a person has typed or pasted it. Case, spaces, punctuation and text around it do not matter.
    ///
    /// It throws `invalidArgument` for a typo, with what to look for, and `incompatible` for a ticket of a later version.
    public init(_ text: String) throws(SessionError) {
        var tickets: Set<PairingTicket> = []
        var failure = SessionError(.invalidArgument, "that is not a ticket: a ticket starts with \(TicketText.prefix)")
        for reading in TicketText.readings(of: text, size: 1 + Fingerprint.size + Self.secretSize + Self.checksumSize) {
            do { tickets.insert(try PairingTicket(bytes: reading.get())) } catch { failure = error }
        }
        guard let ticket = tickets.first else { throw failure }
        guard tickets.count == 1 else {
            throw SessionError(.invalidArgument, "the text holds \(tickets.count) different tickets; give only one")
        }
        self = ticket
    }

    private init(bytes: [UInt8]) throws(SessionError) {
        let body: [UInt8] = bytes.dropLast(Self.checksumSize)
        guard try SHA256Hasher.hash(body).starts(with: bytes.suffix(Self.checksumSize)) else {
            throw SessionError(.invalidArgument, "the ticket has a typo: its checksum does not match")
        }
        guard body[0] == Self.formatVersion else {
            throw SessionError(.incompatible, "the ticket has format version \(body[0]); update Vicinity to use it")
        }
        try self.init(issuer: Fingerprint(digest: Array(body.dropFirst())), secret: body.suffix(Self.secretSize))
    }

    /// 103 capitals, digits and hyphens, which a QR code holds in its alphanumeric mode.
    public var text: String { TicketText.encode(bytes) }

    /// Eight hexadecimal digits that name it to its issuer, and give nothing away.
    public var id: String { Self.id(ofDigest: digest) }

    /// The ID only. The secret is in ``text``.
    public var description: String { "ticket \(id)" }

    /// Shows the issuer only, which keeps the secret out of logs and dumps.
    public var customMirror: Mirror { Mirror(self, children: ["issuer": issuer]) }

    static func id(ofDigest digest: [UInt8]) -> String { String(Fingerprint(digest: digest).description.prefix(8)) }
}
