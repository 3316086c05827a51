import Foundation
import Session

/// Hears from a browser, on the main queue.
#if _runtime(_ObjC)
@objc
#endif
@preconcurrency
public protocol MCNearbyServiceBrowserDelegate: NSObjectProtocol {
    /// A peer has appeared, or is worth inviting again.
    func browser(
        _ browser: MCNearbyServiceBrowser, foundPeer peerID: MCPeerID, withDiscoveryInfo info: [String: String]?)

    /// A peer has gone, or is about to be reported afresh.
    func browser(_ browser: MCNearbyServiceBrowser, lostPeer peerID: MCPeerID)

    #if _runtime(_ObjC)
    /// The search is not working. The default logs the error.
    @objc optional func browser(_ browser: MCNearbyServiceBrowser, didNotStartBrowsingForPeers error: any Error)
    #else
    /// The search is not working. The default logs the error.
    func browser(_ browser: MCNearbyServiceBrowser, didNotStartBrowsingForPeers error: any Error)
    #endif
}

#if !_runtime(_ObjC)
extension MCNearbyServiceBrowserDelegate {
    /// Logs the error.
    public func browser(_ browser: MCNearbyServiceBrowser, didNotStartBrowsingForPeers error: any Error) {
        warn("browsing did not start: \(error)")
    }
}
#endif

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
            if let relay = relay.value { MainQueue.run { relay.reportUntoldPeers() } }
        }
    }

    /// The local peer.
    open var myPeerID: MCPeerID { localID }
    /// The type as it was given.
    open var serviceType: String { type }

    /// Starts looking, unless it already is and has not failed. Every peer is reported afresh.
    open func startBrowsingForPeers() {
        MainQueue.warnIfNeverServed()
        relay.update { relay in
            guard relay?.isWorking != true else { return }
            relay.take()?.stop()
            do { relay = try BrowserRelay(for: self, on: device, type: type) } catch {
                MainQueue.run { [weak self] in self?.report(error) }
            }
        }
    }

    /// Stops looking, without reporting anyone as lost. Peers stay connected, and those found can still be invited.
    open func stopBrowsingForPeers() { relay.update { $0.take() }?.stop() }

    /// Invites a peer. The session's delegate hears the outcome. A timeout of 0 or less means 30 s.
    open func invitePeer(_ peerID: MCPeerID, to session: MCSession, withContext context: Data?, timeout: TimeInterval) {
        let peer = peerID.peerID
        let invitation = OutgoingInvitation(
            peer: peer, sighting: relay.value?.sighting(of: peer) ?? peerID.lastSighting.value,
            type: try? ServiceType(multipeerType: type), context: [UInt8](context ?? Data()),
            timeout: .seconds(timeout > 0 ? min(max(timeout, 0.001), 3600) : 30), device: device)
        session.relay.invite(peer) { try await invitation.send(from: $0) }
    }

    @MainActor func report(_ error: any Error) {
        let tell: ((MCNearbyServiceBrowser, any Error) -> Void)? = delegate?.browser(_:didNotStartBrowsingForPeers:)
        if let tell { tell(self, MCError(restating: error)) } else { warn("browsing did not start: \(error)") }
    }
}
