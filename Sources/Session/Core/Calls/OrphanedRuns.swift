/// Runs whose conversation has ended. A group keeps them for a member that is away, which will ask again.
///
/// What is not kept is noted as forgotten, so that a repeat can never run a second time.
final class OrphanedRuns {
    private struct Orphanage {
        let peer: PeerID
        let mark: SessionMark
        var runs: [UInt64: HandlerRun] = [:]
    }

    private let context: CoreContext
    private let peers: PeerTable
    private var orphanages: [Orphanage] = []

    init(of peers: PeerTable, context: CoreContext) {
        self.peers = peers
        self.context = context
    }

    var nextDeadline: Instant? { orphanages.flatMap(\.runs.values).map(\.deadline).min() }

    func keep(_ runs: [HandlerRun], of conversation: Conversation, highestNumber: UInt64) {
        let (peer, mark) = (conversation.peer, conversation.resumption.peerMark)
        if peers.backlogs == nil { peers.inbox.noteForgottenCalls(upTo: highestNumber, of: peer, mark: mark) }
        // An earlier process of the peer will not ask again.
        drop { orphanage, _ in orphanage.peer == peer && orphanage.mark != mark }
        var kept = index(for: conversation).map { orphanages.remove(at: $0) } ?? Orphanage(peer: peer, mark: mark)
        for run in runs { kept.runs[run.number] = run }
        orphanages.append(kept)
        advance()
    }

    func find(_ number: UInt64, for conversation: Conversation) -> HandlerRun? {
        index(for: conversation).flatMap { orphanages[$0].runs[number] }
    }

    func take(_ number: UInt64, for conversation: Conversation) -> HandlerRun? {
        index(for: conversation).flatMap { orphanages[$0].runs.removeValue(forKey: number) }
    }

    func mayHaveForgotten(_ number: UInt64, of conversation: Conversation) -> Bool {
        guard conversation.resumption.ownInstance == peers.inbox.instance else { return true }
        return peers.inbox.forgottenCalls(of: conversation.peer, mark: conversation.resumption.peerMark)
            .map { number <= $0 } ?? false
    }

    func advance() {
        drop { orphanage, run in
            let mayAskAgain =
                peers.isAway(orphanage.peer)
                || peers.conversation(with: orphanage.peer.fingerprint)?.resumption.peerMark == orphanage.mark
            return run.deadline <= context.now || !mayAskAgain
        }
        for orphanage in orphanages { keepNewest(of: orphanage) }
    }

    private func keepNewest(of orphanage: Orphanage) {
        var room = (count: ProtocolLimits.runningCalls, bytes: ProtocolLimits.largeParcelBytes)
        let newest = orphanage.runs.values.sorted { $0.number > $1.number }.prefix { run in
            room = (room.count - 1, room.bytes - (run.reply?.body.cost ?? 0))
            return room.count >= 0 && room.bytes >= 0
        }
        guard newest.count < orphanage.runs.count else { return }
        drop { $0.peer == orphanage.peer && $1.number < newest.last?.number ?? .max }
    }

    private func index(for conversation: Conversation) -> Int? {
        orphanages.firstIndex { $0.peer == conversation.peer && $0.mark == conversation.resumption.peerMark }
    }

    private func drop(where isUnwanted: (Orphanage, HandlerRun) -> Bool) {
        for (index, orphanage) in orphanages.enumerated() {
            for run in orphanage.runs.values.sorted(by: { $0.id < $1.id }) where isUnwanted(orphanage, run) {
                run.cancel(in: context)
                orphanages[index].runs[run.number] = nil
                peers.inbox.noteForgottenCalls(upTo: run.number, of: orphanage.peer, mark: orphanage.mark)
            }
        }
        orphanages.removeAll { $0.runs.isEmpty }
    }
}
