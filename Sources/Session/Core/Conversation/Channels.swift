/// The streams and files to and from one peer: their frames, the app's commands, and the writes that wait for room.
final class Channels {
    private let context: CoreContext
    private let inbox: Inbox
    private let peer: PeerID
    private let carrier: Carrier
    private let settings: ConnectionSettings
    private var table: ChannelTable
    private var timeouts: ChannelTimeouts = ChannelTimeouts()
    private var waitingWrites: [(channel: UInt32, bytes: [UInt8], call: CallID)] = []
    /// Channels whose end follows the writes that still wait.
    private var finishing: Set<UInt32> = []
    /// Streams that are reset once the last of what their app wrote is out.
    private var abandoned: Set<UInt32> = []
    /// Why nothing more is taken from the app or opened by the peer.
    private var closure: SessionError?

    init(
        with peer: PeerID, over carrier: Carrier, role: Role, settings: ConnectionSettings, inbox: Inbox,
        context: CoreContext
    ) {
        self.peer = peer
        self.carrier = carrier
        self.settings = settings
        self.inbox = inbox
        self.context = context
        table = ChannelTable(role: role)
    }

    var canWrite: Bool { table.mayWrite }
    var isDrained: Bool { table.isDrained }
    var isEmpty: Bool { table.isEmpty }
    var nextDeadline: Instant? { timeouts.nextDeadline }

    // MARK: From the app

    func open(_ header: ChannelHeader) throws(SessionError) -> StreamID {
        let nameSize = header.name.utf8.count
        guard (1...255).contains(nameSize) else {
            throw SessionError(
                .invalidArgument, "a stream or file name has 1 to 255 bytes of UTF-8, and this one has \(nameSize)")
        }
        guard let id = table.openOwn(makeChannel(for: header), limit: settings.maximumChannels) else {
            throw SessionError(
                .limitExceeded,
                "\(settings.maximumChannels) streams and files to \(peer.displayName) are open already; "
                    + "finish or cancel some")
        }
        carrier.send(.open(channel: id, header))
        return streamID(id)
    }

    func handle(_ command: StreamCommand, on id: UInt32) {
        switch command {
        case .write(let bytes, let call):
            guard closure == nil, table.contains(id) else {
                return context.finish(call, failure: closure ?? .streamOver)
            }
            timeouts.noteAnswer(id)
            waitingWrites.append((id, bytes, call))
            admitWaitingWrites()
            carrier.askToWrite(bytes.count < ProtocolLimits.smallWriteSize ? .batched : .atOnce)
        case .cancelWrite(let call):
            failWaitingWrites(.cancelledHere) { $0.call == call }
            admitWaitingWrites()
        case .consume(let byteCount):
            timeouts.noteRead(on: id)
            // The least, because a wider window fills queues, and would then look too narrow again.
            let roundTrip = carrier.connection?.leastRoundTripTime ?? .zero
            if let amount = table.didConsume(byteCount, on: id, at: context.now, roundTrip: roundTrip) {
                carrier.send(.credit(channel: id, amount: amount))
            }
        case .didReadEnd:
            if table.update(id, { $0.releaseReceipt() }) == true { confirmFinish(on: id) }
        case .expectData(let limit):
            guard table.contains(id) else { return }
            timeouts.expectData(on: id, within: limit, now: context.now)
            context.wake(by: context.now + limit)
        case .finish:
            guard closure == nil, table.contains(id) else { return }
            timeouts.noteAnswer(id)
            finishing.insert(id)
            admitWaitingWrites()
        case .reset(let reason, let text):
            reset(id, reason, text: text)
        case .reportAgain(let header):
            guard table.contains(id) else { return }
            if closure != nil || !report(id, header: header) { reset(id, .offerDeclined, text: "") }
        case .release:
            release(id)
        }
    }

    /// A side that never wrote has nothing more to say. One that wrote and did not finish resets instead, since a
    /// stream that an error cut short must not pass for a whole one.
    private func release(_ id: UInt32) {
        let state = table.update(id) { channel in
            channel.isReleased = channel.isStream
            return (channel.hasWritten, channel.unreadCount)
        }
        guard let (hasWritten, unreadCount) = state, table.isReleased(id) else { return }
        guard hasWritten || unreadCount == 0 else { return reset(id, .cancelled, text: "its app let go of it unread") }
        if !hasWritten { handle(.finish, on: id) }
        // A reset would drop what this side still has to send, so an answer that nobody reads is skipped instead.
        if unreadCount > 0 { handle(.consume(byteCount: unreadCount), on: id) }
        handle(.didReadEnd, on: id)
        if hasWritten, table.contains(id) { abandoned.insert(id) }
        resetAbandoned()
    }

    func resetAbandoned() {
        guard !abandoned.isEmpty else { return }
        for id in abandoned.sorted() where table.isCutShort(id) { reset(id, .unfinished, text: "") }
    }

    // MARK: From the peer

    func receiveOpen(_ id: UInt32, header: ChannelHeader?) throws(SessionError) {
        guard try table.openPeers(id, makeChannel(for: header), limit: settings.maximumChannels) else {
            return refuse(id, .busy)
        }
        guard let header else { return refuse(id, .declined) }
        if case .retired = header {
            return refuse(id, .failed, text: "incompatible: it takes files only as offers; upgrade the sender")
        }
        let summary: OfferSummary? = if case .offer(let summary) = header { summary } else { nil }
        guard closure == nil else { return refuse(id, summary == nil ? .declined : .offerDeclined) }
        if let excess = summary?.excess { return refuse(id, .failed, text: excess.description) }
        guard report(id, header: header) else { return refuse(id, .busy) }
        timeouts.awaitAnswer(id, until: context.now + settings.answerTimeout, outlastsReading: summary != nil)
        context.wake(by: context.now + settings.answerTimeout)
    }

