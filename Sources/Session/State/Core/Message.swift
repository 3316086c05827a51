/// What members tell each other. A link delivers messages in order until it ends.
enum Message: Equatable, Sendable {
    /// The sender shares this model. Nothing else is sent before the peer has said so.
    case hello
    case standing(Standing)
    /// A committed state, which needs no term to be true.
    case snapshot(Snapshot)
    /// Asks for a snapshot.
    case fetch
    /// The sender is in the middle of receiving a long message, and cannot answer it yet.
    case pulse
    case append(Append)
    case receipt(Receipt)
    /// Asks for a vote. A trial only asks whether it would be given.
    case ballot(Term, last: Position, isTrial: Bool)
    case vote(Term, isTrial: Bool)
    /// The sender is in this term, and so has refused an append or a ballot.
    case outdated(Term)
    /// The host of this term has stepped down in the receiver's favour.
    case takeOver(Term)
    case request(Request)
}

/// How things stand with a peer. It comes before any message that depends on it.
struct Standing: Equatable, Sendable {
    enum Role: UInt8 { case adrift, following, hosting }

    let incarnation: UInt64
    /// That of its model.
    let version: UInt64
    let role: Role
    /// The number of the leave that it asks for, or 0.
    let leave: UInt64
    /// Of what it has committed. It is `nil` without a state.
    let history: History?
}

struct Append: Equatable, Sendable {
    let term: Term
    /// It rises when the host starts over with this follower, so that refusals of earlier appends can be told apart.
    let attempt: UInt64
    let previous: Position
    let entries: [Entry]
    let commitIndex: UInt64
    /// The host's clock.
    let time: Time
    let wantsReceipt: Bool
    /// The host cannot run actions on this value, and only keeps the log until a member can.
    let seeksSuccessor: Bool
    /// The receiver's leave, once it no longer counts, or 0.
    let grantedLeave: UInt64
}

struct Receipt: Equatable, Sendable {
    let term: Term
    let attempt: UInt64
    let isAccepted: Bool
    /// How far the logs are the same, or in a refusal the follower's commit index.
    let index: UInt64
    let volunteers: Bool
}

struct Request: Equatable, Sendable {
    let term: Term
    let call: CallID
    /// The caller waits for none of its calls below this number.
    let floor: UInt64
    /// The caller's commit index when it first sent the call. Any answer has a higher index.
    let since: UInt64
    /// On the host's clock.
    let deadline: Time
    let action: Action
}

struct Action: Equatable, Sendable {
    let name: String
    let body: [UInt8]
}
