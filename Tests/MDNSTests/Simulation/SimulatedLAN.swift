import Testing

@testable import MDNS

/// Hosts on numbered segments, a virtual clock, and faults that repeat from a seed.
///
/// Everything that a host sends is held against `WireRules`, in every test.
final class SimulatedLAN {
    struct Faults {
        var loss = 0.0
        var duplication = 0.0
        /// Each copy draws its own delay, so a wide range also reorders.
        var delay = TimeSpan.milliseconds(1)...TimeSpan.milliseconds(1)
    }

    struct Packet {
        let time: Instant
        let sender: SimulatedHost?
        let link: LinkID
        let segment: Int
        let source: Endpoint
        let destination: Endpoint
        let bytes: [UInt8]
        let message: DNSMessage

        var isMulticast: Bool { destination.host.address.isMulticast }
        var isResponse: Bool { message.flags.isResponse }
        var isProbe: Bool { !isResponse && !message.authorities.isEmpty }
        var isQuery: Bool { !isResponse && !isProbe }
        var records: [ResourceRecord] { message.answers + message.additionals }
    }

    private struct Delivery {
        let host: SimulatedHost
        let bytes: [UInt8]
        let envelope: Envelope
    }

    var faults = Faults()
    var random: SeededGenerator
    /// Answers what hosts send, as a device with habits of its own would.
    var device: ((Packet) -> Void)?
    private(set) var now = Instant.zero + .seconds(1000)
    private(set) var hosts: [SimulatedHost] = []
    /// What the hosts have sent.
    private(set) var wire: [Packet] = []
    private var deliveries = Schedule<Int, Delivery>()
    private var wakeUps = Schedule<Int, Void>()
    private var deliveryCount = 0

    init(seed: UInt64 = 1) { random = SeededGenerator(seed: seed) }

    func addHost(
        _ name: String? = nil, families: [Family] = [.ipv4], segments: [Int] = [0],
        configure: (inout MDNSEngine.Configuration) -> Void = { _ in }
    ) throws -> SimulatedHost {
        var configuration = MDNSEngine.Configuration()
        configuration.hostName = name
        configure(&configuration)
        let host = try SimulatedHost(number: hosts.count + 1, configuration: configuration, lan: self)
        hosts.append(host)
        for segment in segments { host.plug(into: segment, families: families) }
        return host
    }

    /// Runs the clock, and gives what the hosts sent meanwhile.
    @discardableResult
    func run(_ seconds: Double) -> [Packet] {
        let (start, end) = (wire.count, now + TimeSpan(nanoseconds: Int64(seconds * 1e9)))
        for _ in 0..<2_000_000 {
            guard let next = Instant.earliest(deliveries.nextDeadline, wakeUps.nextDeadline), next <= end else {
                now = end
                return Array(wire[start...])
            }
            now = max(now, next)
            if let delivery = deliveries.pop(dueAt: now)?.value {
                delivery.host.receive(delivery.bytes, delivery.envelope)
            } else if let number = wakeUps.pop(dueAt: now)?.key {
                hosts[number - 1].wake()
            }
        }
        Issue.record("the simulation does not come to rest")
        return []
    }

    /// Runs in steps until the condition holds, and says whether it did in time.
    func run(upTo seconds: Double, step: Double = 0.25, until condition: () -> Bool) -> Bool {
        for _ in 0..<Int(seconds / step) where !condition() { run(step) }
        return condition()
    }

    /// Sends from a machine that is not simulated, by default 10.0.0.200 to the IPv4 group.
    func inject(
        _ message: DNSMessage, from source: String = "10.0.0.200", port: UInt16 = 5353, to destination: String? = nil,
        segment: Int = 0
    ) {
        inject(bytes: try! message.encoded(), from: source, port: port, to: destination, segment: segment)
    }

    func inject(
        bytes: [UInt8], from source: String = "10.0.0.200", port: UInt16 = 5353, to destination: String? = nil,
        segment: Int = 0
    ) {
        let source = Endpoint(ip(source), port: port)
        carry(bytes, from: source, to: destination.map(ip) ?? Link.group(source.family), on: segment, sender: nil)
    }

    func setWakeUp(of host: SimulatedHost, to deadline: Instant?) {
        if let deadline { wakeUps.set(host.number, at: deadline) } else { wakeUps.remove(host.number) }
    }

    func send(_ datagram: OutgoingDatagram, from host: SimulatedHost) {
        guard let port = host.ports.first(where: { $0.link.id == datagram.link }),
            let address = datagram.source ?? port.address(datagram.destination.family),
            let message = try? DNSMessage(decoding: datagram.bytes)
        else {
            Issue.record("host \(host.number) sent something unreadable, or on a link that it does not have")
            return
        }
        let packet = Packet(
            time: now, sender: host, link: datagram.link, segment: port.segment, source: Endpoint(address, port: 5353),
            destination: datagram.destination, bytes: datagram.bytes, message: message)
        wire.append(packet)
        for violation in host.rules.check(packet, on: port.link) { Issue.record("host \(host.number): \(violation)") }
        carry(
            packet.bytes, from: packet.source, to: packet.destination.host.address, on: port.segment,
            sender: (host, datagram.link))
        device?(packet)
    }

    private func carry(
        _ bytes: [UInt8], from source: Endpoint, to destination: InternetAddress, on segment: Int,
        sender: (host: SimulatedHost, link: LinkID)?
    ) {
        for host in hosts {
            for port in host.ports where port.segment == segment {
                guard destination.isMulticast ? port.link.families.contains(source.family) : port.link.has(destination)
                else { continue }
                let delivery = Delivery(
                    host: host, bytes: bytes,
                    envelope: Envelope(link: port.link.id, source: source, destination: destination))
                if host === sender?.host, port.link.id == sender?.link {
                    schedule(delivery, after: .microseconds(10))
                } else if !host.isCutOff, sender?.host.isCutOff != true, !happens(faults.loss) {
                    for _ in 0..<(happens(faults.duplication) ? 2 : 1) {
                        schedule(delivery, after: random.span(in: faults.delay))
                    }
                }
            }
        }
    }

    private func happens(_ chance: Double) -> Bool { chance > 0 && Double.random(in: 0..<1, using: &random) < chance }

    private func schedule(_ delivery: Delivery, after delay: TimeSpan) {
        deliveryCount += 1
        deliveries.set(deliveryCount, to: delivery, at: now + delay)
    }
}
