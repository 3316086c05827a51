import MDNS

/// Finds a peer or any other service, and tries its port.
struct PeerCheck {
    struct Outcome {
        var findings: [Finding]
        /// Whether an answer came from another machine, whatever it said.
        var hasHeardAnother: Bool = false
    }

    let arguments: Arguments
    let ownAddresses: Set<InternetAddress>
    /// The fingerprint of `--identity`.
    let ownKey: String?
    let timeout: Duration

    func outcome(type: ServiceType, name: String?) async throws -> Outcome {
        let pattern = PeerPattern(name)
        let (services, unresolved): ([DiscoveredService], [UnresolvedService]) = try await arguments.withEngine {
            let browser: ServiceBrowser = try $0.browse(type)
            await withCancellation(after: timeout) {
                for await case .found(let service) in browser where pattern.matches(service) { break }
            }
            // A clone that has just announced itself answers only the question's repetition, a second later.
            if browser.services.first(where: pattern.matches)?.txt["_id"] != nil {
                try await Task.sleep(for: .seconds(1) + PeerFinder.answerSpread * 2)
            }
            return (browser.services, browser.unresolvedServices)
        }
        try Task.checkCancellation()
        let isFromAfar: Bool = services.flatMap(\.dialableAddresses).contains { !ownAddresses.contains($0.address) }
        if let match = services.first(where: pattern.matches) {
            let findings = try await findings(about: match) + findings(aboutKeyOf: match, among: services)
            return Outcome(findings: findings, hasHeardAnother: isFromAfar)
        }
        let partial: [UnresolvedService] = unresolved.filter { service in
            let names: [String] = [service.name, service.txt?["_name"]?.text].compactMap { $0 }
            return pattern.matches(names: names, fingerprint: service.txt?["_id"]?.text)
        }
        guard partial.isEmpty else {
            let findings: [Finding] = partial.prefix(10).map {
                Finding(.peer, .failed, $0.sentence, remedy: Self.remedy(for: $0))
            }
            return Outcome(findings: findings, hasHeardAnother: isFromAfar)
        }
        let others: [String] = (services.map(\.name) + unresolved.map(\.name)).sorted()
        let remedy: String =
            others.isEmpty
            ? "Check that it is running, and run 'peertool doctor' on its machine. 'peertool browse' lists every type."
            : "Check the name: this type has \(others.prefix(10).map { "'\($0)'" }.listed("and"))."
        let detail: String =
            "\(name.map { "'\($0)'" } ?? "a service") of type \(type) was not found within \(timeout.secondsText)"
        return Outcome(findings: [Finding(.peer, .failed, detail, remedy: remedy)], hasHeardAnother: isFromAfar)
    }

    /// Machines that were cloned with their identity file cannot reach each other, and others take them for one.
    private func findings(aboutKeyOf match: DiscoveredService, among services: [DiscoveredService]) -> [Finding] {
        guard let key = match.txt["_id"]?.text else { return [] }
        let remedy = "Delete the copied identity file on one of them; its next start makes a new key."
        if key == ownKey {
            return [Finding(.peer, .failed, "'\(match.name)' has the same key as --identity", remedy: remedy)]
        }
        let addresses = Set(match.addresses)
        return services.filter {
            $0.txt["_id"]?.text == key && $0.id != match.id && addresses.isDisjoint(with: $0.addresses)
        }
        .prefix(10).map {
            let detail = "'\(match.name)' has the same key as '\($0.name)' at \($0.location)"
            return Finding(.peer, .failed, detail, remedy: remedy)
        }
    }

    private static func remedy(for service: UnresolvedService) -> String {
        switch service.missing {
        case .srvRecord, .target: "Restart the program or device that publishes it. 'peertool monitor' shows its part."
        case .address: "Make that host answer for its name ('peertool publish --hostname'), or leave out -4 and -6."
        case .txtRecord: "Allow more time with --timeout."
        }
    }

    private func findings(about service: DiscoveredService) async throws -> [Finding] {
        let addresses: [ScopedAddress] = service.dialableAddresses
        let remedy: String = "Give that device an address on this network, and restart what publishes the service."
        let findings: [Finding] =
            [Finding(.peer, .ok, "found '\(service.name)' at \(service.location)")]
            + service.hostAddresses.refusals.map {
                Finding(.peer, addresses.isEmpty ? .failed : .warning, $0, remedy: remedy)
            }
        if service.addresses.isEmpty {
            return findings + [Finding(.peer, .skipped, "its host is not under .local; try it with --address")]
        }
        guard service.type.transport == .tcp else {
            return findings + [Finding(.peer, .skipped, "a UDP port cannot be tried")]
        }
        return findings + (try await self.findings(endpoints: addresses.map { Endpoint(host: $0, port: service.port) }))
    }

    func findings(address: HostAndPort) async throws -> [Finding] {
        do {
            return try await findings(endpoints: address.endpoints(arguments, timeout: timeout))
        } catch let error where Failure(error).code == .notFound {
            return [Finding(.peer, .failed, Failure(error).message, remedy: "Check the name, or give its IP address.")]
        }
    }

    private func findings(endpoints: [Endpoint]) async throws -> [Finding] {
        var outcomes: [(endpoint: Endpoint, outcome: PortProbe.Outcome)] = []
        for endpoint in endpoints.prefix(8) {
            outcomes.append((endpoint, try await PortProbe.connect(to: endpoint, timeout: timeout)))
        }
        // One address that works is enough for a connection.
        let status: Finding.Status = outcomes.contains { $0.outcome == .open } ? .warning : .failed
        return outcomes.map { endpoint, outcome in
            let firewall: String = "Let TCP port \(endpoint.port) through the firewall of that machine"
            return switch outcome {
            case .open: Finding(.peer, .ok, "\(endpoint) accepts connections")
            case .refused:
                Finding(
                    .peer, status, "\(endpoint) refuses connections",
                    remedy: "Start the program that should listen on that port, or correct the port.")
            case .silent:
                Finding(
                    .peer, status, "\(endpoint) did not answer within \(timeout.secondsText)",
                    remedy: "\(firewall). 'peertool advertise --port N' keeps the port fixed.")
            case .failed(let reason):
                Finding(
                    .peer, status, "\(endpoint) cannot be reached: \(reason)",
                    remedy: "Give both machines addresses in one subnet. \(firewall).")
            }
        }
    }
}
