// A chat as MultipeerConnectivity's tutorials write it: one shared session, and a prompt for each invitation.
//
//     swift run MultipeerChat alice
//
// Type /invite NAME, /accept or /decline. Any other line goes to everyone.

import VicinityMultipeer

func show(_ line: String) {
    // Names and messages come from the network, and must not drive the terminal.
    let safe = String(line.unicodeScalars.filter { $0.properties.generalCategory != .control })
    FileHandle.standardOutput.write(Data((safe + "\n").utf8))
}

@MainActor final class Chat: NSObject {
    private let session: MCSession
    private let advertiser: MCNearbyServiceAdvertiser
    private let browser: MCNearbyServiceBrowser
    private var nearby: [MCPeerID] = []
    private var prompts: [(Bool, MCSession?) -> Void] = []

    init(name: String) {
        let me = MCPeerID(displayName: name)
        session = MCSession(peer: me, securityIdentity: nil, encryptionPreference: .required)
        advertiser = MCNearbyServiceAdvertiser(peer: me, discoveryInfo: nil, serviceType: "MPC-Chat")
        browser = MCNearbyServiceBrowser(peer: me, serviceType: "MPC-Chat")
        super.init()
        session.delegate = self
        advertiser.delegate = self
        browser.delegate = self
        advertiser.startAdvertisingPeer()
        browser.startBrowsingForPeers()
    }

    func handle(_ line: String) {
        if line == "/accept" || line == "/decline" {
            let prompt = prompts.isEmpty ? nil : prompts.removeFirst()
            prompt?(line == "/accept", session)
        } else if line.hasPrefix("/invite ") {
            let peer = nearby.first { "/invite \($0.displayName)" == line }
            guard let peer else { return show("nobody of that name is nearby") }
            browser.invitePeer(peer, to: session, withContext: nil, timeout: 30)
        } else if !session.connectedPeers.isEmpty {
            do { try session.send(Data(line.utf8), toPeers: session.connectedPeers, with: .reliable) } catch {
                show(error.localizedDescription)
            }
        }
    }

    func leave() {
        advertiser.stopAdvertisingPeer()
        session.disconnect()
        // The last messages and the goodbyes leave in the background.
        DispatchQueue.main.asyncAfter(deadline: .now() + 0.5) { exit(0) }
    }
}

// Browsers and advertisers call on the main queue.
extension Chat: @MainActor MCNearbyServiceBrowserDelegate {
    func browser(_ browser: MCNearbyServiceBrowser, foundPeer peerID: MCPeerID, withDiscoveryInfo: [String: String]?) {
        nearby.append(peerID)
        show("found \(peerID.displayName)")
    }

    func browser(_ browser: MCNearbyServiceBrowser, lostPeer peerID: MCPeerID) {
        nearby.removeAll { $0 == peerID }
        show("lost \(peerID.displayName)")
    }
}

extension Chat: @MainActor MCNearbyServiceAdvertiserDelegate {
    func advertiser(
        _ advertiser: MCNearbyServiceAdvertiser, didReceiveInvitationFromPeer peerID: MCPeerID, withContext: Data?,
        invitationHandler: @escaping (Bool, MCSession?) -> Void
    ) {
        prompts.append(invitationHandler)
        show("\(peerID.displayName) wants to chat. Type /accept or /decline.")
    }
}

// Sessions call on a queue of their own.
nonisolated extension Chat: MCSessionDelegate {
    func session(_ session: MCSession, peer peerID: MCPeerID, didChange state: MCSessionState) {
        show("\(peerID.displayName) is \(state); \(session.connectedPeers.count) here")
    }

    func session(_ session: MCSession, didReceive data: Data, fromPeer peerID: MCPeerID) {
        show("\(peerID.displayName): \(String(decoding: data, as: UTF8.self))")
    }

    func session(_ session: MCSession, didReceive stream: InputStream, withName: String, fromPeer: MCPeerID) {}

    func session(
        _ session: MCSession, didStartReceivingResourceWithName: String, fromPeer: MCPeerID, with progress: Progress
    ) {
        progress.cancel()
    }

    func session(
        _ session: MCSession, didFinishReceivingResourceWithName: String, fromPeer: MCPeerID, at: URL?,
        withError: (any Error)?
    ) {}
}

let chat = Chat(name: CommandLine.arguments.dropFirst().first ?? "anonymous")
// Reading blocks, and the main thread has to run the main queue.
Thread.detachNewThread {
    while let line = readLine() { DispatchQueue.main.async { chat.handle(line) } }
    DispatchQueue.main.async { chat.leave() }
}
RunLoop.main.run()
