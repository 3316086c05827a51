import Testing

@testable import MDNS

struct InterfaceTests {
    @Test func eachLinkIsToldOnlyItsOwnAddresses() throws {
        let lan = SimulatedLAN()
        try lan.addHost("box", families: [.ipv4, .ipv6], segments: [0, 1]).publish(service())
        lan.run(6)
        lan.inject(query(dns("box.local"), .any), segment: 1)
        #expect(lan.run(1).map(\.segment) == [1])
        for (segment, expected) in [(0, ["10.0.0.1", "fe80::1"]), (1, ["10.1.0.1", "fe80::1:1"])] {
            let records = lan.wire.filter { $0.segment == segment }.flatMap { $0.records + $0.message.authorities }
            let told = records.filter { [.a, .aaaa].contains($0.type) }.map(\.data)
            #expect(Set(told) == Set(expected.map { RecordData.address(ip($0)) }))
        }
    }

    @Test func serviceOnTwoLinksAndFamiliesIsFoundOnceWithScopedAddressesAndLostOnce() throws {
        let lan = SimulatedLAN()
        lan.faults.delay = .milliseconds(1) ... .milliseconds(30)
        let box = try lan.addHost("box", families: [.ipv4, .ipv6], segments: [0, 1])
        try box.publish(service())
        let browser = try lan.addHost(families: [.ipv4, .ipv6], segments: [1, 0]).browse()
        lan.run(6)
        let found = try #require(browser.only)
        #expect(
            found.addresses.map { "\($0.address)%\($0.interfaceIndex)" } == [
                "10.0.0.1%0", "10.1.0.1%0", "fe80::1%2", "fe80::1:1%1",
            ])
        #expect(found.interfaces == ["eth0", "eth1"] && browser.history.count { $0 == "found Box" } == 1)
        let seen = browser.history.count
        box.perform { $0.shutDown() }
        lan.run(2)
        #expect(browser.history[seen...] == ["lost Box"])
    }

    @Test func namesakesOnDifferentLinksAreTwoServices() throws {
        let lan = SimulatedLAN()
        let hosts = try [0, 1].map { try lan.addHost(segments: [$0]) }
        let registrations = try hosts.map { try $0.publish(service()) }
        let browser = try lan.addHost(segments: [0, 1]).browse()
        lan.run(6)
        #expect(Set(browser.services.values.map(\.host)) == Set(hosts.map(\.hostName)))
        hosts[0].close(registrations[0])
        lan.run(2)
        #expect(browser.history == ["found Box", "found Box", "lost Box"] && browser.only?.host == hosts[1].hostName)
    }

    @Test(arguments: [[Family.ipv4], [.ipv6]]) func oneFamilyIsEnough(_ families: [Family]) throws {
        let (lan, _, _) = try SimulatedLAN.withBox(families: families)
        let browser = try lan.addHost(families: [.ipv4, .ipv6]).browse()
        lan.run(0.125)
        #expect(browser.only?.addresses.map(\.address.family) == families)
    }

    @Test func familyThatTheCallerLeftOutIsNotReported() throws {
        let (lan, _, _) = try SimulatedLAN.withBox(families: [.ipv4, .ipv6])
        let browser = try lan.addHost(families: [.ipv6]) { $0.families = [.ipv6] }.browse()
        lan.run(1)
        #expect(browser.only?.addresses.map(\.address) == [ip("fe80::1")])
    }

    @Test(arguments: [([], "127.0.0.1"), ([0], "10.0.0.1")])
    func loopbackAddressShowsOnlyWhenThereIsNoOther(segments: [Int], address: String) throws {
        for seed in seeds(6) {
            let lan = SimulatedLAN(seed: seed)
            let hosts = try (0..<2).map { _ in try lan.addHost(segments: segments) }
            for host in hosts { host.addLoopback() }
            try hosts[0].publish(service())
            lan.run(6)
            let browser = hosts[1].browse()
            lan.run(2)
            #expect(browser.history == ["found Box"] && browser.only?.addresses.map(\.description) == [address])
        }
    }

    @Test func lateLinkIsProbedAnnouncedAndAskedWithItsOwnKnownAnswers() throws {
        let (lan, host, _) = try SimulatedLAN.withBox()
        host.browse()
        lan.announce([.pointer("Two"), .location("Two", host: "example.com"), .text("Two")], thenRun: 20)
        let start = lan.now
        host.plug(into: 1)
        let packets = lan.run(6)
        #expect(packets.allSatisfy { $0.segment == 1 })
        #expect(packets.count(where: \.isProbe) == 3 && packets.carrying(.pointer()).count >= 3)
        let queries = packets.asking(demo.domainName, .ptr)
        #expect((20...120).contains(queries.times(since: start)[0]) && queries[0].message.questions[0].unicastResponse)
        #expect(!queries.flatMap(\.records).contains { $0.data == ResourceRecord.pointer("Two").data })
    }

    @Test func publishingWaitsForTheFirstLink() throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost(segments: [])
        let registration = try host.publish(service())
        lan.run(60)
        #expect(registration.events.isEmpty)
        host.plug(into: 0)
        lan.run(1.1)
        #expect(registration.name == "Box")
    }

    @Test func otherLinksFinishWhenOneVanishesDuringProbing() throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost()
        let registration = try host.publish(service())
        lan.run(0.6)
        host.plug(into: 1)
        lan.run(0.5)
        try #require(registration.events.isEmpty && lan.wire.contains { $0.isResponse })
        host.changePorts { $0.removeLast() }
        #expect(registration.events == [.published(name: "Box")])
    }

    @Test func servicesGoWithTheirLinkAndReturnWithIt() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let host = try lan.addHost()
        let browser = host.browse()
        lan.run(100)
        host.changePorts { $0 = [] }
        #expect(browser.names.isEmpty && host.cache.totalBytes == 0)
        host.plug(into: 0)
        lan.run(0.25)
        #expect(browser.history == ["found Box", "lost Box", "found Box"])
    }

    @Test func changedAddressReplacesTheOldOneInCaches() throws {
        let (lan, box, _) = try SimulatedLAN.withBox(families: [.ipv4, .ipv6])
        let browser = try lan.addHost().browse()
        lan.run(5)
        box.changePorts {
            $0[0].link.addresses = [.init(ip("10.0.0.77"), prefixLength: 24)]
            $0[0].link.families = [.ipv4]
        }
        #expect(lan.run(3).count(where: \.isProbe) == 3)
        #expect(browser.only?.addresses.map(\.description) == ["10.0.0.77"] && !browser.history.contains("lost Box"))
    }

    @Test(arguments: [true, false]) func sleepOrAnInterruptionProbesAnnouncesAndAsksAgain(isSleep: Bool) throws {
        let lan = SimulatedLAN()
        let (laptop, staying, leaving) = try (lan.addHost("box"), lan.addHost(), lan.addHost())
        for (host, name) in [(laptop, "Box"), (staying, "Stays"), (leaving, "Leaves")] {
            try host.publish(service(name))
        }
        let browser = laptop.browse()
        lan.run(10)
        leaving.crash()
        if isSleep { laptop.sleep(30) } else { laptop.changePorts(interrupting: [1]) { _ in } }
        laptop.rules.checksBackOff = false
        let sent = lan.run(isSleep ? 41 : 11).filter { $0.sender === laptop }
        #expect(sent.count(where: \.isProbe) == 3 && sent.carrying(.pointer()).count >= 3)
        #expect(sent.asking(demo.domainName, .ptr).count >= 3)
        #expect(browser.history.sorted() == ["found Box", "found Leaves", "found Stays", "lost Leaves"])
    }

    @Test func timeAsleepCountsAgainstTTLs() throws {
        let (lan, host, browser) = try SimulatedLAN.withBrowser()
        lan.announce(announcement())
        host.sleep(200)
        lan.run(200.001)
        #expect(browser.history == ["found Box", "lost Box"])
    }
}