    func receiveData(_ bytes: ArraySlice<UInt8>, on id: UInt32) throws(SessionError) {
        guard
            try table.update(id, { channel throws(SessionError) in try channel.receive(byteCount: bytes.count) })
                != nil,
            !bytes.isEmpty
        else { return }
        timeouts.noteData(on: id, at: context.now)
        if table.isReleased(id) { release(id) } else { emit(.data(Array(bytes)), on: id) }
    }

    func receiveFinish(on id: UInt32) throws(SessionError) {
        guard let isDue = try table.update(id, { channel throws(SessionError) in try channel.receiveFinish() }) else {
            return
        }
        timeouts.noteData(on: id, at: context.now)
        emit(.finished, on: id)
        if isDue { confirmFinish(on: id) } else if table.isReleased(id) { release(id) }
    }

    func receiveFinishSeen(on id: UInt32) {
        guard table.update(id, { $0.receiveFinishSeen() }) == true else { return }
        emit(.delivered, on: id)
        completeIfOver(id)
    }

    func receiveReset(_ reason: ResetReason, text: String, on id: UInt32) {
        guard remove(id, because: reason.error(by: peer.displayName, text: text)) else { return }
        emit(.reset(reason, text: text, byPeer: true), on: id)
    }

    func addCredit(_ amount: UInt32, to id: UInt32) { table.update(id) { $0.addCredit(amount) } }

    // MARK: The wire, time and the end

    func write(to output: inout [UInt8], limit: Int, log: inout FrameLog) {
        table.write(to: &output, limit: limit, log: &log)
    }

    func admitWaitingWrites() {
        guard !waitingWrites.isEmpty || !finishing.isEmpty else { return }
        waitingWrites.removeAll { write in
            guard table.hasRoom(write.channel) else { return false }
            table.update(write.channel) { $0.enqueue(write.bytes) }
            context.finish(write.call, failure: nil)
            return true
        }
        for id in finishing.sorted() where !waitingWrites.contains(where: { $0.channel == id }) {
            finishing.remove(id)
            table.update(id) { $0.finish() }
            carrier.askToWrite()
        }
    }

    /// An interruption is no fault of a file's sender.
    func postponeTimeouts() { timeouts.restartExpectations(at: context.now) }

    func advance() {
        for id in timeouts.unansweredChannels(at: context.now) { reset(id, .timedOut, text: "") }
        for id in timeouts.silentChannels(at: context.now) {
            reset(id, .timedOut, text: "the sender sent no more data")
        }
    }

    /// What is queued can still go.
    func stopTaking(because error: SessionError) {
        closure = error
        finishing = []
        failWaitingWrites(error) { _ in true }
    }

    func breakAll(because error: SessionError) {
        stopTaking(because: error)
        for id in table.ids where remove(id, because: error) { emit(.broken(error), on: id) }
    }

    private func reset(_ id: UInt32, _ reason: ResetReason, text: String) {
        guard remove(id, because: reason.error(by: "this side", text: text)) else { return }
        emit(.reset(reason, text: text, byPeer: false), on: id)
        carrier.send(.reset(channel: id, reason, text: text))
    }

    /// Gives `false` if the app has too many channels to take.
    private func report(_ id: UInt32, header: ChannelHeader) -> Bool {
        inbox.deliver(streamID(id), header: header, from: peer, limit: 2 * settings.maximumChannels)
    }

    /// For a channel that the app has not heard of.
    private func refuse(_ id: UInt32, _ reason: ResetReason, text: String = "") {
        _ = table.remove(id)
        carrier.send(.reset(channel: id, reason, text: text))
    }

    private func makeChannel(for header: ChannelHeader?) -> Channel {
        if case .stream = header {
            Channel(isStream: true, withholdsReceipt: settings.confirmsStreamsWhenRead)
        } else {
            Channel(isStream: false, withholdsReceipt: false)
        }
    }

    private func confirmFinish(on id: UInt32) {
        completeIfOver(id)
        carrier.send(.finishSeen(channel: id))
    }

    private func completeIfOver(_ id: UInt32) {
        if table.isOver(id), remove(id, because: .streamOver) { emit(.completed, on: id) }
    }

    private func remove(_ id: UInt32, because error: @autoclosure () -> SessionError) -> Bool {
        guard table.remove(id) else { return false }
        timeouts.remove(id)
        finishing.remove(id)
        abandoned.remove(id)
        if !waitingWrites.isEmpty { failWaitingWrites(error()) { $0.channel == id } }
        return true
    }

    private func failWaitingWrites(
        _ error: SessionError, where isAffected: ((channel: UInt32, bytes: [UInt8], call: CallID)) -> Bool
    ) {
        for write in waitingWrites where isAffected(write) { context.finish(write.call, failure: error) }
        waitingWrites.removeAll(where: isAffected)
    }

    private func streamID(_ id: UInt32) -> StreamID {
        StreamID(session: inbox.sessionID, conversation: carrier.conversation, channel: id)
    }
    private func emit(_ event: ChannelEvent, on id: UInt32) { context.emit(.stream(streamID(id), event)) }
}
