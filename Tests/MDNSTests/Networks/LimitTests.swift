import Testing

@testable import MDNS

struct LimitTests {
    private func browsingHost(_ lan: SimulatedLAN, _ limit: (inout MDNSEngine.Limits) -> Void) throws -> SimulatedHost {
        try lan.addHost { limit(&$0.limits) }
    }

    @Test func junkNeitherOutgrowsTheCacheNorEvictsWhatIsInUse() throws {
        let lan = SimulatedLAN()
        let host = try browsingHost(lan) { ($0.cacheBytes, $0.spareCacheBytes) = (60_000, 20_000) }
        let browser = host.browse()
        lan.announce(announcement())
        for round in 0..<40 {
            lan.announce(
                (0..<50).map { .address("10.9.9.9", host: "junk-\(round)-\($0).local", ttl: .max) }, thenRun: 0.01)
            #expect(host.cache.spareBytes <= 20_000)
        }
        lan.announce(announcement("Late"))
        #expect(browser.history == ["found Box", "found Late"] && host.cache.index.entries.count < 60)
    }

    @Test func junkPointersOfTheBrowsedTypeMakeWayForRealServices() throws {
        let lan = SimulatedLAN()
        let host = try browsingHost(lan) { $0.unresolvedServices = 100 }
        let browser = host.browse()
        lan.announce(announcement())
        for round in 0..<20 { lan.announce((0..<50).map { .pointer("Junk \(round) \($0)") }, thenRun: 0.01) }
        lan.announce(announcement("Late"))
        #expect(browser.history == ["found Box", "found Late"] && host.core.discovery.resolver.watchCount <= 102)
        lan.run(21)
        #expect(host.core.discovery.resolver.watchCount == 2 && host.cache.index.entries.count == 7)
    }

    @Test func cacheFullOfServicesInUseKeepsThemAndWarnsOnce() throws {
        let lan = SimulatedLAN()
        let host = try browsingHost(lan) { $0.cacheBytes = 30_000 }
        let browser = host.browse()
        for number in 0..<100 { lan.announce(announcement("S\(number)"), thenRun: 0.01) }
        #expect(host.cache.totalBytes <= 30_000 && browser.names.contains("S0"))
        #expect(browser.history.allSatisfy { $0.hasPrefix("found") } && host.log.count { $0.level == .warning } == 1)
        lan.run(2)
        lan.announce([.location("S0", port: 81), .address("10.0.0.201")], thenRun: 3)
        let changed = browser.services.values.first { $0.name == "S0" }
        #expect(changed?.port == 81 && changed?.addresses.map(\.description) == ["10.0.0.201"])
    }

    @Test func junkUnderOneNameIsCappedAndMakesWay() throws {
        let (lan, host, browser) = try SimulatedLAN.withBrowser()
        let junk = (1000..<1300).map { RecordData.opaque(OpaqueRecord(type: RecordType(rawValue: $0), bytes: [1])) }
        lan.announce(junk.map { ResourceRecord(name: instance("Box"), ttl: 4500, data: $0) })
        lan.announce(announcement())
        #expect(browser.names == ["Box"] && host.cache.index.others(named: instance("Box")).count == 64)
    }

    @Test func junkTypesMakeWayForRealOnesAndAreForgottenWhenTheyGo() throws {
        let lan = SimulatedLAN()
        let host = try browsingHost(lan) { $0.browsedTypes = 10 }
        let browser = host.subscribe(.browseAllTypes)
        lan.announce(announcement())
        let junk = (0..<50).map {
            ResourceRecord(name: .typeEnumeration, ttl: 4500, data: .ptr(dns("_t\($0)._tcp.local")))
        }
        lan.announce(junk)
        let later = try lan.addHost()
        try later.publish(ServiceDescription(name: "Late", type: ServiceType("late"), port: 1))
        lan.run(4)
        #expect(browser.names == ["Box", "Late"])
        #expect(Set(lan.run(10).flatMap(\.message.questions).map(\.name)).count == 1 + 10)
        lan.announce(junk.map { $0.with(ttl: 0) }, thenRun: 2)
        let asked = lan.run(60).flatMap(\.message.questions).map(\.name)
        #expect(Set(asked) == [.typeEnumeration, demo.domainName, dns("_late._tcp.local")])
    }

