/// The datagrams beside one connection: the exchange of keys, the probes that show a way through, and the messages.
final class Datagrams {
    private let context: CoreContext
    private let connection: Connection
    private let probeInterval: TimeSpan
    private let ownKey: [UInt8]
    /// It is `nil` without a cipher, which leaves unreliable messages to the connection.
    private var path: DatagramPath?
    private var hasSeenProbe: Bool = false
    private var hasCarriedMessage: Bool = false

    init(beside connection: Connection, probeInterval: TimeSpan, context: CoreContext) {
        self.connection = connection
        self.probeInterval = probeInterval
        self.context = context
        ownKey = context.randomBytes(32)
        path = try? DatagramPath(ownKey: ownKey)
        if path != nil { context.perform(.openDatagrams(connection.id)) }
    }

    func didOpen(port: UInt16) { connection.send(.datagramKey(port: port, key: ownKey)) }

    func receiveKey(_ key: [UInt8], port: UInt16) throws(SessionError) {
        guard path?.hasPeerKey != true else { throw .violation("a second datagram key came") }
        try path?.setPeerKey(key)
        context.perform(.connectDatagrams(connection.id, port: port))
        probe()
    }

    func probe() {
        guard path?.hasPeerKey == true else { return }
        path?.noteProbe(at: context.now, interval: probeInterval)
        transmit(.probe)
    }

    func noteProbeSeen() {
        if path?.hasPeerKey == true { path?.noteProbeSeen() }
    }

    func noteFailure() { path?.distrust() }

    func carries(messageOfSize size: Int) -> Bool { path?.carries(messageOfSize: size, at: context.now) ?? false }

    /// Whether a message has come or gone since the last call.
    func takeActivity() -> Bool {
        defer { hasCarriedMessage = false }
        return hasCarriedMessage
    }

    func send(_ message: [UInt8]) {
        hasCarriedMessage = true
        transmit(.message(message))
    }

    /// Gives `nil` unless the peer has sent it.
    func receive(_ datagram: UnsafeRawBufferPointer) -> DatagramPath.Content? {
        let content = path?.open(datagram)
        if case .probe = content { answerProbe() }
        if case .message = content { hasCarriedMessage = true }
        return content
    }

    private func answerProbe() {
        connection.send(.probeSeen)
        // Our first probe may have come before the peer listened, and an idle pair sends no more.
        if !hasSeenProbe { probe() }
        hasSeenProbe = true
    }

    private func transmit(_ content: DatagramPath.Content) {
        if let datagram = try? path?.seal(content) { context.perform(.sendDatagram(connection.id, datagram)) }
    }
}
