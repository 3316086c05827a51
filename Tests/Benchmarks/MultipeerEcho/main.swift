// Round trips through VicinityMultipeer. Without an argument it echoes; with SECONDS it measures, and prints JSON.

import Foundation
import VicinityMultipeer

/// Its state belongs to the queue that calls the session's delegate.
final class Player: NSObject, MCSessionDelegate, MCNearbyServiceAdvertiserDelegate, MCNearbyServiceBrowserDelegate {
    let session: MCSession = MCSession(
        peer: MCPeerID(displayName: "player"), securityIdentity: nil, encryptionPreference: .required)
    private let length: Duration?
    private var end: ContinuousClock.Instant = .now
    private var sentAt: ContinuousClock.Instant = .now
    private var times: [Duration] = []

    init(measuringFor length: Duration?) {
        self.length = length
        super.init()
        session.delegate = self
    }

    func session(_ session: MCSession, peer: MCPeerID, didChange state: MCSessionState) {
        guard let length, state == .connected else { return }
        end = .now + length
        send(Data(count: 64), to: peer)
    }

    func session(_ session: MCSession, didReceive data: Data, fromPeer peer: MCPeerID) {
        if length != nil { times.append(.now - sentAt) }
        if length == nil || .now < end { return send(data, to: peer) }
        print("{\"median\": \(times.sorted()[times.count / 2] / .seconds(1))}")
        exit(0)
    }

    func advertiser(
        _ advertiser: MCNearbyServiceAdvertiser, didReceiveInvitationFromPeer peer: MCPeerID, withContext: Data?,
        invitationHandler: @escaping (Bool, MCSession?) -> Void
    ) {
        invitationHandler(true, session)
    }

    func browser(_ browser: MCNearbyServiceBrowser, foundPeer peer: MCPeerID, withDiscoveryInfo: [String: String]?) {
        browser.invitePeer(peer, to: session, withContext: nil, timeout: 30)
    }

    func browser(_ browser: MCNearbyServiceBrowser, lostPeer peer: MCPeerID) {}
    func session(_ session: MCSession, didReceive stream: InputStream, withName: String, fromPeer: MCPeerID) {}
    func session(_ session: MCSession, didStartReceivingResourceWithName: String, fromPeer: MCPeerID, with: Progress) {}
    func session(
        _ session: MCSession, didFinishReceivingResourceWithName: String, fromPeer: MCPeerID, at: URL?,
        withError: (any Error)?
    ) {}

    private func send(_ data: Data, to peer: MCPeerID) {
        sentAt = .now
        do { try session.send(data, toPeers: [peer], with: .reliable) } catch { print(error) }
    }
}

let length = CommandLine.arguments.dropFirst().first.flatMap(Double.init).map(Duration.seconds)
let player = Player(measuringFor: length)
let advertiser = MCNearbyServiceAdvertiser(peer: player.session.myPeerID, discoveryInfo: nil, serviceType: "bench")
let browser = MCNearbyServiceBrowser(peer: player.session.myPeerID, serviceType: "bench")
advertiser.delegate = player
browser.delegate = player
if length == nil { advertiser.startAdvertisingPeer() } else { browser.startBrowsingForPeers() }
dispatchMain()
