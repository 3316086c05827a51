import MDNS

/// Sends a question that every responder answers, and sees what comes back.
struct MulticastCheck {
    /// The multicast group of one family on one interface.
    private struct Membership: Hashable {
        let interface: String
        let family: InternetAddress.Family

        var name: String { "\(interface) (\(family == .ipv4 ? "IPv4" : "IPv6"))" }
    }

    private struct Heard {
        var echoes: Set<Membership> = []
        var others: Set<InternetAddress> = []
    }

    /// Enough to show that the network works; it also bounds the set.
    private static let enoughOthers: Int = 100
    private static let firewallRemedy: String =
        "Let UDP port 5353 through this machine's firewall: 'ufw allow mdns' or 'firewall-cmd --add-service=mdns'. "
        + "A VPN has to allow the local network too."

    let tap: MulticastTap
    let ownAddresses: Set<InternetAddress>
    let timeout: Duration
    /// Asked for as well, since a small device may answer no other question.
    let type: ServiceType?

    func findings() async throws -> [Finding] {
        let question: [UInt8] = try self.question()
        let links: [Membership] = tap.joined.map { Membership(interface: $0.interface.name, family: $0.family) }
        let refusals: [Membership: String] = send(question)
        let repeater: Task<Void, any Error> = Task {
            // Again after 1, 2 and 4 seconds, in case of loss (RFC 6762 §5.2).
            for seconds in [1, 2, 4] {
                try await Task.sleep(for: .seconds(seconds))
                _ = send(question)
            }
        }
        defer { repeater.cancel() }
        let heard: Heard = await withCancellation(after: timeout) { await listen(for: question) }
        try Task.checkCancellation()
        let working: [Membership] = links.filter(heard.echoes.contains)
        // Loopback working says nothing about the network.
        let loopback: [String] = tap.joined.filter(\.interface.isLoopback).map(\.interface.name)
        let worksOutside: Bool = working.contains { !loopback.contains($0.interface) }
        var findings: [Finding] = links.filter { !working.contains($0) }.map { link in
            let detail: String = refusals[link] ?? "a question sent on \(link.name) did not come back to this machine"
            return Finding(.multicast, worksOutside ? .warning : .failed, detail, remedy: Self.firewallRemedy)
        }
        if !working.isEmpty {
            findings.insert(
                Finding(.multicast, .ok, "goes out and comes back on \(working.map(\.name).listed("and"))"), at: 0)
        }
        return findings + [
            worksOutside ? finding(about: heard.others) : Finding(.others, .skipped, "needs multicast on a network")
        ]
    }

    /// The random ID tells our own question from the same one asked by another program.
    private func question() throws -> [UInt8] {
        var message: DNSMessage = DNSMessage()
        message.id = UInt16.random(in: 1...UInt16.max)
        message.questions = [DNSQuestion(name: try DNSName(parsing: "_services._dns-sd._udp.local"), type: .ptr)]
        if let type { message.questions.append(DNSQuestion(name: type.domainName, type: .ptr)) }
        return try message.encoded()
    }

    private func send(_ question: [UInt8]) -> [Membership: String] {
        var refusals: [Membership: String] = [:]
        for (interface, family) in tap.joined {
            do {
                try tap.send(question, on: interface, family: family)
            } catch {
                refusals[Membership(interface: interface.name, family: family)] = error.message
            }
        }
        return refusals
    }

    private func listen(for question: [UInt8]) async -> Heard {
        var heard: Heard = Heard()
        for await packet in tap {
            let sender: InternetAddress = packet.source.host.address
            if packet.bytes == question {
                heard.echoes.insert(Membership(interface: packet.interface, family: sender.family))
            } else if !ownAddresses.contains(sender), heard.others.count < Self.enoughOthers {
                heard.others.insert(sender)
            }
        }
        return heard
    }

    private func finding(about others: Set<InternetAddress>) -> Finding {
        guard !others.isEmpty else {
            let remedy: String = """
                Start 'peertool publish test --port 9' on another machine and try again. If it is still not heard, \
                the two are on different networks or VLANs, a firewall drops UDP port 5353, or the access point \
                or switch blocks multicast (look for "client isolation" and "IGMP snooping").
                """
            return Finding(.others, .failed, "no other machine was heard within \(timeout.secondsText)", remedy: remedy)
        }
        let names: [String] = others.map(\.description).sorted()
        let more: [String] = names.count > 4 ? ["others"] : []
        return Finding(.others, .ok, "heard from \((names.prefix(4) + more).listed("and"))")
    }
}
