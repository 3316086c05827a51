extension [PeerSession.Event] {
    /// The positions of the events that only tell of a peer's visit which is over and has left nothing to read.
    var positionsOfEmptyVisits: Set<Int> {
        var visits: [PeerID: (positions: [Int], isEmpty: Bool)] = [:]
        var result: Set<Int> = []
        for (position, event) in enumerated() {
            switch event {
            // An app that has read the start of a visit is owed its end, so only a visit that starts here counts.
            case .state(let peer, .connecting):
                visits[peer] = ([position], true)
            case .state(let peer, .notConnected):
                guard let visit = visits.removeValue(forKey: peer), visit.isEmpty else { break }
                result.formUnion(visit.positions + [position])
            case .state(let peer, .connected), .interrupted(let peer), .restored(let peer), .restarted(let peer):
                visits[peer]?.positions.append(position)
            case .handshake(let credentials): visits[credentials.peer]?.positions.append(position)
            case .message(let message): visits[message.sender]?.isEmpty = false
            case .stream(let stream): visits[stream.peer]?.isEmpty = false
            case .file(let file): visits[file.peer]?.isEmpty = false
            case .offer(let offer): visits[offer.peer]?.isEmpty = false
            case .missed(let peer, _): visits[peer]?.isEmpty = false
            }
        }
        return result
    }
}
