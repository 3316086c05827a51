/// One TCP connection from its first byte to its last, without I/O.
///
/// The driver feeds it with `receive`, `advance` and the commands, and drains it with `pollEvent`, `prepareOutput` and
/// `nextDeadline`. Getters that it calls for each message are inlined, or each call would copy the whole value.
/// Extensions hold one concern each: handshake, invitation, receiving, sending, payload and closing.
struct Connection {
    enum Event: Equatable {
        case handshakeCompleted
        case invited(InviteRequest)
        case context([UInt8])
        case revealed
        case accepted
        case connected
        case message([UInt8])
        case channel(UInt32, ChannelEvent)
        case datagramKey(port: UInt16, key: [UInt8])
        case probeSeen
        case introduction(Introduction)
        case beat
        case pong(token: UInt64)
        /// The last event.
        case ended(SessionError)
    }

    enum Phase: Equatable {
        case handshaking
        /// The inviter's phases.
        case readyToInvite, holdingContext, awaitingAccept, readyToConfirm
        /// The receiver's phases.
        case awaitingInvite, awaitingContext, readyToAccept, awaitingConfirm
        case connected
        /// Sending what is queued before it closes.
        case draining
        case ended
    }

    /// What the handshake has proved.
    struct Remote {
        var peer: PeerID
        var code: CodeProgress
        var isEncrypted: Bool
    }

    let role: Role
    var settings: ConnectionSettings
    var phase: Phase = .handshaking
    /// When the current phase runs out.
    var phaseDeadline: Instant?
    var events: Queue<Event> = Queue()

    var opening: Opening?
    var remote: Remote?
    var remoteTerms: Terms?
    /// Set while an empty record would mean that the receiver could not read message 3.
    var awaitsProofOfSharedKey: Bool = false
    var heartbeat: Heartbeat

    var splitter: RecordSplitter = RecordSplitter()
    var receiving: RecordCipher = .plaintext
    var sending: RecordCipher = .plaintext
    var control: Queue<Frame> = Queue()
    var pingToAnswer: UInt64?
    var output: [UInt8] = []
    var sentOutputCount: Int = 0
    var outputHoldsPayload: Bool = false
    var hasWrittenClose: Bool = false

    var messageSender: MessageSender = MessageSender()
    var messageReceiver: MessageReceiver = MessageReceiver()
    var receivedMessageCount: UInt64 = 0
    /// How many of our messages the peer has said that it received.
    var deliveredMessageCount: UInt64 = 0
    /// Once this many messages are written, a ping asks for that count.
    var receiptTarget: UInt64?
    /// Set while other peers wait for this one to take messages.
    var stallDeadline: Instant?
    var channels: ChannelTable

    init(
        role: Role, identity: PeerIdentity, policy: SecurityPolicy, expecting expected: Fingerprint? = nil,
        settings: ConnectionSettings = ConnectionSettings(), secrets: Handshake.Secrets, now: Instant
    ) throws(SessionError) {
        self.role = role
        self.settings = settings
        phaseDeadline = now + ProtocolLimits.handshakeTimeout
        heartbeat = Heartbeat(now: now)
        channels = ChannelTable(role: role)
        var opening: Opening = try Opening(identity: identity, policy: policy, expected: expected, secrets: secrets)
        if role == .inviter {
            output = opening.preamble.bytes
            writeBareRecord(try opening.handshake.begin())
        }
        self.opening = opening
    }

    var peerName: String { remote?.peer.displayName ?? "the peer" }

    mutating func pollEvent() -> Event? { events.popFirst() }

    @inline(__always)
    var nextDeadline: Instant? {
        guard phase != .handshaking, phase != .ended else { return phaseDeadline }
        let beat: Instant = min(heartbeat.pingDeadline(settings), heartbeat.silenceDeadline(settings))
        return .earliest(.earliest(beat, stallDeadline), .earliest(phaseDeadline, channels.nextDeadline))
    }

    mutating func advance(to now: Instant) {
        if let phaseDeadline, phaseDeadline <= now { return phaseTimedOut() }
        guard phase != .handshaking, phase != .ended else { return }
        guard now < heartbeat.silenceDeadline(settings) else {
            let text: String = "nothing was heard from \(peerName) for \(settings.heartbeatTimeout.milliseconds) ms"
            return close(.silence, because: SessionError(.connectionLost, text))
        }
        if let stallDeadline, stallDeadline <= now {
            return close(
                .tooSlow, because: SessionError(.tooSlow, "\(peerName) stopped reading messages while others waited"))
        }
        if heartbeat.pingDeadline(settings) <= now {
            heartbeat.noteBeat(at: now)
            ping(now: now)
            events.append(.beat)
            // A slow app would otherwise look like one that has stopped reading.
            if let amount = messageReceiver.takeOwedCredit() {
                send(.credit(channel: Frame.messageChannel, amount: amount))
            }
        }
        for id in channels.expiredOffers(at: now) { resetChannel(id, .timedOut) }
    }

    /// Gives the token. A pong with this or a higher one shows that the peer was there after the call.
    @discardableResult
    mutating func ping(now: Instant) -> UInt64 {
        let token: UInt64 = heartbeat.nextToken(at: now)
        send(.ping(token: token))
        return token
    }
}
