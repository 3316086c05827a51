import Testing

@testable import MDNS

struct AnsweringTests {
    private let noIPv6 = ResourceRecord.denial(dns("box.local"), except: [.a])

    @Test func uniqueAnswerIsImmediateAndCarriesTheAddresses() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let start = lan.now
        let packets = lan.ask(query(dns("bOX._DEMO._tcp.local"), .srv))
        #expect(packets.times(since: start) == [1] && packets[0].destination.description == "224.0.0.251:5353")
        #expect(packets.answers == [.location()] && packets.additionals == [.address("10.0.0.1"), noIPv6])
    }

    @Test func sharedAnswerIsDelayedUniformlyAndCarriesAllThatResolvesIt() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let delays = (0..<100).map { _ in
            let arrival = lan.now + .milliseconds(1)
            lan.inject(query(demo.domainName, .ptr))
            let packets = lan.run(2)
            #expect(packets.answers == [.pointer()])
            #expect(packets.additionals == [.location(), .text(), .address("10.0.0.1"), noIPv6])
            return packets.times(since: arrival)[0]
        }
        #expect(delays.allSatisfy { (20...120).contains($0) })
        for quarter in [20..<45, 45..<70, 70..<95, 95..<121] { #expect(delays.count(where: quarter.contains) >= 10) }
    }

    @Test func answersToSeveralQuestionsAreDelayedAndShareAPacket() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let start = lan.now
        let questions = [(instance("Box"), RecordType.txt), (instance("Nobody"), .srv), (dns("box.local"), .a)]
        let packets = lan.ask(DNSMessage(questions: questions.map { DNSQuestion(name: $0, type: $1) }))
        #expect(packets.count == 1 && (20...121).contains(packets.times(since: start)[0]))
        #expect(Set(packets.answers) == [.text(), .address("10.0.0.1")])
    }

    @Test func answersToQueriesCloseTogetherAreAggregated() throws {
        let other = try ServiceType("other")
        for seed in seeds(10) {
            let (lan, _, _) = try SimulatedLAN.withBox(seed: seed, [service(), .init(name: "B", type: other, port: 1)])
            lan.inject(query(demo.domainName, .ptr))
            lan.run(0.019)
            let start = lan.now
            let packets = lan.ask(query(other.domainName, .ptr), from: "10.0.0.201")
            #expect(packets.count == 1 && packets.answers.count == 2 && packets.times(since: start)[0] >= 20)
        }
    }

    @Test func streamOfQueriesGetsOneAnswerASecond() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let start = lan.now
        var packets: [SimulatedLAN.Packet] = []
        for _ in 0..<500 {
            lan.inject(query(demo.domainName, .ptr))
            packets += lan.run(0.01)
        }
        #expect(packets.count == 5 && packets.times(since: start)[0] <= 620)
        #expect(packets.gaps.allSatisfy { $0 >= 1000 })
    }

    @Test func answerWithinTheSecondIsPutOffNotDropped() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let first = lan.ask(query(instance("Box"), .txt))
        let second = lan.ask(query(instance("Box"), .txt))
        #expect((first + second).gaps.map { $0 / 100 } == [10])
    }

    @Test func anyMatchesEveryRecordAndOtherClassesNone() throws {
        let (lan, _, _) = try SimulatedLAN.withBox(families: [.ipv4, .ipv6])
        #expect(Set(lan.ask(query(dns("box.local"), .any)).answers) == [.address("10.0.0.1"), .address("fe80::1")])
        let anyClass = DNSQuestion(name: instance("Box"), type: .any, recordClass: .any)
        #expect(Set(lan.ask(DNSMessage(questions: [anyClass])).answers) == [.location(), .text()])
        lan.run(2)
        let chaos = DNSQuestion(name: instance("Box"), type: .any, recordClass: RecordClass(rawValue: 3))
        #expect(lan.ask(DNSMessage(questions: [chaos])).isEmpty)
    }

    @Test func missingTypeOfAnOwnedNameIsDenied() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let packets = lan.ask(query(dns("box.local"), .aaaa))
        #expect(packets.answers == [noIPv6])
        // §6.1: a pointer to the owner, block 0, one byte, and only the bit for type 1.
        #expect(packets[0].bytes.firstRange(of: [0, 5, 0xc0, 12, 0, 1, 0x40]) != nil)
        #expect(lan.ask(query(instance("Box"), .a)).answers == [.denial(instance("Box"), except: [.txt, .srv])])
    }

    @Test func namesThatWeDoNotOwnGetNoAnswer() throws {
        let (lan, host, _) = try SimulatedLAN.withBox()
        let browser = host.browse()
        lan.announce([
            .pointer("Theirs"), .location("Theirs", host: "t.local"), .text("Theirs"),
            .address("10.0.0.9", host: "t.local"),
        ])
        try #require(browser.names == ["Box", "Theirs"])
        lan.run(20)
        for (name, type) in [(instance("Theirs"), RecordType.srv), (demo.domainName, .txt), (dns("t.local"), .aaaa)] {
            #expect(lan.ask(query(name, type)).answers.isEmpty)
        }
    }

    @Test func addressAnswerHoldsTheWholeSetAndTheOtherFamily() throws {
        let (lan, host, _) = try SimulatedLAN.withBox(families: [.ipv4, .ipv6])
        host.changePorts { $0[0].link.addresses.append(.init(ip("2001:db8::1"), prefixLength: 64)) }
        lan.run(6)
        let packets = lan.ask(query(dns("box.local"), .aaaa, known: [.address("fe80::1").with(flush: false)]))
        #expect(packets.answers == [.address("fe80::1"), .address("2001:db8::1")])
        #expect(packets.additionals == [.address("10.0.0.1")])
    }

    @Test(arguments: [(2250, false), (2249, true)]) func knownAnswerSuppressesDownToHalfItsTTL(
        ttl: UInt32, answers: Bool
    ) throws {
        let (lan, _, _) = try SimulatedLAN.withBox([service(), service("Two")])
        let packets = lan.ask(query(demo.domainName, .ptr, known: [.pointer("BOX", ttl: ttl)]))
        #expect(packets.answers == (answers ? [.pointer(), .pointer("Two")] : [.pointer("Two")]))
    }

    @Test func knownAnswersContinueOverSeveralPackets() throws {
        let (lan, _, _) = try SimulatedLAN.withBox(["A", "B", "C", "D"].map { service($0) })
        lan.inject(query(demo.domainName, .ptr, known: [.pointer("A")], truncated: true))
        lan.run(0.3)
        var more = DNSMessage(answers: [.pointer("B")])
        more.flags.isTruncated = true
        lan.inject(more)
        let lastTruncated = lan.now + .milliseconds(1)
        #expect(lan.run(0.3).isEmpty)
        lan.inject(DNSMessage(answers: [.pointer("C")]))
        lan.inject(DNSMessage(answers: [.pointer("D")]), from: "10.0.0.201")
        let packets = lan.run(2)
        #expect(packets.answers == [.pointer("D")] && (400...500).contains(packets.times(since: lastTruncated)[0]))
    }

    @Test func laterKnownAnswerDoesNotCancelAnotherHostsQuestion() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        lan.inject(query(demo.domainName, .ptr, truncated: true))
        lan.inject(query(demo.domainName, .ptr, truncated: true), from: "10.0.0.201")
        #expect(lan.ask(DNSMessage(answers: [.pointer()])).answers == [.pointer()])
    }

    @Test(arguments: [(4500, true), (4499, false)]) func sameAnswerFromAnotherHostSuppressesOurs(
        ttl: UInt32, suppresses: Bool
    ) throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        lan.inject(query(demo.domainName, .ptr))
        lan.run(0.01)
        lan.inject(response([.pointer(ttl: ttl)]), from: "10.0.0.201")
        #expect(lan.run(3).isEmpty == suppresses)
    }

    @Test func headerBitsAreIgnoredButOtherOpcodesAndErrorsAreNot() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        var message = query(instance("Box"), .srv)
        for flags: UInt16 in [0x2800, 0x0003] {
            message.flags = DNSFlags(rawValue: flags)
            #expect(lan.ask(message).isEmpty)
        }
        (message.id, message.flags) = (7, DNSFlags(rawValue: 0x05f0))
        #expect(lan.ask(message).answers == [.location()])
    }

    @Test func idleResponderSendsNothingAndSetsNoTimer() throws {
        let (lan, host, _) = try SimulatedLAN.withBox(families: [.ipv4, .ipv6])
        let wakeUps = host.wakeUpCount
        #expect(lan.run(86_400).isEmpty && host.wakeUpCount == wakeUps && host.core.nextDeadline == nil)
    }
}
