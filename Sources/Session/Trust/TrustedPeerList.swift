import Observation

/// The peers of a ``TrustStore``, for a picker or a settings screen to bind to.
@available(macOS 14, iOS 17, tvOS 17, *)
@MainActor @Observable
public final class TrustedPeerList {
    /// The trusted peers, in the order of their pairing.
    public private(set) var peers: [TrustedPeer]
    @ObservationIgnored private var follower: Task<Void, Never>?

    /// Creates a list that follows the store.
    public init(_ store: TrustStore) {
        peers = store.peers
        follower = Task { [weak self] in
            for await peers in store.changes() where self?.peers != peers { self?.peers = peers }
        }
    }

    deinit { follower?.cancel() }
}
