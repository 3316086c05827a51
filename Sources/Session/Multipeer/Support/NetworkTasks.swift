import Session

extension Task<Void, Never> {
    /// Starts work that goes on while the app blocks every thread of Swift's pool. Before iOS 18 it needs one of them.
    @discardableResult
    static func onNetworkThread(_ work: @escaping @Sendable () async -> Void) -> Task<Void, Never> {
        guard #available(macOS 15, iOS 18, tvOS 18, visionOS 2, *) else { return Task.detached { await work() } }
        return Task.detached(executorPreference: PeerSession.networkExecutor) { await work() }
    }
}
