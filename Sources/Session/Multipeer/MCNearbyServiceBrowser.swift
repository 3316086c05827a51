import Foundation
import Session

/// Hears from a browser, on the private serial queue of the local peer.
///
/// A conformance that is isolated to the main actor is called on the main queue instead.
@preconcurrency
public protocol MCNearbyServiceBrowserDelegate: NSObjectProtocol {
    /// A peer has appeared, or is worth inviting again.
    func browser(
        _ browser: MCNearbyServiceBrowser, foundPeer peerID: MCPeerID, withDiscoveryInfo info: [String: String]?)

    /// A peer has gone, or is about to be reported afresh.
    func browser(_ browser: MCNearbyServiceBrowser, lostPeer peerID: MCPeerID)

    /// The search is not working. The default logs the error.
    func browser(_ browser: MCNearbyServiceBrowser, didNotStartBrowsingForPeers error: any Error)
}

extension MCNearbyServiceBrowserDelegate {
    /// Logs the error.
    public func browser(_ browser: MCNearbyServiceBrowser, didNotStartBrowsingForPeers error: any Error) {
        warn("browsing did not start: \(error)")
    }
}

/// Finds the peers that advertise a service type, and invites them. Releasing it stops it.
open class MCNearbyServiceBrowser: NSObject, @unchecked Sendable {
    // The compiler cannot check a class that is open. Every stored property is a constant, or `Locked`.

    private struct WeakDelegate {
        weak var object: (any MCNearbyServiceBrowserDelegate)?
    }

    private let localID: MCPeerID
    private let type: String
    private let device: LocalDevice
    private let relay: Locked<BrowserRelay?> = Locked(nil)
    private let weakDelegate: Locked<WeakDelegate> = Locked(WeakDelegate())

    /// Creates a browser that has not started. A bad type is reported when it starts.
    public init(peer myPeerID: MCPeerID, serviceType: String) {
        (localID, type) = (myPeerID, serviceType)
        device = LocalDevice.of(myPeerID)
        super.init()
    }

    /// Creates a placeholder, which has no service type and so cannot start.
    public override convenience init() { self.init(peer: MCPeerID(), serviceType: "") }

    deinit { relay.value?.stop() }

    /// Who hears of peers. It is held weakly.
    open weak var delegate: (any MCNearbyServiceBrowserDelegate)? {
        get { weakDelegate.update { $0.object } }
        set {
            weakDelegate.update { $0.object = newValue }
            if let relay = relay.value { device.queue.run { relay.reportUntoldPeers() } }
        }
    }

    /// The local peer.
    open var myPeerID: MCPeerID { localID }
    /// The type as it was given.
    open var serviceType: String { type }

    /// Starts looking, unless it already is and has not failed. Every peer is reported afresh.
    open func startBrowsingForPeers() {
        relay.update { relay in
            guard relay?.isWorking != true else { return }
            relay.take()?.stop()
            do { relay = try BrowserRelay(for: self, on: device, type: type) } catch {
                device.queue.run { [weak self] in self?.report(error) }
            }
        }
    }

    /// Stops looking, without reporting anyone as lost. Peers stay connected, and those found can still be invited.
    open func stopBrowsingForPeers() { relay.update { $0.take() }?.stop() }

    /// Invites a peer. The session's delegate hears the outcome. A timeout of 0 or less means 30 s.
    open func invitePeer(_ peerID: MCPeerID, to session: MCSession, withContext context: Data?, timeout: TimeInterval) {
        let limit = Duration.seconds(timeout > 0 ? min(max(timeout, 0.001), 3600) : 30)
        let (peer, bytes) = (peerID.peerID, [UInt8](context ?? Data()))
        let sighting = relay.value?.sighting(of: peer) ?? peerID.lastSighting.value
        session.relay.invite(peer) { session in
            if let sighting {
                try await session.invite(sighting, context: bytes, timeout: limit)
            } else {
                try await session.invite(peer, context: bytes, timeout: limit)
            }
        }
    }

    func report(_ error: any Error) {
        let isTold = callDelegate(delegate) { $0.browser(self, didNotStartBrowsingForPeers: MCError(restating: error)) }
        if !isTold { warn("browsing did not start: \(error)") }
    }
}
