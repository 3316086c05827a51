import MDNS

/// Explains a look-up under `-4` or `-6` that gets no answer. A host without that family can say so only in the other.
final class OtherFamilyCheck: Sendable {
    /// A host that has the family has answered by then, and the other stays unused.
    private static let delay: Duration = .milliseconds(300)
    /// The look-up's own timeout comes first.
    private static let endless: Duration = TimeSpan.longest.duration

    private let target: ResolveCommand.Target
    private let configuration: MDNSEngine.Configuration
    private let heardHost: Guarded<DNSName?> = Guarded(nil)

    init(target: ResolveCommand.Target, configuration: MDNSEngine.Configuration) {
        (self.target, self.configuration) = (target, configuration)
    }

    private var wantsIPv4: Bool { configuration.families.contains(.ipv4) }
    private var titles: (wanted: String, other: String) { wantsIPv4 ? ("IPv4", "IPv6") : ("IPv6", "IPv4") }

    func explaining<Value: Sendable>(_ lookUp: @escaping @Sendable () async throws -> Value) async throws -> Value {
        guard configuration.families.count == 1 else { return try await lookUp() }
        do {
            return try await race(
                { try await lookUp() },
                {
                    // A machine that lacks the other family has nothing to add.
                    if let denial = try? await self.waitForDenial() { throw denial }
                    while true { try await Task.sleep(for: Self.endless) }
                })
        } catch {
            guard (error as? MDNSError)?.code == .timedOut, let host = heardHost.withLock({ $0 }) else { throw error }
            throw Failure(
                .notFound,
                "\(host.hostText) answers over \(titles.other), but has given no address over \(titles.wanted)")
        }
    }

    private func waitForDenial() async throws -> Failure? {
        try await Task.sleep(for: Self.delay)
        var other: MDNSEngine.Configuration = configuration
        (other.families, other.log) = ([wantsIPv4 ? .ipv6 : .ipv4], nil)
        return try await MDNSEngine.withEngine(configuration: other) { engine in
            guard let host = try await findHost(with: engine), host.hasSuffix(.local) else { return nil }
            async let _: Void = noteAnswer(of: host, with: engine)
            let type: RecordType = wantsIPv4 ? .a : .aaaa
            _ = try engine.query(host, type: type)
            while !engine.isDenied(host, type: type) { try await Task.sleep(for: .milliseconds(50)) }
            return Failure(.notFound, "\(host.hostText) says that it has no \(titles.wanted) address")
        }
    }

    private func findHost(with engine: MDNSEngine) async throws -> DNSName? {
        switch target {
        case .address: nil
        case .host(let host): host
        case .instance(let instance): try await engine.resolve(instance: instance, timeout: Self.endless).host
        }
    }

    private func noteAnswer(of host: DNSName, with engine: MDNSEngine) async {
        guard (try? await engine.addresses(ofHost: host, timeout: Self.endless)) != nil else { return }
        heardHost.withLock { $0 = host }
    }
}
