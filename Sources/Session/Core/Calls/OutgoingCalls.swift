/// The calls that one session's app has made, from when they wait for their peer until they are answered.
///
/// A call outlives a conversation for as long as its peer is connected again or away. It is then sent once more, marked
/// as a repeat, but only to a session that will know whether it has run.
final class OutgoingCalls {
    private final class Pending {
        enum Stage {
            case waiting
            /// It counts against the peer's allowance until the reply comes, even if the app has stopped waiting.
            case underWay(ParcelSender.Lane?)
        }

        let id: CallID
        let request: CallRequest
        let deadline: Instant
        unowned let line: Line
        var stage: Stage = .waiting
        /// The peer's instance in an earlier conversation that has carried all of the request.
        var earlierInstance: [UInt8]?
        var isAwaited: Bool = true

        init(_ id: CallID, request: CallRequest, deadline: Instant, on line: Line) {
            self.id = id
            self.request = request
            self.deadline = deadline
            self.line = line
        }

        var size: Int { request.body.bytes.count }

        var mayHaveRun: Bool {
            if case .underWay(let lane) = stage, lane?.isWritten != false { true } else { earlierInstance != nil }
        }
    }

    /// All that concerns the calls to one peer.
    private final class Line {
        let peer: PeerID
        /// The one that the calls under way are in. Calls to the local peer have none.
        var conversation: Conversation?
        var allowance: Allowance = Allowance(count: ProtocolLimits.callsPerPeer)
        var waitingSmall: Queue<Pending> = Queue()
        var waitingLarge: Queue<Pending> = Queue()
        /// Calls that the app gave up between two conversations.
        var owedCancels: [CallID] = []

        init(to peer: PeerID) { self.peer = peer }

        func wait(_ call: Pending) {
            if Allowance.isLarge(call.size) { waitingLarge.append(call) } else { waitingSmall.append(call) }
        }

        func dropAbandoned() {
            while waitingSmall.first?.isAwaited == false { _ = waitingSmall.popFirst() }
            while waitingLarge.first?.isAwaited == false { _ = waitingLarge.popFirst() }
        }

        func takeAdmitted() -> Pending? {
            dropAbandoned()
            let small = waitingSmall.first.flatMap { allowance.admits($0.size) ? $0.id : nil }
            if let large = waitingLarge.first, allowance.admits(large.size), small.map({ large.id < $0 }) ?? true {
                return waitingLarge.popFirst()
            }
            return small == nil ? nil : waitingSmall.popFirst()
        }
    }

    private let context: CoreContext
    private let peers: PeerTable
    private let incoming: IncomingCalls
    private var calls: [CallID: Pending] = [:]
    private var lines: [PeerID: Line] = [:]

    init(to peers: PeerTable, incoming: IncomingCalls, context: CoreContext) {
        self.peers = peers
        self.incoming = incoming
        self.context = context
    }

    var nextDeadline: Instant? { calls.values.lazy.filter(\.isAwaited).map(\.deadline).min() }

    // MARK: From the app

    func call(_ request: CallRequest, to peer: PeerID, until deadline: Instant, as id: CallID) {
        let line = lines[peer] ?? Line(to: peer)
        let call = Pending(id, request: request, deadline: deadline, on: line)
        guard deadline > context.now else { return fail(call, .timedOut, "had no time to be sent") }
        guard line.conversation?.isDraining == false || isReachable(peer) else {
            return fail(call, .notConnected, "found no such peer in the session")
        }
        if let text = excess(of: call, over: line.conversation?.maximumMessageSize ?? incoming.maximumMessageSize) {
            return fail(call, .limitExceeded, text)
        }
        lines[peer] = line
        calls[id] = call
        context.wake(by: deadline)
        line.wait(call)
        dispatch(line)
    }

    func cancel(_ id: CallID) {
        if let call = calls[id], call.isAwaited { abandon(call, .timedOut, "was cancelled") }
    }

    // MARK: From the peer

    /// Without a conversation, the local peer has answered.
    func receive(_ reply: CallReply, to number: UInt64, in conversation: Conversation?) {
        guard let call = calls[CallID(number: number)], case .underWay(let lane) = call.stage,
            call.line.conversation === conversation
        else { return }
        if let lane { conversation?.parcels.withdraw(lane) }
        if call.isAwaited {
            context.emit(.callAnswered(call.id, reply.result(of: call.request.name, by: call.line.peer)))
        }
        remove(call)
        dispatch(call.line)
    }

    func noteReady(_ peer: PeerID) {
        if let line = lines[peer] { dispatch(line) }
    }

    func noteEnd(of conversation: Conversation) {
        guard let line = lines[conversation.peer] else { return }
        if line.conversation === conversation {
            (line.waitingSmall, line.waitingLarge) = (Queue(), Queue())
            for call in calls(on: line) {
                guard call.isAwaited else {
                    line.owedCancels = line.owedCancels.suffix(ProtocolLimits.callsPerPeer) + [call.id]
                    calls[call.id] = nil
                    continue
                }
                if call.mayHaveRun {
                    call.earlierInstance = call.earlierInstance ?? conversation.resumption.peerInstance
                }
                call.stage = .waiting
                line.wait(call)
            }
            line.conversation = nil
            line.allowance = Allowance(count: ProtocolLimits.callsPerPeer)
        }
        dropUnreachable()
    }

