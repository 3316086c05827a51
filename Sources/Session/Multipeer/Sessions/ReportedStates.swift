import Session

/// What one session has told its delegate of each peer. Each run is `connecting`, perhaps `connected`, then
/// `notConnected`.
struct ReportedStates {
    private var states: [PeerID: MCSessionState] = [:]

    var peers: Set<PeerID> { Set(states.keys) }

    subscript(peer: PeerID) -> MCSessionState { states[peer] ?? .notConnected }

    /// Gives the states to report, with the step between if one is missing.
    mutating func advance(_ peer: PeerID, to state: MCSessionState) -> [MCSessionState] {
        let steps: [MCSessionState] =
            switch (self[peer], state) {
            case (.notConnected, .connected): [.connecting, .connected]
            case (.connected, .connecting): []
            default: self[peer] == state ? [] : [state]
            }
        if let last = steps.last { states[peer] = last == .notConnected ? nil : last }
        return steps
    }
}
