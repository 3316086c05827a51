/// One step of the log: a new membership, or the answers to some calls with what they changed. A host begins with an
/// empty one.
struct Entry: Equatable, Sendable {
    let term: Term
    let members: [Member]?
    let answers: [Answer]
    let patch: Patch?
    /// Roughly the memory that it takes.
    let size: Int

    init(term: Term, members: [Member]? = nil, answers: [Answer] = [], patch: Patch? = nil) {
        self.term = term
        self.members = members
        self.answers = answers
        self.patch = patch
        size = answers.reduce(512 + (patch?.wireSize ?? 0)) { $0 + $1.outcome.size }
    }
}

struct Answer: Equatable, Sendable {
    let call: CallID
    let floor: UInt64
    let outcome: Outcome
}

/// How a call has ended. A refusal is committed like a reply, so that a retry cannot end otherwise.
struct Outcome: Equatable, Sendable {
    enum Kind: UInt8 {
        case done, threw, threwText, unknownAction, unreadable, unwritable, tooLarge, noCapableHost
        /// The record no longer says whether the call has run.
        case forgotten
    }

    let kind: Kind
    /// The reply, or a text.
    let body: [UInt8]

    init(_ kind: Kind, _ body: [UInt8] = []) {
        self.kind = kind
        self.body = body
    }

    init(_ kind: Kind, text: String) { self.init(kind, Array(text.utf8.prefix(Limits.failureTextSize))) }

    var size: Int { 64 + body.count }
}
