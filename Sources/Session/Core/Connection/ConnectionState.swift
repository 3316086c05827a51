/// Where a connection stands. It passes through these in order, and can end from any of them.
enum ConnectionState {
    /// The transport has yet to open it.
    case dialling(Opening)
    /// One that is held writes nothing.
    case handshaking(Opening, deadline: Instant, isHeld: Bool)
    /// Both keys are known, and an invitation or a resumption is under way.
    case negotiating
    case connected
    case ended(SessionError, Ending)

    enum Ending: Equatable {
        /// This side has ended it without a word.
        case dropped
        /// The goodbye is written once all that came before the end has been counted.
        case goodbyeOwed(CloseReason)
        case goodbyeWritten
        case closedByPeer(CloseReason)
        /// The transport has ended it, without a goodbye from either side.
        case broken
    }
}
