@testable import Session

/// One connection and its conversation, outside any session, so that a test can take each step of an invitation by hand.
final class ConnectionEnd {
    enum Event: Equatable {
        case connection(Connection.Event)
        case message([UInt8])
        case opened(UInt32, ChannelHeader)
        case channel(UInt32, ChannelEvent)
        /// The peer has confirmed what was queued at `requestReceipt`.
        case receipt
    }

    let connection: Connection
    let settings: ConnectionSettings
    private(set) var conversation: Conversation?
    private(set) var events: [Event] = []
    /// Everything that this end has put on the wire.
    private(set) var sent: [UInt8] = []
    private let context: CoreContext
    private let inbox: Inbox
    private var receiptCalls: Set<CallID> = []

    /// `secrets` are the ephemeral key and the nonce.
    init(
        _ role: Role, identity: PeerIdentity, policy: SecurityPolicy, expecting: Fingerprint? = nil,
        settings: ConnectionSettings = ConnectionSettings(), secrets: [[UInt8]] = []
    ) throws {
        var secrets = secrets
        self.settings = settings
        context = CoreContext(
            identity: identity, policy: policy, limits: StrangerLimits(descriptorLimit: 1024), isLogging: false
        ) { secrets.isEmpty ? Cryptography.randomBytes($0) : secrets.removeFirst() }
        connection = try context.makeConnection(context.makeSerial(), role: role, expecting: expecting)
        inbox = Inbox(of: context.makeSerial(), context: context)
        connection.join(inbox.sessionID, settings: settings)
        connection.open(on: OpenRoute(Route(Endpoint("192.0.2.1:1")!), interfaceIndex: 0, localAddresses: []))
    }

    deinit {
        for each in context.connections.values { context.removeConnection(each.id) }
        while context.takeConnectionWithEvents() != nil {}
    }

    var now: Instant {
        get { context.now }
        set { context.now = newValue }
    }

    var isConnected: Bool { connection.ending == nil && connection.negotiation?.isComplete == true }
    var nextDeadline: Instant? {
        connection.ending == nil ? .earliest(connection.nextDeadline, conversation?.nextDeadline) : nil
    }
    var messages: [[UInt8]] { events.compactMap { if case .message(let bytes) = $0 { bytes } else { nil } } }
    var hasRoom: Bool { conversation?.messages.hasRoom == true }

    var ending: SessionError? {
        events.compactMap { if case .connection(.ended(let error)) = $0 { error } else { nil } }.first
    }

    func data(on channel: UInt32) -> [UInt8] {
        events.reduce(into: []) { if case .channel(channel, .data(let bytes)) = $1 { $0 += bytes } }
    }

    // MARK: The app's part

    func invite(timeout: TimeSpan = .seconds(30)) {
        connection.invite(InviteRequest(timeout: timeout), terms: terms, resumption: .example)
    }

    func accept() { connection.accept(terms: terms, resumption: .example) }

    private var terms: Terms { Terms(maximumMessageSize: settings.maximumMessageSize) }

    func confirm() {
        connection.confirm()
        collectEvents()
    }

    func sendMessage(_ bytes: [UInt8]) { conversation?.messages.enqueue(QueuedMessage(bytes: bytes, isReliable: true)) }
    func didConsumeMessage(size: Int) {
        conversation?.messages.didConsume(cost: ProtocolLimits.cost(ofMessageSize: size))
    }

    /// Makes a send to several peers wait for this one.
    func holdUpOthers() {
        conversation?.messages.enqueueWhenThereIsRoom(
            QueuedMessage(bytes: [], isReliable: true), for: context.makeSerial(), isShared: true,
            isFromEventLoop: false)
    }

    func requestReceipt() {
        let call: CallID = context.makeSerial()
        if conversation?.messages.awaitReceipt(for: call) == true { receiptCalls.insert(call) }
    }

    func openChannel(_ header: ChannelHeader) throws(SessionError) -> UInt32 {
        guard let conversation else { throw .sessionClosed }
        return try conversation.channels.open(header).channel
    }

    func write(_ bytes: [UInt8], toChannel id: UInt32) { handle(.write(bytes, context.makeSerial()), on: id) }
    func handle(_ command: StreamCommand, on id: UInt32) { conversation?.channels.handle(command, on: id) }

    // MARK: The wire and the clock

    func advance() {
        connection.advance()
        conversation?.advance()
        collectEvents()
    }

    /// Makes the next record a valid one with any content.
    func writeRecord(content: [UInt8]) {
        var isWritten = false
        func payload(_ output: inout [UInt8], limit: Int) {
            output += content
            isWritten = true
        }
        connection.encode(batchSize: .max, while: { !isWritten }, payload: payload)
    }

    func takeOutput() -> [UInt8] {
        var bytes: [UInt8] = []
        func take(_ output: UnsafeRawBufferPointer) -> Int {
            bytes += output
            return output.count
        }
        collectEvents()
        if let conversation {
            conversation.write(batchSize: ProtocolLimits.outputBatchSize, to: take)
        } else {
            connection.encode(batchSize: .max)
            connection.write(to: take)
        }
        collectEvents()
        // A goodbye is written once its connection's last event has been taken.
        connection.write(to: take)
        sent += bytes
        return bytes
    }

    func feed(_ bytes: some Collection<UInt8>) {
        var copy = Array(bytes)
        copy.withUnsafeMutableBytes(connection.receive)
        collectEvents()
    }

    func collectEvents() {
        collectOutputs()
        while let event = connection.pollEvent() {
            switch event {
            case .conversation(let frames): conversation?.receive(frames)
            case .receipt(let count): conversation?.noteReceipt(messageCount: count)
            case .pinged: conversation?.notePing()
            case .beat(let hasPinged): conversation?.beat(hasPinged: hasPinged)
            case .pong(let token): conversation?.notePong(token: token)
            case .connected:
                conversation = Conversation(over: connection, settings: settings, inbox: inbox, context: context)
                events.append(.connection(event))
            case .ended:
                conversation?.resumption.end()
                conversation = nil
                events.append(.connection(event))
            default: events.append(.connection(event))
            }
            collectOutputs()
        }
    }

    private func collectOutputs() {
        while let (_, notice) = context.takeNotice() {
            if case .waitEnded(let call, nil) = notice, receiptCalls.contains(call) { events.append(.receipt) }
        }
        while let output = context.takeOutput() {
            switch output {
            case .event(.message(_, let message)): events.append(.message(message.bytes))
            case .event(.channelOpened(let stream, _, let header)): events.append(.opened(stream.channel, header))
            case .event(.stream(let stream, let event)): events.append(.channel(stream.channel, event))
            default: break
            }
        }
    }
}

extension ResumptionTerms {
    static let example = ResumptionTerms(port: 0, token: Array(1...16), instance: Array(17...32))
}
