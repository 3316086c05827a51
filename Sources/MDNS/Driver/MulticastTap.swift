/// Every datagram to port 5353 on the chosen interfaces, undecoded. It sends nothing by itself.
package final class MulticastTap: AsyncSequence, @unchecked Sendable {
    package struct Packet: Sendable {
        package let bytes: [UInt8]
        package let source: Endpoint
        package let destination: Endpoint
        package let interface: String
        package let interfaceIndex: UInt32
    }

    package struct AsyncIterator: AsyncIteratorProtocol {
        fileprivate let mailbox: Mailbox<Int, Packet>

        package mutating func next() async -> Packet? { await mailbox.next() }
    }

    private static let queueLimit: Int = 4096

    private let loop: EventLoop = .discovery
    private let transport: MulticastTransport
    private let mailbox: Mailbox<Int, Packet>
    private var links: [Link] = []
    private var receivedCount: Int = 0
    private var droppedCount: Int = 0

    package init(configuration: MDNSEngine.Configuration) throws(MDNSError) {
        try configuration.validate()
        transport = MulticastTransport(configuration: configuration, on: loop)
        mailbox = Mailbox(on: loop)
        try loop.withLock { () throws(MDNSError) in try transport.open(for: self) }
    }

    /// Whether another socket held the port before this one.
    package var isPortShared: Bool { loop.withLock { transport.isPortShared } }
    package var joined: [(interface: NetworkInterface, family: InternetAddress.Family)] {
        loop.withLock { transport.joined }
    }
    /// How many packets were lost because the reader fell behind.
    package var droppedPackets: Int { loop.withLock { droppedCount } }

    /// Sends to the group, from port 5353.
    package func send(_ bytes: [UInt8], on interface: NetworkInterface, family: InternetAddress.Family)
        throws(MDNSError)
    {
        let link: Link = Link(interface, joined: [family], configuration: MDNSEngine.Configuration())
        try loop.withLock { () throws(MDNSError) in try transport.send(link.multicast(bytes, family: family)) }
    }

    package func close() {
        loop.withLock {
            transport.close()
            mailbox.finish(keepingUnread: true)
        }
    }

    package func makeAsyncIterator() -> AsyncIterator { AsyncIterator(mailbox: mailbox) }
}

extension MulticastTap: MulticastReceiver {
    func linksChanged(to links: [Link], interrupted: Set<LinkID>) {
        loop.assertLocked()
        self.links = links
    }

    func received(_ bytes: UnsafeRawBufferPointer, _ envelope: Envelope) {
        loop.assertLocked()
        guard let link = links.first(where: { $0.id == envelope.link }) else { return }
        guard mailbox.unreadCount < Self.queueLimit else {
            droppedCount += 1
            return
        }
        receivedCount += 1
        let packet: Packet = Packet(
            bytes: Array(bytes), source: envelope.source,
            destination: Endpoint(envelope.destination, port: Link.port, interfaceIndex: link.id), interface: link.name,
            interfaceIndex: link.id)
        mailbox.post(packet, key: receivedCount) { _, new in new }
    }

    func finishedReceiving() {}
}
