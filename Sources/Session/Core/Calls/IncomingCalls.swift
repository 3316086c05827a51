/// One run of a handler.
final class HandlerRun {
    let id: RunID
    let number: UInt64
    let deadline: Instant
    let size: Int
    /// It is set once the handler has returned.
    var reply: CallReply?
    var isCancelled: Bool = false

    init(_ id: RunID, number: UInt64, deadline: Instant, size: Int) {
        self.id = id
        self.number = number
        self.deadline = deadline
        self.size = size
    }
}

/// The calls that peers have made to one session: whether each may run, and where its reply goes.
final class IncomingCalls {
    /// The calls of one conversation, or of the local peer.
    private final class Desk {
        let conversation: Conversation?
        var running: [UInt64: HandlerRun] = [:]
        var allowance: Allowance = Allowance(count: ProtocolLimits.callsPerPeer)
        /// In a group, replies stay until they are confirmed, in case the caller has to ask again.
        var unconfirmed: Queue<(run: HandlerRun, lane: ParcelSender.Lane)> = Queue()
        var highestNumber: UInt64 = 0

        init(for conversation: Conversation?) { self.conversation = conversation }
    }

    var handledNames: Set<String> = []
    private let context: CoreContext
    private let peers: PeerTable
    /// For calls from the local peer.
    let maximumMessageSize: Int
    private let orphans: OrphanedRuns
    private let localDesk: Desk = Desk(for: nil)
    private var desks: SerialTable<Conversation, Desk> = SerialTable()
    /// Each handler that has not returned, with the desk that waits for it, if one does.
    private var runs: [RunID: (run: HandlerRun, desk: Desk?)] = [:]

    init(from peers: PeerTable, maximumMessageSize: Int, context: CoreContext) {
        self.peers = peers
        self.maximumMessageSize = maximumMessageSize
        self.context = context
        orphans = OrphanedRuns(of: peers, context: context)
    }

    var nextDeadline: Instant? {
        .earliest(runs.values.lazy.map(\.run).filter { !$0.isCancelled }.map(\.deadline).min(), orphans.nextDeadline)
    }

    // MARK: From callers

    func receive(call parcel: Parcel, in conversation: Conversation) {
        let desk = desks[conversation.id] ?? Desk(for: conversation)
        desks[conversation.id] = desk
        let number = parcel.head.subject
        guard desk.running[number] == nil else {
            return conversation.carrier.close(.violation, because: .violation("a call's number came twice"))
        }
        desk.highestNumber = max(desk.highestNumber, number)
        if parcel.head.isRepeat {
            if let run = orphans.take(number, for: conversation) { return adopt(run, at: desk) }
            if orphans.mayHaveForgotten(number, of: conversation) { return refuse(number, .forgotten, at: desk) }
        }
        start(
            CallRequest(name: parcel.head.name, body: parcel.body), number: number,
            until: conversation.clock.time(ofReading: parcel.head.amount), at: desk)
    }

    func receive(cancelOf number: UInt64, in conversation: Conversation) {
        (desks[conversation.id]?.running[number] ?? orphans.find(number, for: conversation))?.cancel(in: context)
    }

    func receiveLocal(_ request: CallRequest, number: UInt64, until deadline: Instant) {
        start(request, number: number, until: deadline, at: localDesk)
    }

    func cancelLocal(_ number: UInt64) { localDesk.running[number]?.cancel(in: context) }

    // MARK: From the app

    func finish(_ id: RunID, with reply: CallReply) {
        guard let (run, desk) = runs.removeValue(forKey: id) else { return }
        run.reply = reply
        guard let desk else { return orphans.advance() }
        desk.running[run.number] = nil
        desk.allowance.giveBack(run.size)
        answer(run, with: reply, at: desk)
    }

    // MARK: Time and ends

