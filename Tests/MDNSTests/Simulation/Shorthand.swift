import Foundation

@testable import MDNS

let demo = try! ServiceType("demo")

func dns(_ text: String) -> DNSName { try! DNSName(parsing: text) }
func txtRecord(_ key: String, _ value: String) -> TXTRecord { try! TXTRecord(validating: [key: value]) }
func ip(_ text: String) -> InternetAddress { InternetAddress(text)! }
func instance(_ label: String, _ type: ServiceType = demo) -> DNSName { try! type.domainName.prepending(label: label) }

/// The seeds of a property test. `VICINITY_SEEDS=500 swift test` searches further than the default.
func seeds(_ count: UInt64) -> ClosedRange<UInt64> {
    1...(ProcessInfo.processInfo.environment["VICINITY_SEEDS"].flatMap(UInt64.init) ?? count)
}

func service(_ name: String = "Box", port: UInt16 = 80, txt: TXTRecord = ["v": "1"]) -> ServiceDescription {
    ServiceDescription(name: name, type: demo, port: port, txt: txt)
}

func query(
    _ name: DNSName, _ type: RecordType, unicast: Bool = false, known: [ResourceRecord] = [], truncated: Bool = false
) -> DNSMessage {
    var message = DNSMessage(questions: [DNSQuestion(name: name, type: type, unicastResponse: unicast)], answers: known)
    message.flags.isTruncated = truncated
    return message
}

func probe(_ records: [ResourceRecord], unicast: Bool = false) -> DNSMessage {
    DNSMessage(
        questions: [DNSQuestion(name: records[0].name, type: .any, unicastResponse: unicast)], authorities: records)
}

func response(_ records: [ResourceRecord]) -> DNSMessage { DNSMessage(flags: .response, answers: records) }

extension ResourceRecord {
    static func pointer(_ label: String = "Box", ttl: UInt32 = 4500) -> Self {
        Self(name: demo.domainName, ttl: ttl, data: .ptr(instance(label)))
    }

    static func location(_ label: String = "Box", host: String = "box.local", port: UInt16 = 80, ttl: UInt32 = 120)
        -> Self
    {
        Self(name: instance(label), ttl: ttl, cacheFlush: true, data: .srv(SRVRecord(port: port, target: dns(host))))
    }

    static func text(_ label: String = "Box", _ txt: TXTRecord = ["v": "1"], ttl: UInt32 = 4500) -> Self {
        Self(name: instance(label), ttl: ttl, cacheFlush: true, data: .txt(txt))
    }

    static func address(_ address: String, host: String = "box.local", ttl: UInt32 = 120) -> Self {
        Self(name: dns(host), ttl: ttl, cacheFlush: true, data: .address(ip(address)))
    }

    static func denial(_ name: DNSName, except types: [RecordType], ttl: UInt32 = 120) -> Self {
        Self(name: name, ttl: ttl, cacheFlush: true, data: .nsec(NSECRecord(nextName: name, types: types)))
    }

    func with(ttl: UInt32? = nil, flush: Bool? = nil) -> Self {
        Self(name: name, ttl: ttl ?? self.ttl, cacheFlush: flush ?? cacheFlush, data: data)
    }
}

/// All that a device at 10.0.0.200 would announce for one service.
func announcement(_ label: String = "Box", ttl: UInt32? = nil) -> [ResourceRecord] {
    [ResourceRecord.pointer(label), .location(label), .text(label), .address("10.0.0.200")].map { $0.with(ttl: ttl) }
}

extension SimulatedLAN {
    /// Host `box.local` at 10.0.0.1, long done with announcing the service `Box`.
    static func withBox(
        seed: UInt64 = 1, families: [Family] = [.ipv4], _ services: [ServiceDescription] = [service()]
    ) throws -> (lan: SimulatedLAN, host: SimulatedHost, registration: SimulatedHost.Registration) {
        let lan = SimulatedLAN(seed: seed)
        let host = try lan.addHost("box", families: families)
        let registration = try host.publish(services)[0]
        lan.run(6)
        return (lan, host, registration)
    }

    /// A host at 10.0.0.1 that has been browsing for a moment.
    static func withBrowser(
        seed: UInt64 = 1, families: [Family] = [.ipv4]
    ) throws -> (lan: SimulatedLAN, host: SimulatedHost, browser: SimulatedHost.Subscription) {
        let lan = SimulatedLAN(seed: seed)
        let host = try lan.addHost(families: families)
        lan.run(2)
        let browser = host.browse()
        lan.run(0.1)
        return (lan, host, browser)
    }

    /// Sends a message and gives what the hosts send in the next 0.6 seconds.
    func ask(_ message: DNSMessage, from source: String = "10.0.0.200", port: UInt16 = 5353, to: String? = nil)
        -> [Packet]
    {
        inject(message, from: source, port: port, to: to)
        return run(0.6)
    }

    func announce(_ records: [ResourceRecord], segment: Int = 0, thenRun seconds: Double = 0.3) {
        inject(response(records), segment: segment)
        run(seconds)
    }

    /// Makes the injected device answer exactly what it is asked, without additional records.
    func serve(_ records: [ResourceRecord]) {
        device = { [unowned self] packet in
            let answers = records.filter { record in
                packet.message.questions.contains { $0.name == record.name && record.type.answers($0.type) }
                    && !packet.message.answers.contains { $0.data == record.data && $0.ttl * 2 >= record.ttl }
            }
            if !packet.isResponse, !answers.isEmpty { inject(response(answers), segment: packet.segment) }
        }
    }
}

extension [SimulatedLAN.Packet] {
    var answers: [ResourceRecord] { filter(\.isResponse).flatMap(\.message.answers) }
    var additionals: [ResourceRecord] { filter(\.isResponse).flatMap(\.message.additionals) }

    func asking(_ name: DNSName, _ type: RecordType) -> Self {
        filter { $0.message.questions.contains { $0.name == name && $0.type == type } }
    }

    func carrying(_ record: ResourceRecord) -> Self { filter { $0.isResponse && $0.records.contains(record) } }

    /// Milliseconds since `start`.
    func times(since start: Instant) -> [Int] { map { Int(($0.time - start).milliseconds) } }

    /// Milliseconds between neighbours.
    var gaps: [Int] { zip(self, dropFirst()).map { Int(($1.time - $0.time).milliseconds) } }
}
