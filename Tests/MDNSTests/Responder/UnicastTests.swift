import Testing

@testable import MDNS

struct UnicastTests {
    @Test func unicastQuestionGetsUnicastOnlyWhileTheRecordIsFresh() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let fresh = lan.ask(query(instance("Box"), .srv, unicast: true))
        #expect(fresh.map(\.destination.description) == ["10.0.0.200:5353"] && fresh.answers == [.location()])
        lan.run(30)
        #expect(lan.ask(query(instance("Box"), .srv, unicast: true)).map(\.isMulticast) == [true])
    }

    @Test func unicastAnswerForASharedRecordIsDelayedToo() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let start = lan.now
        let packets = lan.ask(query(demo.domainName, .ptr, unicast: true))
        #expect(packets.map(\.isMulticast) == [false] && (20...121).contains(packets.times(since: start)[0]))
    }

    @Test(arguments: ["172.16.0.9", "10.0.0.1"]) func askerOnAnotherSubnetOrThisMachineGetsMulticast(source: String)
        throws
    {
        let (lan, _, _) = try SimulatedLAN.withBox()
        #expect(lan.ask(query(instance("Box"), .srv, unicast: true), from: source).map(\.isMulticast) == [true])
    }

    @Test func directQueryIsAnsweredOnlyFromTheLink() throws {
        let (lan, _, _) = try SimulatedLAN.withBox(families: [.ipv4, .ipv6])
        let question = query(instance("Box"), .srv)
        #expect(lan.ask(question, to: "10.0.0.1").map(\.destination.description) == ["10.0.0.200:5353"])
        #expect(lan.ask(question, from: "fe80::99", to: "fe80::1").map(\.isMulticast) == [false])
        for port: UInt16 in [5353, 40000] {
            #expect(lan.ask(question, from: "10.0.1.200", port: port, to: "10.0.0.1").isEmpty)
            #expect(lan.ask(question, from: "2001:db8::9", port: port, to: "fe80::1").isEmpty)
        }
    }

    @Test(arguments: [nil, "10.0.0.1"]) func legacyQueryGetsAnOrdinaryDNSReply(destination: String?) throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        var question = query(dns("box._demo._TCP.local"), .srv)
        question.id = 0x1234
        for _ in 0..<2 {
            let packets = lan.ask(question, port: 40000, to: destination)
            #expect(packets.map(\.destination.description) == ["10.0.0.200:40000"])
            let reply = packets[0].message
            #expect(reply.id == 0x1234 && reply.flags == .response)
            #expect(reply.questions.map(\.name.wireBytes) == question.questions.map(\.name.wireBytes))
            #expect(reply.answers == [.location().with(ttl: 10, flush: false)])
            #expect(reply.additionals.first == .address("10.0.0.1").with(ttl: 10, flush: false))
            #expect(packets[0].bytes.firstRange(of: [0, 80] + dns("box.local").wireBytes) != nil, "§18.14")
        }
    }

    @Test func legacyReplyThatDoesNotFitIsTruncated() throws {
        let (lan, _, _) = try SimulatedLAN.withBox((0..<100).map { service("Service \($0)") })
        var question = query(demo.domainName, .ptr)
        let plain = lan.ask(question, port: 40000)
        #expect(plain.map(\.message.flags.isTruncated) == [true])
        #expect((480...512).contains(plain[0].bytes.count), "RFC 1035 §4.2.1")
        question.additionals = [ResourceRecord(edns: EDNSHeader(udpPayloadSize: 600))]
        let limited = lan.ask(question, port: 40000)
        #expect(limited[0].bytes.count <= 600 && limited.additionals.map(\.type) == [.opt])
    }

    @Test(arguments: [(nil, true), (100, true), (1232, false)] as [(UInt16?, Bool)])
    func largeRecordReachesOnlyALegacyAskerThatHasRoomForIt(room: UInt16?, isCut: Bool) throws {
        let large = try TXTRecord(strings: Array(repeating: [UInt8](repeating: 97, count: 249), count: 4))
        let (lan, _, _) = try SimulatedLAN.withBox([service(txt: large)])
        var question = query(instance("Box"), .txt)
        question.additionals = room.map { [ResourceRecord(edns: EDNSHeader(udpPayloadSize: $0))] } ?? []
        let reply = try #require(lan.ask(question, port: 40000).first)
        #expect(reply.message.flags.isTruncated == isCut)
        #expect(reply.message.answers.count == (isCut ? 0 : 1))
        #expect(reply.bytes.count <= (isCut ? 512 : 1232))
    }

    @Test func onLinkPrefixMakesANeighbourWithoutANewProbe() throws {
        let (lan, host, _) = try SimulatedLAN.withBox(families: [.ipv6])
        host.changePorts { $0[0].link.addresses.append(.init(ip("2001:db8::1"), prefixLength: 128)) }
        lan.run(6)
        func isAnswered(_ source: String) -> Bool {
            !lan.ask(query(instance("Box"), .srv), from: source, port: 40000, to: "2001:db8::1").isEmpty
        }
        #expect(!isAnswered("2001:db8::2"))
        host.changePorts { $0[0].link.surroundings.onLinkPrefixes = [.init(ip("2001:db8::"), prefixLength: 64)] }
        #expect(lan.run(2).isEmpty)
        #expect(isAnswered("2001:db8::2"))
        #expect(!isAnswered("2001:db8:0:1::2"))
    }

    @Test func responseFromAnotherPortOrByUnsolicitedUnicastIsIgnored() throws {
        let (lan, _, browser) = try SimulatedLAN.withBrowser()
        lan.inject(response(announcement()), port: 40000)
        lan.inject(response(announcement()), to: "10.0.0.1")
        lan.run(2)
        #expect(browser.history.isEmpty)
    }

    @Test(arguments: [("10.0.0.200", 1.9, true), ("10.0.0.200", 2.1, false), ("10.9.0.200", 0.1, false)])
    func unicastResponseCountsOnlyFromTheLinkAndSoonAfterWeAsked(source: String, delay: Double, counts: Bool) throws {
        let lan = SimulatedLAN()
        let browser = try lan.addHost().browse()
        lan.run(delay)
        lan.inject(response(announcement()), from: source, to: "10.0.0.1")
        lan.run(0.5)
        #expect(browser.names == (counts ? ["Box"] : []))
    }

    @Test func multicastResponseCountsFromAnySubnet() throws {
        let (lan, _, browser) = try SimulatedLAN.withBrowser()
        _ = lan.ask(response(announcement()), from: "172.16.0.9")
        #expect(browser.names == ["Box"])
    }

    @Test func onlyTheFirstQueryOnANewLinkAsksForUnicast() throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost()
        host.browse()
        lan.run(4)
        host.browse(try ServiceType("later"))
        #expect(lan.wire.flatMap(\.message.questions).map(\.unicastResponse) == [true, false, false, false])
    }

    @Test(arguments: [true, false]) func sharedPortNeverAsksForUnicast(isKnownAtStart: Bool) throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost()
        if isKnownAtStart {
            host.core.context.isPortShared = true
        } else {
            lan.inject(query(dns("x.local"), .a), from: "10.0.0.1")
        }
        lan.run(0.01)
        host.browse()
        try host.publish(service())
        lan.run(5)
        let questions = lan.wire.flatMap(\.message.questions)
        #expect(questions.count > 6 && !questions.contains { $0.unicastResponse })
    }

    @Test func newBrowserIsAnsweredPromptlyJustAfterAMulticast() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        _ = lan.ask(query(demo.domainName, .ptr))
        let browser = try lan.addHost().browse()
        lan.run(0.122)
        #expect(browser.names == ["Box"])
    }
}
