import Testing

@testable import MDNS

struct PublishingTests {
    private func listing(_ type: ServiceType, ttl: UInt32 = 4500) -> ResourceRecord {
        ResourceRecord(name: dns("_services._dns-sd._udp.local"), ttl: ttl, data: .ptr(type.domainName))
    }

    @Test func closingSaysGoodbyeToWhatNoOtherServiceNeeds() throws {
        let (lan, host, registration) = try SimulatedLAN.withBox([service(), service("Two")])
        let start = lan.wire.count
        host.close(registration)
        lan.run(2)
        #expect(Array(lan.wire[start...]).answers == [.pointer(ttl: 0), .location(ttl: 0), .text(ttl: 0)])
        #expect(lan.ask(query(demo.domainName, .ptr)).answers == [.pointer("Two")])
        host.perform { $0.shutDown() }
        let last = try #require(lan.wire.last).message.answers
        #expect(last.count == 5 && last.contains(listing(demo, ttl: 0)) && last.contains(.address("10.0.0.1", ttl: 0)))
    }

    @Test func serviceThatWasNeverAnnouncedSaysNoGoodbye() throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost()
        let registration = try host.publish(service())
        lan.run(0.3)
        host.close(registration)
        lan.run(5)
        #expect(lan.wire.allSatisfy { $0.isProbe } && host.core.responder.zone.owners.isEmpty)
    }

    @Test func pendingAnswerDoesNotFollowTheGoodbye() throws {
        let (lan, host, registration) = try SimulatedLAN.withBox()
        lan.inject(query(demo.domainName, .ptr))
        lan.inject(query(demo.domainName, .ptr, unicast: true))
        lan.run(0.01)
        host.close(registration)
        #expect(lan.run(3).isEmpty)
    }

    @Test(arguments: [TXTRecord(), try TXTRecord(strings: [[UInt8]]())]) func emptyTextIsOneZeroByte(_ txt: TXTRecord)
        throws
    {
        let (lan, _, _) = try SimulatedLAN.withBox([service(txt: txt)])
        #expect(lan.ask(query(instance("Box"), .txt))[0].bytes.suffix(3) == [0, 1, 0])
    }

    @Test func textUpdateIsAnnouncedWithoutProbeOrGoodbye() throws {
        let (lan, host, registration) = try SimulatedLAN.withBox()
        let browser = try lan.addHost().browse()
        lan.run(2)
        let start = lan.wire.count
        host.perform { $0.update(registration.claim, text: ["v": "2"]) }
        lan.run(0.01)
        #expect(browser.only?.txt == ["v": "2"])
        lan.run(10)
        let sent = lan.wire[start...].filter { $0.sender === host }
        #expect(sent.count == 3 && Set(sent.answers) == [.text("Box", ["v": "2"])])
        #expect(browser.history == ["found Box", "updated Box"])
    }

    @Test func rapidUpdatesAreHeldToTenAMinuteAndTheLastWins() throws {
        let (lan, host, registration) = try SimulatedLAN.withBox()
        let browser = try lan.addHost().browse()
        lan.run(2)
        for number in 2...200 {
            host.perform { $0.update(registration.claim, text: txtRecord("v", "\(number)")) }
            lan.run(0.25)
        }
        #expect(browser.history.count == 1 + 10)
        lan.run(12)
        #expect(browser.only?.txt == ["v": "200"])
    }

    @Test func subtypePointsAtThePlainInstanceAndIsNotListedAsAType() throws {
        var printer = service()
        printer.subtypes = ["_printer"]
        let other = try ServiceType("_other._udp")
        let (lan, _, _) = try SimulatedLAN.withBox([printer, service("Two"), .init(name: "C", type: other, port: 1)])
        let subtype = dns("_printer._sub._demo._tcp.local")
        #expect(
            lan.ask(query(subtype, .ptr)).answers == [
                ResourceRecord(name: subtype, ttl: 4500, data: .ptr(instance("Box")))
            ])
        #expect(lan.ask(query(.typeEnumeration, .ptr)).answers == [listing(demo), listing(other)])
        let browser = try lan.addHost().subscribe(.browse(try demo.domainName(subtype: "_printer"), demo))
        lan.run(2)
        #expect(browser.names == ["Box"] && browser.only?.type == demo)
    }

    @Test(arguments: [true, false]) func reverseRecordsArePublishedOnlyOnRequest(isRequested: Bool) throws {
        let lan = SimulatedLAN()
        _ = try lan.addHost("box", families: [.ipv4, .ipv6]) { $0.publishesReverseAddresses = isRequested }
        #expect(lan.run(6).flatMap(\.message.questions).allSatisfy { $0.name == dns("box.local") })
        for name in ["1.0.0.10.in-addr.arpa", "1" + String(repeating: ".0", count: 28) + ".8.e.f.ip6.arpa"] {
            let record = ResourceRecord(name: dns(name), ttl: 120, cacheFlush: true, data: .ptr(dns("box.local")))
            #expect(lan.ask(query(dns(name), .ptr)).answers == (isRequested ? [record] : []))
            #expect(
                lan.ask(query(dns(name), .txt)).answers == (isRequested ? [.denial(dns(name), except: [.ptr])] : []))
        }
    }

    @Test func serviceOfAnotherHostGetsThatHostsAddresses() throws {
        var proxied = service()
        proxied.host = .init(name: "printer", addresses: [ip("192.0.2.7"), ip("2001:db8::7")])
        var selfNaming = service("Two")
        selfNaming.host = .init(name: "nas.local.")
        let (lan, host, _) = try SimulatedLAN.withBox([proxied, selfNaming])
        #expect(
            lan.wire.asking(dns("printer.local"), .any).count == 3 && lan.wire.asking(dns("nas.local"), .any).isEmpty)
        lan.serve([.address("10.0.0.200", host: "nas.local")])
        let browser = try lan.addHost().browse()
        lan.run(2)
        let seen = browser.services.values.map { "\($0.host) \($0.addresses)" }
        #expect(seen.sorted() == ["nas.local. [10.0.0.200]", "printer.local. [192.0.2.7, 2001:db8::7]"])
        proxied.host?.addresses = [ip("192.0.2.8")]
        #expect(throws: MDNSError.self) { try host.publish(proxied) }
    }

    @Test func defaultNameIsTheSystemsName() throws {
        let lan = SimulatedLAN()
        let registration = try lan.addHost().publish(ServiceDescription(type: demo, port: 1))
        lan.run(2)
        #expect(registration.name == "h1")
    }

    @Test func oneBadServicePublishesNone() throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost { $0.limits.publishedServices = 3 }
        #expect(throws: MDNSError.self) { try host.publish([service(), service("bad\n")]) }
        let error = #expect(throws: MDNSError.self) { try host.publish((1...4).map { service("S\($0)") }) }
        lan.run(5)
        #expect(error?.code == .limitExceeded && lan.wire.isEmpty)
    }

    @Test func thousandServicesTravelInFewPackets() throws {
        let (lan, _, _) = try SimulatedLAN.withBox(
            (0..<1000).map { service("Service \($0)", txt: txtRecord("id", "\($0)")) })
        #expect(lan.wire.count(where: \.isProbe) < 3 * 50)
        let start = lan.wire.count
        let browser = try lan.addHost().browse()
        lan.run(0.2)
        #expect(browser.services.count == 1000 && browser.history.count == 1000)
        lan.run(1.5)
        #expect(lan.wire[start...].reduce(0) { $0 + $1.bytes.count + 42 } < 120_000)
        #expect(Array(lan.wire[start...]).answers.count == 1000, "the second query's known answers suppress them all")
    }

    @Test(arguments: [576, 1280, 9000]) func packetsAreSplitAtTheMTUAndALargerRecordTravelsAlone(mtu: Int) throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost("box", segments: [])
        host.plug(into: 0, mtu: mtu)
        let large = try TXTRecord(strings: (0..<34).map { [UInt8](repeating: 65 + $0, count: 255) })
        try host.publish((0..<70).map { service("Service \($0)", txt: $0 == 20 ? large : ["v": "1"]) })
        lan.run(6)
        let browser = try lan.addHost().browse()
        lan.run(3)
        #expect(browser.services.count == 70 && browser.services.values.count { $0.txt == large } == 1)
        #expect(
            lan.wire.contains { $0.bytes.count > 8700 }
                && lan.wire.contains { $0.bytes.count > min(mtu, 1500) - 120 && $0.records.count > 1 })
        host.perform { $0.shutDown() }
        lan.run(2)
        #expect(browser.services.isEmpty)
    }

    @Test func longBurstIsPacedAndDoesNotHoldUpADefence() throws {
        let filler = try TXTRecord(strings: Array(repeating: [UInt8](repeating: 97, count: 250), count: 4))
        let (lan, _, _) = try SimulatedLAN.withBox((0..<200).map { service("S\($0)", txt: filler) })
        lan.inject(query(demo.domainName, .ptr))
        try #require(lan.run(upTo: 1, step: 0.001) { lan.wire.last?.time ?? .zero > lan.now - .milliseconds(2) })
        let start = lan.now
        lan.inject(probe([.location("S199", port: 1)]))
        let rest = lan.run(2)
        #expect(rest.carrying(.location("S199")).times(since: start)[0] <= 20)
        #expect(rest.count >= 150 && rest.times(since: start).last! >= 140)
    }
}
