// What apps write that compiles only where the delegates are Objective-C protocols. Nothing calls it.

import VicinityMultipeer

#if _runtime(_ObjC)
class BaseBrowserDelegate: NSObject {}

extension BaseBrowserDelegate: MCNearbyServiceBrowserDelegate {
    func browser(_ browser: MCNearbyServiceBrowser, foundPeer: MCPeerID, withDiscoveryInfo: [String: String]?) {}
    func browser(_ browser: MCNearbyServiceBrowser, lostPeer: MCPeerID) {}
}

final class OverridingBrowserDelegate: BaseBrowserDelegate {
    override func browser(_ browser: MCNearbyServiceBrowser, lostPeer: MCPeerID) {}
}

func callOptionalMethods(
    of session: MCSession, _ browser: MCNearbyServiceBrowser, _ advertiser: MCNearbyServiceAdvertiser
) {
    session.delegate?.session?(session, didReceiveCertificate: nil, fromPeer: session.myPeerID) { _ in }
    browser.delegate?.browser?(browser, didNotStartBrowsingForPeers: MCError(.unknown))
    advertiser.delegate?.advertiser?(advertiser, didNotStartAdvertisingPeer: MCError(.unknown))
}
#endif
