import MDNS
import VicinityLibc

/// Asks one host by unicast, from a port of its own, as a plain DNS client would (RFC 6762 §5.5, §6.7).
struct DirectQuery: Sendable {
    struct Reply: Sendable {
        let message: DNSMessage
        let interface: String
    }

    private static let port: UInt16 = 5353
    private static let largestReply: UInt16 = 9000

    let question: DNSQuestion
    let server: ScopedAddress

    /// Gives `nil` if no reply comes in time.
    func ask(within limit: Duration) async throws -> Reply? {
        let deadline: Instant = SystemClock.now + TimeSpan(limit)
        let outcome: Result<Reply?, any Error> = try await BlockingWorker(name: "query").run {
            Result {
                // Small devices may not know EDNS, so it is used only once a reply has been cut short.
                guard let reply = try exchange(usesEDNS: false, until: deadline) else { return nil }
                return reply.message.flags.isTruncated
                    ? try exchange(usesEDNS: true, until: deadline) ?? reply : reply
            }
        }
        do { return try outcome.get() } catch let error as SystemError {
            let reason: String = error.isConnectionRefused ? "nothing listens on its UDP port 5353" : error.reason
            throw Failure(.notFound, "cannot ask \(server): \(reason)")
        }
    }

    private func exchange(usesEDNS: Bool, until deadline: Instant) throws -> Reply? {
        var query = DNSMessage(questions: [question])
        query.id = UInt16.random(in: 1...UInt16.max)
        if usesEDNS { query.additionals = [ResourceRecord(edns: EDNSHeader(udpPayloadSize: Self.largestReply))] }
        let socket = try Socket(.datagram, family: server.address.family)
        defer { socket.close() }
        try socket.enablePacketInfo()
        try socket.connect(to: Endpoint(host: server, port: Self.port))
        var pause: TimeSpan = .seconds(1)
        while SystemClock.now < deadline {
            _ = try query.encoded().withUnsafeBytes { try socket.send($0) }
            if let reply = try reply(to: query, on: socket, until: min(deadline, SystemClock.now + pause)) {
                return reply
            }
            pause = pause * 2
        }
        return nil
    }

    private func reply(to query: DNSMessage, on socket: Socket, until deadline: Instant) throws -> Reply? {
        var buffer = [UInt8](repeating: 0, count: Int(Self.largestReply))
        while case let wait = deadline - SystemClock.now, wait > .zero {
            var request = pollfd(fd: socket.descriptor, events: Int16(POLLIN), revents: 0)
            try systemCall("poll") { poll(&request, 1, Int32(clamping: wait.milliseconds + 1)) }
            guard let info = try buffer.withUnsafeMutableBytes({ try socket.receiveDatagram(into: $0) }) else {
                continue
            }
            let message: DNSMessage
            do { message = try DNSMessage(decoding: Array(buffer.prefix(info.count))) } catch {
                throw Failure(.failure, "the reply of \(server) cannot be read: \(error)")
            }
            // Some devices answer every question as they would a multicast one, with the ID 0.
            guard message.flags.isResponse, message.id == query.id || message.id == 0 else { continue }
            let interface: NetworkInterface? = try NetworkInterface.all().first { $0.index == info.interfaceIndex }
            return Reply(message: message, interface: interface?.name ?? "")
        }
        return nil
    }
}
