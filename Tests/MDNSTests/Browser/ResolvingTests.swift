import Testing

@testable import MDNS

/// What real devices send.
struct ResolvingTests {
    private func resolve(_ records: [ResourceRecord], seconds: Double = 0.01) throws -> DiscoveredService? {
        let (lan, _, browser) = try SimulatedLAN.withBrowser()
        lan.announce(records, thenRun: seconds)
        return browser.only
    }

    /// Four records for `Box`, then the given bytes as one more.
    private func resolve(appending record: [UInt8], dropping type: RecordType? = nil) throws -> DiscoveredService? {
        let (lan, _, browser) = try SimulatedLAN.withBrowser()
        var bytes = try response(announcement().filter { $0.type != type }).encoded() + record
        bytes[11] = 1
        lan.inject(bytes: bytes)
        lan.run(0.01)
        return browser.only
    }

    @Test func dotsAndBackslashesStayInOneLabel() throws {
        let name = #"Lab 2.1 \ East"#
        let (lan, _, _) = try SimulatedLAN.withBox([service(name)])
        let browser = try lan.addHost().browse()
        lan.run(1)
        #expect(browser.only?.name == name && browser.only?.fullName.labelCount == 4)
        #expect(lan.wire.last?.bytes.firstRange(of: [14] + name.utf8) != nil)
    }

