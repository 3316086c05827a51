/// A DNS message: the content of one Multicast DNS datagram.
///
/// A decoded message remembers how it was laid out, so ``encoded()`` gives back the bytes that came in.
public struct DNSMessage: Hashable, Sendable {
    /// One of the three lists of records, in wire order.
    public enum Section: Hashable, Sendable, CaseIterable {
        /// Answers; in a query, the answers that the asker already knows.
        case answer
        /// In a probe, the records that the sender wants to own.
        case authority
        /// Records that the receiver will probably need next.
        case additional
    }

    /// The bytes before the first question.
    package static var headerLength: Int { 12 }

    /// The number that pairs a unicast reply with its query; zero in multicast.
    public var id: UInt16
    /// The second 16 bits of the header.
    public var flags: DNSFlags
    /// The questions.
    public var questions: [DNSQuestion]
    /// The answer section.
    public var answers: [ResourceRecord]
    /// The authority section.
    public var authorities: [ResourceRecord]
    /// The additional section.
    public var additionals: [ResourceRecord]
    /// Whatever followed the last record in the datagram.
    public var trailingBytes: [UInt8] = []

    /// Creates a message; by default, an empty query.
    public init(
        id: UInt16 = 0, flags: DNSFlags = .query, questions: [DNSQuestion] = [], answers: [ResourceRecord] = [],
        authorities: [ResourceRecord] = [], additionals: [ResourceRecord] = []
    ) {
        self.id = id
        self.flags = flags
        self.questions = questions
        self.answers = answers
        self.authorities = authorities
        self.additionals = additionals
    }

    /// The records of one section.
    public subscript(section: Section) -> [ResourceRecord] {
        get {
            switch section {
            case .answer: answers
            case .authority: authorities
            case .additional: additionals
            }
        }
        set {
            switch section {
            case .answer: answers = newValue
            case .authority: authorities = newValue
            case .additional: additionals = newValue
            }
        }
    }
}
