import Session

/// `send --text`: a message, and the proof that it has been shown.
///
/// A flush only says that the peer's session has the message. A peertool takes its events in order, so it ends an
/// empty stream that follows the message only after it has printed that.
enum TextMessage {
    static func deliver(_ text: String, to peer: PeerID, in session: PeerSession, within limit: Duration) async throws {
        try await session.send(Array(text.utf8), to: peer)
        try await session.flush(to: peer)
        let stream = try session.openStream(named: StreamService.discard.rawValue, to: peer)
        stream.finish()
        do {
            guard try await withTimeLimit(limit, { try await stream.read() == nil }) == true else {
                throw Failure(.notFound, "\(peer.displayName) has not shown the text within \(limit.secondsText)")
            }
        } catch let error as SessionError where [.cancelled, .declined].contains(error.code) {
            throw Failure(.declined, "\(peer.displayName) did not show the text; it may need a newer peertool")
        }
    }

    /// The receiver's part, for a command that serves no other streams.
    static func confirm(on stream: PeerStream) async throws {
        // An output that could not be written has stopped the command.
        guard stream.name == StreamService.discard.rawValue, !Lifetime.isStopping, try await stream.read() == nil
        else { return stream.cancel() }
        stream.finish()
    }
}
