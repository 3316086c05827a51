import Foundation
import Session

/// Hears from an advertiser, on the main queue.
#if _runtime(_ObjC)
@objc
#endif
@preconcurrency
public protocol MCNearbyServiceAdvertiserDelegate: NSObjectProtocol {
    /// A peer asks to connect. Call the handler now or later, with `true` and a session to accept.
    func advertiser(
        _ advertiser: MCNearbyServiceAdvertiser, didReceiveInvitationFromPeer peerID: MCPeerID,
        withContext context: Data?, invitationHandler: @escaping (Bool, MCSession?) -> Void)

    #if _runtime(_ObjC)
    /// The peer cannot be advertised. The default logs the error.
    @objc optional func advertiser(_ advertiser: MCNearbyServiceAdvertiser, didNotStartAdvertisingPeer error: any Error)
    #else
    /// The peer cannot be advertised. The default logs the error.
    func advertiser(_ advertiser: MCNearbyServiceAdvertiser, didNotStartAdvertisingPeer error: any Error)
    #endif
}

#if !_runtime(_ObjC)
extension MCNearbyServiceAdvertiserDelegate {
    /// Logs the error.
    public func advertiser(_ advertiser: MCNearbyServiceAdvertiser, didNotStartAdvertisingPeer error: any Error) {
        warn("advertising did not start: \(error)")
    }
}
#endif

/// Makes the local peer visible to browsers, and receives their invitations. Releasing it stops it.
open class MCNearbyServiceAdvertiser: NSObject, @unchecked Sendable {
    // The compiler cannot check a class that is open. Every stored property is a constant, or `Locked`.

    private struct WeakDelegate {
        weak var object: (any MCNearbyServiceAdvertiserDelegate)?
    }

    private let localID: MCPeerID
    private let info: [String: String]?
    private let type: String
    private let device: LocalDevice
    private let relay: Locked<AdvertiserRelay?> = Locked(nil)
    private let weakDelegate: Locked<WeakDelegate> = Locked(WeakDelegate())

    /// Creates an advertiser that has not started. A bad type or info is reported when it starts.
    public init(peer myPeerID: MCPeerID, discoveryInfo info: [String: String]?, serviceType: String) {
        (localID, self.info, type) = (myPeerID, info, serviceType)
        device = LocalDevice.of(myPeerID)
        super.init()
    }

    /// Creates a placeholder, which has no service type and so cannot start.
    public override convenience init() { self.init(peer: MCPeerID(), discoveryInfo: nil, serviceType: "") }

    deinit { relay.value?.stop() }

    /// Who hears of invitations. It is held weakly.
    open weak var delegate: (any MCNearbyServiceAdvertiserDelegate)? {
        get { weakDelegate.update { $0.object } }
        set { weakDelegate.update { $0.object = newValue } }
    }

    /// The local peer.
    open var myPeerID: MCPeerID { localID }
    /// What browsers are told, and anyone on the network can read.
    open var discoveryInfo: [String: String]? { info }
    /// The type as it was given.
    open var serviceType: String { type }

    /// Starts advertising, unless it already is. After `didNotStartAdvertisingPeer` it tries afresh.
    ///
    /// It pauses while the app is in the background.
    open func startAdvertisingPeer() {
        MainQueue.warnIfNeverServed()
        relay.update { relay in
            if relay?.isWorking != true { replace(&relay) }
        }
    }

    /// Stops advertising. Peers stay connected, and an invitation that the delegate holds can still be accepted.
    open func stopAdvertisingPeer() { relay.update { $0.take() }?.stop() }

    @MainActor func report(_ error: any Error) {
        let tell: ((MCNearbyServiceAdvertiser, any Error) -> Void)? = delegate?.advertiser(
            _:didNotStartAdvertisingPeer:)
        if let tell { tell(self, MCError(restating: error)) } else { warn("advertising did not start: \(error)") }
    }

    /// A new port tells browsers that the peer is back, and makes them report it again.
    func restart(replacing old: AdvertiserRelay) { relay.update { if $0 === old { replace(&$0) } } }

    private func replace(_ relay: inout AdvertiserRelay?) {
        // Stopping it last keeps the new one off its port.
        let old = relay.take()
        defer { old?.stop() }
        do { relay = try AdvertiserRelay(for: self, on: device, type: type, info: info ?? [:]) } catch {
            MainQueue.run { [weak self] in self?.report(error) }
        }
    }
}
