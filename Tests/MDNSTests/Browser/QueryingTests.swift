import Testing

@testable import MDNS

struct QueryingTests {
    @Test func browseAsksAtOnceThenDoublesUpToAnHour() throws {
        let lan = SimulatedLAN()
        let start = lan.now
        try lan.addHost().browse()
        lan.run(5 * 3600)
        let gaps = lan.wire.gaps
        #expect(lan.wire[0].time == start && (1000...1100).contains(gaps[0]))
        #expect(zip(gaps, gaps.dropFirst()).allSatisfy { $1 >= min(2 * $0, 3_600_000) })
        #expect(gaps.suffix(3).allSatisfy { $0 / 1000 == 3600 })
    }

    @Test func knownAnswersCarryTheRemainingTTLUntilHalfIsGone() throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost()
        _ = host.subscribe(.records(Question(demo.domainName, .ptr)))
        lan.inject(response([.pointer(ttl: 100)]))
        let queries = lan.run(70)
        #expect(queries.map { $0.message.answers.map(\.ttl) }.prefix(3) == [[99], [97], [93]])
        #expect(queries.map(\.message.answers.count) == [1, 1, 1, 1, 1, 0])
    }

    @Test func longKnownAnswerListContinuesWithTheTruncatedBit() throws {
        let (lan, _, _) = try SimulatedLAN.withBrowser()
        lan.announce((0..<100).flatMap { announcement("A rather long name \($0)") })
        let packets = lan.run(1)
        #expect(packets.map(\.message.flags.isTruncated) == [true, true, false] && packets.gaps == [0, 0])
        #expect(packets.map(\.message.questions.count) == [1, 0, 0] && packets.flatMap(\.records).count == 100)
    }

    @Test func knownAnswersOfOthersAreNotCached() throws {
        let (lan, host, browser) = try SimulatedLAN.withBrowser()
        _ = lan.ask(query(demo.domainName, .ptr, known: announcement()))
        _ = lan.ask(probe([.location(), .text()]))
        #expect(browser.history.isEmpty && host.cache.totalBytes == 0)
    }

    @Test(arguments: [
        (query(demo.domainName, .ptr), true), (query(demo.domainName, .ptr, known: [.pointer()]), true),
        (query(demo.domainName, .ptr, known: [.pointer("Unknown")]), false),
        (query(demo.domainName, .ptr, unicast: true), false), (query(demo.domainName, .ptr, truncated: true), false),
    ])
    func sameQuestionFromAnotherHostStandsInForOurs(theirs: DNSMessage, suppresses: Bool) throws {
        let (lan, _, _) = try SimulatedLAN.withBrowser()
        lan.announce(announcement())
        lan.inject(theirs)
        #expect(lan.run(1).asking(demo.domainName, .ptr).isEmpty == suppresses)
        #expect(lan.run(2).asking(demo.domainName, .ptr).count == 1)
    }

    @Test(arguments: [("Box", true), ("Unknown", false)])
    func questionInSeveralPacketsStandsInOnceComplete(known: String, suppresses: Bool) throws {
        let (lan, _, _) = try SimulatedLAN.withBrowser()
        lan.announce(announcement())
        lan.inject(query(demo.domainName, .ptr, truncated: true))
        lan.inject(DNSMessage(answers: [.pointer(known)]))
        #expect(lan.run(1).asking(demo.domainName, .ptr).isEmpty == suppresses)
    }

    @Test func questionOverOneFamilyDoesNotStandInForTheOther() throws {
        let (lan, _, _) = try SimulatedLAN.withBrowser(families: [.ipv4, .ipv6])
        lan.inject(query(demo.domainName, .ptr))
        #expect(lan.run(1).map(\.destination.family) == [.ipv6])
    }

    @Test func uniqueAnswerEndsTheSeriesAndIsRefreshedFourTimes() throws {
        let lan = SimulatedLAN()
        let subscription = try lan.addHost().subscribe(.records(Question(dns("box.local"), .a)))
        let start = lan.now
        lan.inject(response([.address("10.0.0.200", ttl: 100)]))
        let times = lan.run(99.9).times(since: start)
        #expect(times.count == 4 && subscription.records.count == 1)
        for (time, due) in zip(times, [80_000, 85_000, 90_000, 95_000]) { #expect((due...due + 2001).contains(time)) }
        lan.run(0.2)
        #expect(subscription.records.isEmpty)
    }

    @Test func denialEndsTheRetransmissions() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let subscription = try lan.addHost().subscribe(.records(Question(dns("box.local"), .aaaa)))
        #expect(lan.run(60).filter(\.isQuery).isEmpty && subscription.records.isEmpty)
    }

    @Test func recordsThatNobodyUsesAreNotRefreshed() throws {
        let (lan, host, browser) = try SimulatedLAN.withBrowser()
        lan.announce(announcement())
        host.close(browser)
        #expect(lan.run(5000).isEmpty && host.cache.totalBytes == 0 && host.core.nextDeadline == nil)
    }

    @Test func liveServiceStaysForHoursWithoutAnEvent() throws {
        let (lan, _, _) = try SimulatedLAN.withBox([service(), service("Two")])
        let browser = try lan.addHost().browse()
        let packets = lan.run(3 * 3600)
        #expect(browser.history == ["found Box", "found Two"])
        #expect(packets.count(where: \.isQuery) < 3 * 3600 / 96 + 25, "one query refreshes both services and the host")
    }

    @Test func browsersShareOneSeriesAndALateOneGetsTheCacheAtOnce() throws {
        let (lan, host, first) = try SimulatedLAN.withBrowser()
        lan.announce(announcement())
        let sent = lan.wire.count
        let second = host.browse()
        #expect(second.names == ["Box"] && lan.wire.count == sent)
        host.close(first)
        lan.announce(announcement("Two"))
        #expect(first.names == ["Box"] && second.names == ["Box", "Two"])
        host.close(second)
        #expect(host.browse().names == ["Box", "Two"])
    }

    @Test func announcementHeardBeforeTheBrowseIsUsed() throws {
        let lan = SimulatedLAN()
        let host = try lan.addHost()
        lan.announce(announcement())
        #expect(host.browse().names == ["Box"])
    }

    @Test func engineFindsItsOwnServices() throws {
        let (lan, host, registration) = try SimulatedLAN.withBox()
        let browser = host.browse()
        lan.run(0.2)
        host.close(registration)
        lan.run(1.1)
        #expect(browser.history == ["found Box", "lost Box"])
    }

    @Test func browsingAllTypesSkipsMalformedOnes() throws {
        let lan = SimulatedLAN()
        let long = try ServiceType(lenient: "_spotify-social-listening._tcp")
        try lan.addHost().publish(ServiceDescription(name: "Party", type: long, port: 1))
        lan.run(6)
        let targets = [
            "junk.local", "_x._upd.local", "_a._tcp.example", "_p._sub._demo._tcp.local", ".", "_demo._tcp.local",
        ]
        lan.serve(
            targets.map { ResourceRecord(name: .typeEnumeration, ttl: 4500, data: .ptr(dns($0))) } + announcement())
        let browser = try lan.addHost().subscribe(.browseAllTypes)
        let asked = lan.run(2).flatMap(\.message.questions).filter { $0.type == .ptr }.map(\.name)
        #expect(browser.names == ["Box", "Party"])
        #expect(Set(asked) == [.typeEnumeration, demo.domainName, long.domainName])
    }

    @Test func browsingAllTypesNoticesATypeThatIsNotListed() throws {
        let lan = SimulatedLAN()
        let browser = try lan.addHost().subscribe(.browseAllTypes)
        lan.announce(announcement())
        #expect(browser.history == ["found Box"])
    }

    @Test func instanceHostAndAddressResolveOnce() throws {
        let lan = SimulatedLAN()
        try lan.addHost("box", families: [.ipv4, .ipv6]) { $0.publishesReverseAddresses = true }.publish(service())
        lan.run(6)
        let requests: [Discovery.Request] = [
            .instance(instance("box"), demo), .addresses(dns("BOX.local")),
            .records(Question(DNSName(reversing: ip("10.0.0.1")), .ptr)),
        ]
        let results = try requests.map { request in
            let subscription = try lan.addHost().subscribe(request)
            lan.run(0.125)
            return subscription
        }
        #expect(results[0].only?.port == 80 && results[0].only?.txt == ["v": "1"])
        #expect(
            results[1].addresses == [ScopedAddress(ip("10.0.0.1")), ScopedAddress(ip("fe80::1"), interfaceIndex: 1)])
        #expect(results[2].records.map(\.data) == [.ptr(dns("box.local"))])
    }

    @Test func aliasAnswersAnyQuestionAndIsFollowedButNotInCircles() throws {
        let (lan, _, _) = try SimulatedLAN.withBox()
        let aliases = [("www", "box"), ("ping", "pong"), ("pong", "ping")].map {
            ResourceRecord(name: dns("\($0).local"), ttl: 120, cacheFlush: true, data: .cname(dns("\($1).local")))
        }
        lan.serve(aliases)
        let host = try lan.addHost()
        let lookups = ["www.local", "ping.local"].map { host.subscribe(.addresses(dns($0))) }
        let raw = host.subscribe(.records(Question(dns("www.local"), .txt)))
        lan.run(2)
        #expect(lookups.map(\.addresses) == [[ScopedAddress(ip("10.0.0.1"))], nil] && raw.records == [aliases[0]])
    }

    @Test func hostWithOneFamilyAndNoDenialResolvesShortlyAfter() throws {
        let lan = SimulatedLAN()
        lan.serve([.address("10.0.0.200")])
        let lookup = try lan.addHost().subscribe(.addresses(dns("box.local")))
        lan.run(0.3)
        #expect(lookup.addresses == [ScopedAddress(ip("10.0.0.200"))] && lan.run(60).isEmpty)
    }
}
