import Session

/// Discovery without a network, written against the public protocol alone. Every service is at 127.0.0.1.
final class MemoryDiscovery: PeerDiscovery, @unchecked Sendable {
    private struct Handle: PeerPublication, PeerSearch {
        var onUpdate: @Sendable (TXTRecord) -> Void = { _ in }
        let onStop: @Sendable () -> Void

        func update(txt: TXTRecord) { onUpdate(txt) }
        func stop() { onStop() }
    }

    private struct State {
        var lastKey = 0
        var services: [String: PeerSighting] = [:]
        var searches: [Int: @Sendable (String, PeerSighting?) -> Void] = [:]
        var reconfirmed: [String] = []
    }

    private let state = Shared(State())
    /// Runs once, inside the next `stop()` of a publication.
    let duringNextWithdrawal = Shared<(@Sendable () -> Void)?>(nil)

    var services: [String: PeerSighting] { state.value.services }
    var searchCount: Int { state.value.searches.count }
    var reconfirmed: [String] { state.value.reconfirmed }

    func set(_ sighting: PeerSighting?, key: String) {
        state.update { state in
            state.services[key] = sighting
            for report in state.searches.values { report(key, sighting) }
        }
    }

    func publish(
        _ service: ServiceDescription, report: @escaping @Sendable (Result<String, any Error>) -> Void
    ) throws -> any PeerPublication {
        let (key, name) = ("service \(newKey())", service.name ?? "")
        let endpoints = [try localEndpoint(service.port)]
        let publish: @Sendable (TXTRecord) -> Void = {
            self.set(PeerSighting(instanceName: name, txt: $0, endpoints: endpoints), key: key)
        }
        publish(service.txt)
        report(.success(name))
        return Handle(onUpdate: publish) {
            self.set(nil, key: key)
            self.duringNextWithdrawal.update { $0.take() }?()
        }
    }

    func browse(_ type: ServiceType, report: @escaping @Sendable (String, PeerSighting?) -> Void) -> any PeerSearch {
        let key = newKey()
        state.update { state in
            state.searches[key] = report
            for (key, sighting) in state.services { report(key, sighting) }
        }
        return Handle { self.state.update { $0.searches[key] = nil } }
    }

    func reconfirm(instanceName: String, type: ServiceType) { state.update { $0.reconfirmed.append(instanceName) } }

    func peer(_ name: String, security: SecurityPolicy = SecurityPolicy()) throws -> LocalPeer {
        LocalPeer(identity: try PeerIdentity(displayName: name), security: security, discovery: self)
    }

    private func newKey() -> Int {
        state.update {
            $0.lastKey += 1
            return $0.lastKey
        }
    }
}