    func advance() {
        for (run, _) in sortedRuns where run.deadline <= context.now { run.cancel(in: context) }
        for desk in desks.values { dropConfirmed(at: desk) }
        orphans.advance()
    }

    func noteEnd(of conversation: Conversation) {
        guard let desk = desks.remove(conversation.id) else { return }
        dropConfirmed(at: desk)
        for run in desk.running.values { runs[run.id]?.desk = nil }
        let left = Array(desk.running.values) + desk.unconfirmed.elements.map(\.run)
        orphans.keep(left, of: conversation, highestNumber: desk.highestNumber)
    }

    func close() {
        handledNames = []
        for (run, _) in sortedRuns { run.cancel(in: context) }
    }

    // MARK: Steps

    private var sortedRuns: [(run: HandlerRun, desk: Desk?)] { runs.values.sorted { $0.run.id < $1.run.id } }

    private func start(_ request: CallRequest, number: UInt64, until deadline: Instant, at desk: Desk) {
        let size = request.body.bytes.count
        // A caller that does not read its replies gets no further ones made.
        let count = desk.allowance.count + (desk.conversation?.parcels.unwrittenReplyCount ?? 0)
        guard desk.conversation?.isDraining != true else { return refuse(number, .leaving, at: desk) }
        guard handledNames.contains(request.name) else { return refuse(number, .noHandler, at: desk) }
        guard deadline > context.now else { return refuse(number, .late, at: desk) }
        guard desk.allowance.admits(size), count < ProtocolLimits.callsPerPeer, runs.count < ProtocolLimits.runningCalls
        else { return refuse(number, .busy, at: desk) }
        let run = HandlerRun(context.makeSerial(), number: number, deadline: deadline, size: size)
        adopt(run, at: desk)
        context.wake(by: deadline)
        let caller = desk.conversation?.peer ?? context.identity.peerID
        let call = ArrivedCall(name: request.name, body: request.body, caller: caller, deadline: deadline)
        context.emit(.callArrived(peers.inbox.sessionID, run.id, call))
    }

    private func adopt(_ run: HandlerRun, at desk: Desk) {
        if let reply = run.reply { return answer(run, with: reply, at: desk) }
        runs[run.id] = (run, desk)
        desk.running[run.number] = run
        desk.allowance.take(run.size)
    }

    private func answer(_ run: HandlerRun, with reply: CallReply, at desk: Desk) {
        var reply = reply
        let limit = desk.conversation?.maximumMessageSize ?? maximumMessageSize
        if reply.status == .done, reply.body.bytes.count > limit {
            reply = CallReply(
                .failed, "the reply has \(reply.body.bytes.count) bytes, and at most \(limit) are allowed")
        }
        guard let lane = send(reply, to: run.number, at: desk), peers.backlogs != nil else { return }
        dropConfirmed(at: desk)
        desk.unconfirmed.append((run, lane))
    }

    private func refuse(_ number: UInt64, _ status: CallReply.Status, at desk: Desk) {
        _ = send(CallReply(status), to: number, at: desk)
    }

    private func send(_ reply: CallReply, to number: UInt64, at desk: Desk) -> ParcelSender.Lane? {
        guard let conversation = desk.conversation else {
            context.post(.answeredLocally(number, reply), to: peers.inbox.sessionID)
            return nil
        }
        let lane = ParcelSender.Lane()
        lane.reservation = reply.reservation
        conversation.parcels.send(reply.parcel(for: number), in: lane)
        return lane
    }

    private func dropConfirmed(at desk: Desk) {
        while let lane = desk.unconfirmed.first?.lane, lane.isWritten,
            desk.conversation?.carrier.hasConfirmed(frameCount: lane.frameCount) == true
        {
            _ = desk.unconfirmed.popFirst()
        }
    }
}

extension HandlerRun {
    func cancel(in context: CoreContext) {
        guard !isCancelled, reply == nil else { return }
        isCancelled = true
        context.emit(.runCancelled(id))
    }
}
