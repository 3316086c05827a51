import MDNS

/// Advertises a server, and tells its events how that goes.
struct AckLinkAdvertising: Sendable {
    let driver: AckLinkServerDriver

    /// Returns a task that withdraws the service when it is cancelled, or `nil` if there is nothing to advertise.
    func start(_ configuration: AckLinkServer.Configuration) throws(AckLinkError) -> Task<Void, Never>? {
        guard let type = configuration.type else { return nil }
        // The machine's name is often its owner's.
        let name: String = configuration.name ?? "Server \(Int.random(in: 1000...9999))"
        let service = ServiceDescription(name: name, type: type, port: driver.port)
        do {
            try service.validate()
            let discovery: any PeerDiscovery =
                configuration.peerDiscovery ?? MulticastDiscovery(configuration: configuration.discovery)
            let publication: any PeerPublication = try discovery.publish(service, report: record)
            return Task {
                try? await driver.loop.wait { (_: Waiter<Void>) in }
                await publication.stop()
            }
        } catch {
            throw AckLinkError(discovery: error)
        }
    }

    private func record(_ outcome: Result<String, any Error>) {
        let event: AckLinkServer.Event =
            switch outcome {
            case .success(let name): .published(name: name)
            case .failure(let error): .notPublished(AckLinkError(discovery: error))
            }
        driver.loop.withLock {
            // Another host can force rename after rename, so a full queue keeps only the newest status.
            if driver.events.isFullForAckLink { driver.events.removeAll(where: \.isStatus) }
            driver.events.append(event)
        }
    }
}

extension AckLinkServer.Event {
    fileprivate var isStatus: Bool {
        switch self {
        case .published, .notPublished: true
        case .connected, .message, .disconnected: false
        }
    }
}
