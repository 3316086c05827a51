/// Connections that have ended and still have their sockets, and the calls that wait for those to close.
///
/// A side that says goodbye waits for the other to close. Closing first could reset the connection and destroy it.
final class Closings {
    private struct Closing {
        let connection: Connection
        var deadline: Instant
        /// Until then, a peer that still sends heartbeats is taken to be catching up with our goodbye.
        var limit: Instant?
    }

    private struct Wait {
        let call: CallID
        var connections: [ConnectionID]
        /// Conversations that are still draining, and may yet move to another connection.
        var conversations: [Conversation]
        var deadline: Instant?
        /// Why one of them may not have delivered everything.
        var failure: SessionError?

        var isOver: Bool { connections.isEmpty && conversations.isEmpty }
    }

    private let context: CoreContext
    private var closings: SerialTable<Connection, Closing> = SerialTable()
    private var strangers: FairShare<ConnectionID>
    private var waits: [Wait] = []

    init(context: CoreContext) {
        self.context = context
        strangers = FairShare(capacity: context.limits.lingeringSockets)
    }

    var nextDeadline: Instant? { (closings.values.map(\.deadline) + waits.compactMap(\.deadline)).min() }

    func begin(_ connection: Connection, because error: SessionError) {
        // A handshake that fails on a mismatch has last words too: the preamble, message 3 or the empty record.
        let explainsMismatch =
            connection.hasUnsentBytes && [.incompatible, .sharedKeyMismatch, .encryptionMismatch].contains(error.code)
        guard explainsMismatch || connection.hasWrittenGoodbye, error.code != .connectionLost,
            let host = connection.route?.route.host
        else { return closeSocket(connection.id) }
        // A former member is not pushed out: our last messages may still be on their way to it.
        let wasMember = connection.conversationID != nil && error.isOwnLeaving
        closings[connection.id] = Closing(
            connection: connection, deadline: context.now + ProtocolLimits.drainTimeout,
            limit: wasMember ? context.now + ProtocolLimits.longestLinger : nil)
        if !wasMember, let oldest = strangers.insert(connection.id, from: host) { closeSocket(oldest) }
    }

    func noteBytes(on id: ConnectionID) {
        guard let limit = closings[id]?.limit else { return }
        closings[id]?.deadline = min(limit, context.now + ProtocolLimits.drainTimeout)
    }

    func didWrite(on connection: Connection) {
        if closings[connection.id] != nil, !connection.hasUnsentBytes { context.perform(.finishWriting(connection.id)) }
    }

    func closeSocket(_ id: ConnectionID) {
        guard let connection = context.connections[id] else { return }
        var lastBytes: [UInt8] = []
        connection.write { bytes in
            lastBytes = Array(bytes)
            return bytes.count
        }
        context.perform(.close(id, lastBytes: lastBytes))
        context.removeConnection(id)
        closings.remove(id)
        strangers.remove(id)
        for index in waits.indices { waits[index].connections.removeAll { $0 == id } }
        finishWaits()
    }

    func finish(
        _ call: CallID, whenClosed connections: [Connection], and conversations: [Conversation], failure: SessionError?
    ) {
        waits.append(
            Wait(call: call, connections: connections.map(\.id), conversations: conversations, failure: failure))
        finishWaits()
    }

    func noteEnd(of conversation: Conversation, failure: SessionError?) {
        let last = conversation.carrier.connection.flatMap { context.connections[$0.id] }
        for index in waits.indices where waits[index].conversations.contains(where: { $0 === conversation }) {
            waits[index].conversations.removeAll { $0 === conversation }
            waits[index].failure = waits[index].failure ?? failure
            if let last { waits[index].connections.append(last.id) }
        }
        finishWaits()
    }

    /// Waits only long enough for a goodbye to reach a live peer. What cannot go at once is dropped.
    func hurry(_ call: CallID) {
        guard let index = waits.firstIndex(where: { $0.call == call }), waits[index].deadline == nil else { return }
        waits[index].deadline = context.now + ProtocolLimits.hurriedGoodbye
        for conversation in waits[index].conversations { conversation.hurry() }
    }

    func advance() {
        let overdue = closings.values.filter { $0.deadline <= context.now }.map(\.connection.id)
        let hurried = waits.filter { $0.deadline.map { $0 <= context.now } ?? false }.flatMap(\.connections)
        for id in overdue + hurried { closeSocket(id) }
    }

    private func finishWaits() {
        for wait in waits where wait.isOver { context.finish(wait.call, failure: wait.failure) }
        waits.removeAll(where: \.isOver)
    }
}
