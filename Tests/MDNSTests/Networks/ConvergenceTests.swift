import Testing

@testable import MDNS

struct ConvergenceTests {
    @Test(arguments: seeds(1)) func fiftyHostsUnderOneNameEndWithFiftyNames(seed: UInt64) throws {
        let lan = SimulatedLAN(seed: seed)
        lan.faults = .init(duplication: 0.02, delay: .microseconds(200) ... .milliseconds(20))
        let registrations = try (0..<50).map { _ in try lan.addHost().publish(service()) }
        #expect(lan.run(upTo: 60) { registrations.allSatisfy { $0.name != nil } })
        #expect(Set(registrations.map(\.name)).count == 50 && registrations.allSatisfy { $0.events.count == 1 })
    }

    @Test(arguments: seeds(5)) func namesakesOnALossyLANEndWithNamesOfTheirOwn(seed: UInt64) throws {
        let lan = SimulatedLAN(seed: seed)
        lan.faults = .init(loss: 0.4, duplication: 0.1, delay: .milliseconds(1) ... .milliseconds(300))
        let hosts = try (1...6).map { _ in try lan.addHost("box") }
        let registrations = try hosts.map { try $0.publish(service(port: UInt16($0.number))) }
        lan.run(30)
        lan.faults = .init()
        let browser = try lan.addHost().browse()
        lan.run(130)
        #expect(Set(registrations.map(\.name)).count == 6 && Set(hosts.map(\.hostName)).count == 6)
        #expect(browser.names == registrations.compactMap(\.name).sorted())
    }

    @Test(arguments: seeds(5)) func browsersConvergeOnTheTruthAfterFaultsStop(seed: UInt64) throws {
        let lan = SimulatedLAN(seed: seed)
        lan.faults = .init(loss: 0.3, duplication: 0.1, delay: .milliseconds(1) ... .milliseconds(400))
        let hosts = try (0..<4).map { try lan.addHost(families: $0 == 0 ? [.ipv4] : [.ipv4, .ipv6]) }
        let browsers = hosts.prefix(3).map { $0.browse() }
        var published: [(host: SimulatedHost, registration: SimulatedHost.Registration, txt: TXTRecord)] = []
        for step in 0..<30 {
            let host = hosts.randomElement(using: &lan.random)!
            let chosen = published.indices.randomElement(using: &lan.random)
            let txt: TXTRecord = txtRecord("step", "\(step)")
            switch (Int.random(in: 0..<7, using: &lan.random), chosen) {
            case (0, let index?):
                let gone = published.remove(at: index)
                gone.host.close(gone.registration)
            case (1, let index?):
                published[index].txt = txt
                published[index].host.perform { $0.update(published[index].registration.claim, text: txt) }
            case (2, _): host.isCutOff.toggle()
            case (3, _): host.ports[0].segment = 1 - host.ports[0].segment
            default: published.append((host, try host.publish(service("S\(step % 8)", txt: txt)), txt))
            }
            lan.run(.random(in: 0...12, using: &lan.random))
        }
        lan.faults = .init()
        for host in hosts { (host.isCutOff, host.ports[0].segment) = (false, 0) }

        func hasConverged() -> Bool {
            let truth = published.map { "\($0.registration.name ?? "?") \($0.host.hostName) \($0.txt)" }.sorted()
            return browsers.allSatisfy {
                $0.services.values.map { "\($0.name) \($0.host) \($0.txt)" }.sorted() == truth
            }
        }
        // A TXT update that was lost altogether is mended by the record's refresh, within its 75 minutes.
        #expect(lan.run(upTo: 4500, step: 30, until: hasConverged))
        lan.run(130)
        #expect(hasConverged())
    }

    @Test func sameSeedGivesTheSamePackets() throws {
        func trace() throws -> [[UInt8]] {
            let lan = SimulatedLAN(seed: 7)
            lan.faults = .init(loss: 0.2, duplication: 0.2, delay: .milliseconds(1) ... .milliseconds(99))
            for _ in 0..<3 {
                let host = try lan.addHost()
                try host.publish([service(), service("Two"), service("Three")])
                host.browse()
            }
            return lan.run(130).map(\.bytes)
        }
        #expect(try trace() == trace())
    }

    @Test func rulesCatchWhatTheyShould() {
        let link = Link(id: 1, name: "eth0", families: [.ipv4], addresses: [])
        func violations(_ messages: [(milliseconds: Int, message: DNSMessage)]) -> [Substring] {
            var rules = WireRules()
            let group = Endpoint(Link.group(.ipv4), port: 5353)
            return messages.flatMap { time, message in
                let packet = SimulatedLAN.Packet(
                    time: .zero + .milliseconds(time), sender: nil, link: 1, segment: 0, source: group,
                    destination: group,
                    bytes: try! message.encoded(), message: message)
                return rules.check(packet, on: link).map { $0.prefix { $0 != ":" } }
            }
        }
        let (answer, question) = (response([.pointer()]), query(demo.domainName, .ptr))
        #expect(violations([(0, answer), (999, answer), (1999, answer)]) == ["§6"])
        #expect(violations([(0, question), (1000, question), (2999, question)]) == ["§5.2"])
        #expect(violations([0, 249].map { ($0, probe([.text().with(flush: false)])) }) == ["§8.1"])
        #expect(violations([(0, response((0..<100).map { .pointer("Service \($0)") }))]) == ["§17"])
        #expect(violations([(0, response([.pointer().with(flush: true)]))]) == ["§10.2"])
    }
}
