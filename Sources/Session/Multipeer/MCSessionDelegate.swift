import Foundation

/// Hears what happens in a session, in order, on the private serial queue of the local peer.
///
/// On Linux, a conformance that is isolated to the main actor is called on the main queue instead.
#if _runtime(_ObjC)
@objc
#endif
@preconcurrency
public protocol MCSessionDelegate: NSObjectProtocol {
    /// A peer's state has changed, and `connectedPeers` shows it already.
    func session(_ session: MCSession, peer peerID: MCPeerID, didChange state: MCSessionState)

    /// A message has arrived.
    func session(_ session: MCSession, didReceive data: Data, fromPeer peerID: MCPeerID)

    /// A peer has opened a stream. Keep it or schedule it, or it is closed.
    func session(
        _ session: MCSession, didReceive stream: InputStream, withName streamName: String, fromPeer peerID: MCPeerID)

    /// A resource has begun to arrive. The name is the sender's, so do not use it as a path.
    func session(
        _ session: MCSession, didStartReceivingResourceWithName resourceName: String, fromPeer peerID: MCPeerID,
        with progress: Progress)

    /// A resource has arrived or failed. Move or read the file: it is deleted a minute later.
    func session(
        _ session: MCSession, didFinishReceivingResourceWithName resourceName: String, fromPeer peerID: MCPeerID,
        at localURL: URL?, withError error: (any Error)?)

    #if _runtime(_ObjC)
    /// Decides whether a peer may connect. The default lets it.
    ///
    /// The certificate is `nil`. Judge the peer by its ID's fingerprint, or by ``MCSession/comparisonCode(forPeer:)``.
    @objc optional func session(
        _ session: MCSession, didReceiveCertificate certificate: [Any]?, fromPeer peerID: MCPeerID,
        certificateHandler: @escaping (Bool) -> Void)
    #else
    /// Decides whether a peer may connect. The default lets it.
    ///
    /// The certificate is `nil`. Judge the peer by its ID's fingerprint, or by ``MCSession/comparisonCode(forPeer:)``.
    func session(
        _ session: MCSession, didReceiveCertificate certificate: [Any]?, fromPeer peerID: MCPeerID,
        certificateHandler: @escaping (Bool) -> Void)
    #endif
}

#if !_runtime(_ObjC)
extension MCSessionDelegate {
    /// Lets the peer connect.
    public func session(
        _ session: MCSession, didReceiveCertificate certificate: [Any]?, fromPeer peerID: MCPeerID,
        certificateHandler: @escaping (Bool) -> Void
    ) {
        certificateHandler(true)
    }
}
#endif
