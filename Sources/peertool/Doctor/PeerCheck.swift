import MDNS

/// Finds a peer or any other service, and tries its port.
struct PeerCheck {
    let arguments: Arguments
    let timeout: Duration

    func findings(type: ServiceType, name: String?) async throws -> [Finding] {
        let (match, others): (DiscoveredService?, [String]) = try await arguments.withEngine { engine in
            let browser: ServiceBrowser = try engine.browse(type)
            let match: DiscoveredService? = await withCancellation(after: timeout) {
                for await case .found(let service) in browser where PeerPattern(name).matches(service) {
                    return service
                }
                return nil
            }
            return (match, browser.services.map(\.name).sorted())
        }
        try Task.checkCancellation()
        guard let match else {
            let remedy: String =
                others.isEmpty
                ? "Check that it is running, and run 'peertool doctor' on its machine. 'peertool browse' lists every type."
                : "Check the name: this type has \(others.prefix(10).map { "'\($0)'" }.listed("and"))."
            let detail: String =
                "\(name.map { "'\($0)'" } ?? "a service") of type \(type) was not found within \(timeout.secondsText)"
            return [Finding(.peer, .failed, detail, remedy: remedy)]
        }
        let found: Finding = Finding(.peer, .ok, "found '\(match.name)' at \(match.location)")
        guard type.transport == .tcp else { return [found, Finding(.peer, .skipped, "a UDP port cannot be tried")] }
        return [found] + (try await findings(endpoints: match.addresses.map { Endpoint(host: $0, port: match.port) }))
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
