/// The datagrams beside one connection: the exchange of keys, the probes that show a way through, and the messages.
final class Datagrams {
    private let context: CoreContext
    private let connection: Connection
    private let probeInterval: TimeSpan
    private let ownKey: [UInt8]
    /// It is `nil` without a cipher, which leaves unreliable messages to the connection.
    private var path: DatagramPath?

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
        if path?.hasPeerKey == true { transmit(.probe) }
    }

    func noteProbeSeen() {
        if path?.hasPeerKey == true { path?.noteProbeSeen(at: context.now, interval: probeInterval) }
    }

    func noteFailure() { path?.distrust() }

    func carries(messageOfSize size: Int) -> Bool { path?.carries(messageOfSize: size, at: context.now) ?? false }

    func send(_ message: [UInt8]) { transmit(.message(message)) }

    /// Gives `nil` unless the peer has sent it.
    func receive(_ datagram: UnsafeRawBufferPointer) -> DatagramPath.Content? {
        let content = path?.open(datagram)
        if case .probe = content { connection.send(.probeSeen) }
        return content
    }

    private func transmit(_ content: DatagramPath.Content) {
        if let datagram = try? path?.seal(content) { context.perform(.sendDatagram(connection.id, datagram)) }
    }
}