    @Test func pointersThatLeadNowhereAreSpareAndNoKnownAnswers() throws {
        let lan = SimulatedLAN()
        let host = try browsingHost(lan) { $0.spareCacheBytes = 5000 }
        _ = host.subscribe(.browseAllTypes)
        host.browse()
        for name in [demo.domainName, .typeEnumeration] {
            lan.announce((0..<100).map { ResourceRecord(name: name, ttl: 86_400, data: .ptr(dns("j\($0)"))) })
        }
        #expect(host.cache.totalBytes <= 5000 && lan.run(10).flatMap(\.records).isEmpty)
    }

    @Test func floodOfPointersDrawsQuestionsAtALimitedRate() throws {
        let (lan, _, _) = try SimulatedLAN.withBrowser()
        for round in 0..<10 { lan.inject(response((0..<300).map { .pointer("J\(round) \($0)") })) }
        let asked = lan.run(0.1).flatMap(\.message.questions).count { $0.type == .srv }
        #expect((2000...2200).contains(asked))
    }

    @Test func denialsUnderOneNameReplaceEachOther() throws {
        let (lan, host, browser) = try SimulatedLAN.withBrowser()
        lan.announce(
            [.pointer()]
                + (1...100).map { .denial(instance("Box"), except: [RecordType(rawValue: $0)]).with(flush: false) })
        lan.announce(announcement())
        #expect(browser.names == ["Box"] && host.cache.index.others(named: instance("Box")).count == 3)
    }

    @Test func manyRecordsOfOneTypeDoNotKeepAnotherOut() throws {
        let (lan, _, browser) = try SimulatedLAN.withBrowser()
        lan.announce([.pointer()] + (1...100).map { .text("Box", txtRecord("n", "\($0)")) })
        lan.announce(announcement())
        #expect(browser.names == ["Box"])
    }

    @Test func askerThatRepeatsItselfIsOwedOneReply() throws {
        let filler = try TXTRecord(strings: Array(repeating: [UInt8](repeating: 97, count: 250), count: 4))
        let (lan, _, _) = try SimulatedLAN.withBox((0..<150).map { service("S\($0)", txt: filler) })
        for _ in 0..<5 {
            lan.inject(query(demo.domainName, .ptr, unicast: true))
            lan.run(0.06)
        }
        #expect(lan.run(2).answers.count <= 150)
    }

    @Test func crowdOfAskersSharesOneMulticastAnswer() throws {
        let lan = SimulatedLAN()
        try lan.addHost("box") { $0.limits.waitingQueriers = 8 }.publish(service())
        lan.run(6)
        for number in 10..<200 { lan.inject(query(demo.domainName, .ptr, unicast: true), from: "10.0.0.\(number)") }
        let packets = lan.run(3)
        #expect(packets.count { !$0.isMulticast } == 8 && packets.count(where: \.isMulticast) == 1)
    }

    @Test(arguments: seeds(3)) func damagedPacketsStopNothing(seed: UInt64) throws {
        var rich = service()
        rich.subtypes = ["_a"]
        let (lan, host, _) = try SimulatedLAN.withBox(seed: seed, [rich])
        let other = try lan.addHost()
        try other.publish(service("Two"))
        let requests: [Discovery.Request] = [
            .browseAllTypes, .instance(instance("Two"), demo), .records(Question(instance("Two"), .any)),
        ]
        let subscriptions = requests.map(host.subscribe)
        for host in lan.hosts { host.rules.checksBackOff = false }
        lan.run(5)
        let samples = lan.wire.map(\.bytes)
        for _ in 0..<400 {
            var bytes = samples.randomElement(using: &lan.random)!
            for _ in 0..<Int.random(in: 1...3, using: &lan.random) {
                bytes[bytes.indices.randomElement(using: &lan.random)!] = .random(in: 0...255, using: &lan.random)
            }
            lan.inject(bytes: bytes, port: Bool.random(using: &lan.random) ? 5353 : 4000)
            lan.run(0.05)
        }
        let late = try lan.addHost()
        let browser = late.browse()
        lan.run(20)
        #expect(browser.services.count == 2)
        for subscription in subscriptions { host.close(subscription) }
        #expect(host.core.discovery.resolver.watchCount == 0 && host.cache.spareBytes == host.cache.totalBytes)
    }
}