    /// Fails the calls to peers that are neither connected, leaving nor away.
    func dropUnreachable() {
        for line in lines.values.sorted(by: { $0.peer.fingerprint < $1.peer.fingerprint })
        where line.conversation == nil && !isReachable(line.peer) {
            for call in calls(on: line) {
                if call.isAwaited { fail(call, .notConnected, "lost its peer") }
                calls[call.id] = nil
            }
            lines[line.peer] = nil
        }
    }

    func advance() {
        let overdue = calls.values.filter { $0.isAwaited && $0.deadline <= context.now }
        // The newest first, or ending one would let an overdue one be sent.
        for call in overdue.sorted(by: { $0.id > $1.id }) { abandon(call, .timedOut, "was not answered in time") }
        dropUnreachable()
    }

    // MARK: Steps

    private func isReachable(_ peer: PeerID) -> Bool {
        guard peer != context.identity.peerID else { return (try? peers.checkIsOpen()) != nil }
        return peers.conversation(with: peer.fingerprint) != nil || peers.isAway(peer)
    }

    private func dispatch(_ line: Line) {
        guard line.peer != context.identity.peerID else { return dispatchLocally(line) }
        line.conversation = line.conversation ?? peers.conversation(with: line.peer.fingerprint)
        guard let conversation = line.conversation, !conversation.isDraining,
            conversation.clock.knowsPeersTime || !conversation.takesParcels
        else { return }
        while conversation.takesParcels, let id = line.owedCancels.popLast() {
            conversation.parcels.send(Parcel(.cancel, id.number), in: conversation.parcels.commonLane)
        }
        while let call = line.takeAdmitted() {
            guard let (cause, text) = obstacle(to: call, in: conversation) else {
                send(call, in: conversation)
                continue
            }
            fail(call, cause, text)
            remove(call)
        }
    }

    private func obstacle(to call: Pending, in conversation: Conversation) -> (CallError.Cause, String)? {
        if let earlier = call.earlierInstance, earlier != conversation.resumption.peerInstance {
            return (.notConnected, "was sent before the peer restarted")
        }
        guard conversation.takesParcels else { return (.incompatible, "needs a later version of Vicinity there") }
        return excess(of: call, over: conversation.maximumMessageSize).map { (.limitExceeded, $0) }
    }

    private func excess(of call: Pending, over limit: Int) -> String? {
        call.size > limit ? "has \(call.size) bytes, and at most \(limit) are allowed" : nil
    }

    private func send(_ call: Pending, in conversation: Conversation) {
        let lane = ParcelSender.Lane()
        var parcel = Parcel(
            .call, call.id.number, amount: conversation.clock.peersReading(at: call.deadline), name: call.request.name,
            body: call.request.body)
        parcel.head.isRepeat = call.earlierInstance != nil
        call.stage = .underWay(lane)
        call.line.allowance.take(call.size)
        conversation.parcels.send(parcel, in: lane)
    }

    private func dispatchLocally(_ line: Line) {
        while let call = line.takeAdmitted() {
            call.stage = .underWay(nil)
            line.allowance.take(call.size)
            incoming.receiveLocal(call.request, number: call.id.number, until: call.deadline)
        }
    }

    private func abandon(_ call: Pending, _ cause: CallError.Cause, _ text: String) {
        let line = call.line
        fail(call, cause, text)
        guard case .underWay(let lane) = call.stage else {
            if call.earlierInstance != nil { line.owedCancels.append(call.id) }
            remove(call)
            line.dropAbandoned()
            return dispatch(line)
        }
        guard let lane, let parcels = line.conversation?.parcels else { return incoming.cancelLocal(call.id.number) }
        if call.mayHaveRun { parcels.send(Parcel(.cancel, call.id.number), in: parcels.commonLane) }
        guard !lane.isWritten else { return }
        parcels.withdraw(lane)
        remove(call)
        dispatch(line)
    }

    private func fail(_ call: Pending, _ cause: CallError.Cause, _ text: String) {
        call.isAwaited = false
        let (outcome, fate): (CallError.Outcome, String) =
            call.mayHaveRun ? (.unknown, "it may have run") : (.notRun, "it has not run")
        let message = "the call \(call.request.name) to \(call.line.peer.displayName) \(text); \(fate)"
        context.emit(.callAnswered(call.id, .failure(CallError(outcome, cause, message))))
    }

    private func remove(_ call: Pending) {
        calls[call.id] = nil
        if case .underWay = call.stage { call.line.allowance.giveBack(call.size) }
    }

    private func calls(on line: Line) -> [Pending] { calls.values.filter { $0.line === line }.sorted { $0.id < $1.id } }
}