    @Test func nameThatAPeerSplitAtTheDotIsStillListed() throws {
        let split = try DNSName(labels: ["Lab 2", #"1 \ East"#, "_demo", "_tcp", "local"])
        var records = announcement()
        (records[0].data, records[1].name, records[2].name) = (.ptr(split), split, split)
        #expect(try resolve(records)?.name == #"Lab 2.1 \ East"#)
    }

    @Test func nameThatIsNotUTF8KeepsItsBytes() throws {
        let latin = try demo.domainName.prepending(label: [0x63, 0xe9])
        var records = announcement()
        (records[0].data, records[1].name, records[2].name) = (.ptr(latin), latin, latin)
        #expect(try resolve(records)?.nameBytes == [0x63, 0xe9])
    }

    @Test func namesThatDifferInCaseAreOneService() throws {
        var records = announcement("kitchen") + [.pointer("KITCHEN")]
        records[0].data = .ptr(dns("Kitchen._DEMO._tcp.local"))
        records[3].name = dns("BOX.Local")
        #expect(try resolve(records)?.name == "Kitchen")
    }

    @Test func textKeepsBytesAndOrderAndTheFirstOfAKey() throws {
        let strings: [[UInt8]] =
            ["a=1", "A=2", "flag", "empty=", "=nokey"].map { Array($0.utf8) } + ["raw=".utf8 + [0xff, 0], []]
        let found = try resolve([
            .pointer(), .location(), .text("Box", TXTRecord(strings: strings)), .address("10.0.0.2"),
        ])
        let txt = try #require(found).txt
        #expect(txt.strings.map(Array.init) == strings)
        #expect(txt.pairs.map(\.key) == ["a", "flag", "empty", "raw"])
        #expect(txt.pairs.map(\.value) == [[0x31], nil, [], [0xff, 0]])
    }

    @Test func zeroByteZeroLengthAndAbsentTextAreAllEmpty() throws {
        let header = instance("Box").wireBytes + [0, 16, 0x80, 1, 0, 0, 0, 120]
        #expect(try resolve(appending: header + [0, 1, 0], dropping: .txt)?.txt.pairs == [])
        #expect(try resolve(appending: header + [0, 0], dropping: .txt)?.txt.pairs == [])
        #expect(try resolve(announcement().filter { $0.type != .txt }, seconds: 1.01)?.txt.pairs == [])
    }

    @Test func portZeroAndAnOddTargetResolve() throws {
        let host = #"my\ odd_host.local"#
        let found = try resolve([.pointer(), .location(host: host, port: 0), .text(), .address("10.0.0.9", host: host)])
        #expect(found?.port == 0 && found?.host.firstLabelText == "my odd_host")
    }

    @Test func targetOutsideLocalIsListedWithoutAddressesAndTheRootIsNot() throws {
        #expect(try resolve([.pointer(), .location(host: "example.com"), .text()])?.addresses == [])
        #expect(try resolve([.pointer(), .location(host: "."), .text()], seconds: 3) == nil)
    }

    @Test(arguments: [[0xc0, 12], dns("elsewhere.local").wireBytes])
    func denialIsUsedWhateverItsNextName(nextName: [UInt8]) throws {
        let onlySRV: [UInt8] = [0, 5, 0, 0, 0, 0, 0x40]
        let header = instance("Box").wireBytes + [0, 47, 0x80, 1, 0, 0, 0, 120, 0, UInt8(nextName.count + 7)]
        #expect(try resolve(appending: header + nextName + onlySRV, dropping: .txt) != nil, "no wait for a TXT record")
    }

    @Test func garbledDenialSpoilsNothingElse() throws {
        let record = dns("box.local").wireBytes + [0, 47, 0x80, 1, 0, 0, 0, 120, 0, 5, 0xc3, 0xff, 0, 1, 0x40]
        #expect(try resolve(appending: record)?.port == 80)
    }

    @Test func denialThatListsTheMissingTypesHidesNothing() throws {
        let inverted = ResourceRecord.denial(dns("box.local"), except: [.aaaa], ttl: 4500)
        #expect(try resolve([inverted] + announcement())?.addresses.map(\.description) == ["10.0.0.200"])
        let (lan, _, browser) = try SimulatedLAN.withBrowser()
        lan.announce([inverted] + announcement().dropLast(), thenRun: 2)
        lan.serve([.address("10.0.0.200")])
        lan.run(3)
        #expect(browser.names == ["Box"], "the address is still asked for")
    }

    @Test func questionAndHeaderBitsOfAResponseAreIgnored() throws {
        let (lan, _, _) = try SimulatedLAN.withBox([service("Ours")])
        let browser = try lan.addHost().browse()
        lan.run(20)
        var message = response(announcement().map { $0.type == .a ? .address("10.0.0.1") : $0 })
        (message.id, message.flags) = (9, DNSFlags(rawValue: 0x83f0))
        message.questions = [DNSQuestion(name: instance("Ours"), type: .srv)]
        #expect(lan.ask(message).answers.isEmpty && browser.names == ["Box", "Ours"])
    }

    @Test func ownerOptionIsNeverCached() throws {
        let (lan, host, browser) = try SimulatedLAN.withBrowser()
        var message = response(announcement())
        let owner = EDNSOption(code: 4, data: [0, 1, 2, 0, 0, 0, 0, 1])
        message.additionals = [ResourceRecord(edns: EDNSHeader(udpPayloadSize: 1, flags: 0x1194), options: [owner])]
        _ = lan.ask(message)
        #expect(browser.names == ["Box"] && host.cache.index.entries.count == 4)
    }

    @Test func recordsInAnyOrderOverSeveralPacketsNeedNoQuestion() throws {
        for seed in seeds(24) {
            let (lan, _, browser) = try SimulatedLAN.withBrowser(seed: seed)
            for record in announcement().shuffled(using: &lan.random) { lan.announce([record], thenRun: 0.002) }
            lan.run(0.5)
            #expect(browser.history == ["found Box"] && lan.wire.count == 1)
        }
    }

    @Test func deviceThatSendsOnlyWhatWasAskedIsAskedForTheRest() throws {
        let lan = SimulatedLAN()
        lan.serve(announcement() + [.address("2001:db8::1")])
        let browser = try lan.addHost().browse()
        lan.run(0.1)
        #expect(lan.wire.map { $0.message.questions.map(\.type) } == [[.ptr], [.srv, .txt], [.a, .aaaa]])
        #expect(browser.history == ["found Box"] && browser.only?.addresses.count == 2)
    }

    @Test func familyThatADeviceLeftOutIsAskedForOnce() throws {
        let (lan, _, browser) = try SimulatedLAN.withBrowser(families: [.ipv4, .ipv6])
        lan.serve([.address("10.0.0.200")])
        lan.announce(announcement().dropLast() + [.address("fe80::9")], thenRun: 60)
        #expect(browser.history == ["found Box"] && browser.only?.addresses.count == 2)
        #expect(lan.wire.asking(dns("box.local"), .a).count == 2, "once in each family")
    }

    @Test func datagramOf8900BytesIsAccepted() throws {
        let (lan, _, browser) = try SimulatedLAN.withBrowser()
        var message = response(
            (0..<120).flatMap { announcement("Service \($0)").dropLast() } + [.address("10.0.0.200")])
        message.trailingBytes = Array(repeating: 0, count: 8900 - (try message.encoded().count))
        _ = lan.ask(message)
        #expect(browser.services.count == 120)
    }

    @Test func lowestPriorityWinsAndWeightsShareTheRest() throws {
        let locations = [(0, 3, 1), (0, 1, 2), (1, 1000, 3)].map { priority, weight, port in
            let data = SRVRecord(
                priority: UInt16(priority), weight: UInt16(weight), port: UInt16(port), target: dns("box.local"))
            return ResourceRecord(name: instance("Box"), ttl: 120, cacheFlush: true, data: .srv(data))
        }
        let ports = try (1...100).map { (seed: UInt64) in
            let (lan, _, browser) = try SimulatedLAN.withBrowser(seed: seed)
            lan.announce(announcement().filter { $0.type != .srv } + locations)
            return browser.only?.port
        }
        #expect(Set(ports) == [1, 2] && (60...90).contains(ports.count { $0 == 1 }))
    }

    @Test func restartUnderANewHostNameIsAnUpdate() throws {
        let (lan, _, browser) = try SimulatedLAN.withBrowser()
        lan.announce(announcement(), thenRun: 5)
        lan.announce([.location(host: "new.local", port: 81), .address("10.0.0.200", host: "new.local")], thenRun: 5)
        #expect(browser.history == ["found Box", "updated Box"] && browser.only?.port == 81)
    }
}
