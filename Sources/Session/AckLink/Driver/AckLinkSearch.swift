import MDNS

/// Finds the addresses of a server, and tells one that is absent from one that cannot be resolved.
struct AckLinkSearch: Sendable {
    /// A server that was discovered, and why it cannot be dialled.
    private typealias Unusable = (instance: DNSName, reason: String?)
    private typealias Outcome = Result<[Endpoint], AckLinkError>

    private struct Findings {
        var outcome: Outcome?
        var unusable: Unusable?
        var denial: AckLinkError?
    }

    let type: ServiceType
    let name: String?
    let configuration: AckLinkClient.Configuration

    func endpoints() async -> Result<[Endpoint], AckLinkError> {
        let discovery: any PeerDiscovery =
            configuration.peerDiscovery ?? MulticastDiscovery(configuration: configuration.discovery)
        let findings = Guarded(Findings())
        let timeLimit = Task { try? await Task.sleep(for: TimeSpan(configuration.discoveryTimeout).duration) }
        defer { timeLimit.cancel() }
        @Sendable func note(_ change: (inout Findings) -> Void) {
            let isOver: Bool = findings.withLock { findings in
                if findings.outcome == nil { change(&findings) }
                return findings.outcome != nil
            }
            if isOver { timeLimit.cancel() }
        }
        let search: any PeerSearch
        do {
            search = try discovery.browse(
                type, report: { _, sighting in note { record(sighting, in: &$0) } },
                failure: { error in note { record(AckLinkError(discovery: error), in: &$0) } })
        } catch {
            return .failure(AckLinkError(discovery: error))
        }
        await withTaskCancellationHandler(operation: { _ = await timeLimit.value }, onCancel: timeLimit.cancel)
        let unresolved: UnresolvedService? = (search as? MulticastDiscovery.Search)?.browser.unresolvedServices.first {
            isWanted($0.fullName)
        }
        await search.stop()
        let found: Findings = findings.withLock { $0 }
        return found.outcome
            ?? .failure(found.denial ?? failure(found.unusable ?? unresolved.map { ($0.fullName, $0.explanation) }))
    }

    private func record(_ sighting: PeerSighting?, in findings: inout Findings) {
        guard let sighting, let instance = try? type.domainName.prepending(label: sighting.instanceName) else { return }
        findings.denial = nil
        guard isWanted(instance) else { return }
        let endpoints: [Endpoint] = sighting.endpoints.filter { sighting.objection(to: $0) == nil }
            .map { Endpoint(host: $0.host, port: configuration.port ?? $0.port) }
            .filter { $0.port != 0 && configuration.discovery.families.contains($0.family) }
        let refusal: String? = sighting.endpoints.lazy.compactMap { endpoint in
            sighting.objection(to: endpoint).map { HostAddresses.refusal(of: endpoint.host, because: $0) }
        }.first
        if endpoints.isEmpty { findings.unusable = (instance, refusal) } else { findings.outcome = .success(endpoints) }
    }

    /// A denial can come while the system is still asking the user (TN3179), so it counts only once time is up.
    private func record(_ error: AckLinkError, in findings: inout Findings) {
        if error.code == .permissionDenied { findings.denial = error } else { findings.outcome = .failure(error) }
    }

    private func isWanted(_ instance: DNSName) -> Bool {
        name.map { (try? type.domainName.prepending(label: $0)) == instance } ?? true
    }

    private func failure(_ unusable: Unusable?) -> AckLinkError {
        let limit: String = "within \(configuration.discoveryTimeout / .seconds(1)) s"
        guard let (instance, reason) = unusable else {
            let which: String = name.map { " named \($0.debugDescription)" } ?? ""
            return AckLinkError(.notDiscovered, "no \(type) server\(which) was discovered \(limit)")
        }
        let message: String = "\(instance) was discovered, but not resolved to an address and port \(limit)"
        return AckLinkError(.notResolved, reason.map { "\(message): \($0)" } ?? message)
    }
}
