/// A disconnect that is under way. Its outcome is kept for whoever comes to wait, and no cancellation ends that wait.
final class Goodbye: Sendable {
    private enum State {
        case underWay([CheckedContinuation<SessionError?, Never>])
        case over(SessionError?)
    }

    let call: CallID
    private let state: Guarded<State> = Guarded(.underWay([]))

    init(_ call: CallID) { self.call = call }

    /// Why a peer may lack something that was sent to it, if one may.
    var outcome: SessionError? {
        get async {
            await withCheckedContinuation { continuation in
                state.withLock { state in
                    switch state {
                    case .underWay(let waiting): state = .underWay(waiting + [continuation])
                    case .over(let failure): continuation.resume(returning: failure)
                    }
                }
            }
        }
    }

    func end(with result: Result<PeerID?, SessionError>) {
        let failure: SessionError? = if case .failure(let error) = result { error } else { nil }
        let earlier = state.withLock { state in
            defer { state = .over(failure) }
            return state
        }
        guard case .underWay(let waiting) = earlier else { return }
        for continuation in waiting { continuation.resume(returning: failure) }
    }
}
