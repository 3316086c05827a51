// An app in the other common style, in Swift 5 mode: an archived ID, a session for each peer, and invitations to everyone.
//
//     PhotoSwap NAME FOLDER [TIMEOUT]
//
// It reads "say TEXT", "stream TEXT", "photo PATH", "leave" and "quit" from standard input, and prints JSON lines.

import VicinityMultipeer

func emit(_ event: String, _ fields: [String: String] = [:]) {
    let line = try! JSONEncoder().encode(fields.merging(["event": event]) { $1 })
    FileHandle.standardOutput.write(line + Data("\n".utf8))
}

// Apps have types with these names, and the module must not bring its own.
struct ServiceType {
    static let name: String = "photo-swap"
}

final class Session: NSObject, MCSessionDelegate, StreamDelegate {
    let mc: MCSession
    private let folder: URL
    private var notes: [Stream: Data] = [:]

    init(me: MCPeerID, folder: URL) {
        mc = MCSession(peer: me)
        self.folder = folder
        super.init()
        mc.delegate = self
    }

    func session(_ session: MCSession, peer peerID: MCPeerID, didChange state: MCSessionState) {
        switch state {
        case .connecting: emit("state", ["peer": peerID.displayName, "state": "connecting"])
        case .connected: emit("state", ["peer": peerID.displayName, "state": "connected"])
        case .notConnected: emit("state", ["peer": peerID.displayName, "state": "notConnected"])
        @unknown default: break
        }
    }

    func session(_ session: MCSession, didReceive data: Data, fromPeer peerID: MCPeerID) {
        emit("message", ["peer": peerID.displayName, "text": String(decoding: data, as: UTF8.self)])
    }

    func session(_ session: MCSession, didReceive stream: InputStream, withName name: String, fromPeer: MCPeerID) {
        stream.schedule(in: .main, forMode: .default)
        stream.open()
        stream.delegate = self
    }

    func stream(_ aStream: Stream, handle eventCode: Stream.Event) {
        guard let input = aStream as? InputStream else { return }
        var buffer = [UInt8](repeating: 0, count: 1024)
        while input.hasBytesAvailable {
            let count = input.read(&buffer, maxLength: buffer.count)
            notes[input, default: Data()].append(contentsOf: buffer.prefix(count))
        }
        guard eventCode == .endEncountered else { return }
        emit("stream", ["text": String(decoding: notes.removeValue(forKey: input) ?? Data(), as: UTF8.self)])
        input.close()
    }

    func session(
        _ session: MCSession, didStartReceivingResourceWithName name: String, fromPeer: MCPeerID,
        with progress: Progress
    ) {
        emit("receiving", ["name": name, "size": "\(progress.totalUnitCount)"])
    }

    func session(
        _ session: MCSession, didFinishReceivingResourceWithName name: String, fromPeer: MCPeerID, at localURL: URL?,
        withError error: Error?
    ) {
        guard let localURL else { return emit("failed", ["error": error?.localizedDescription ?? ""]) }
        let place = folder.appending(path: UUID().uuidString)
        try! FileManager.default.moveItem(at: localURL, to: place)
        emit("received", ["name": name, "path": place.path(percentEncoded: false)])
    }
}

final class Swapper: NSObject, MCNearbyServiceAdvertiserDelegate, MCNearbyServiceBrowserDelegate {
    private let me: MCPeerID
    private let folder: URL
    private let advertiser: MCNearbyServiceAdvertiser
    private let browser: MCNearbyServiceBrowser
    private let invitationTimeout: TimeInterval = CommandLine.arguments.dropFirst(3).first.flatMap(Double.init) ?? 0
    // These belong to the main queue.
    private var sessions: [MCPeerID: Session] = [:]
    private var found: Set<MCPeerID> = []

    init(name: String, folder: URL) {
        let archive = folder.appending(path: "me.archive")
        if let data = try? Data(contentsOf: archive) {
            me = try! NSKeyedUnarchiver.unarchivedObject(ofClass: MCPeerID.self, from: data)!
        } else {
            me = MCPeerID(displayName: name)
            try! NSKeyedArchiver.archivedData(withRootObject: me, requiringSecureCoding: true).write(to: archive)
        }
        self.folder = folder
        advertiser = MCNearbyServiceAdvertiser(peer: me, discoveryInfo: ["app": "swap"], serviceType: ServiceType.name)
        browser = MCNearbyServiceBrowser(peer: me, serviceType: ServiceType.name)
        super.init()
        emit("started", ["hash": "\(me.hashValue)"])
        advertiser.delegate = self
        browser.delegate = self
        advertiser.startAdvertisingPeer()
        browser.startBrowsingForPeers()
    }

    func run(_ command: String, _ argument: String) {
        if command == "quit" { exit(0) }
        for (peer, session) in sessions where !session.mc.connectedPeers.isEmpty {
            switch command {
            case "say":
                try! session.mc.send(Data(argument.utf8), toPeers: [peer], with: .reliable)
            case "stream":
                let stream = try! session.mc.startStream(withName: "note", toPeer: peer)
                stream.open()
                _ = stream.write(argument, maxLength: argument.utf8.count)
                stream.close()
            case "photo":
                let url = URL(filePath: argument)
                session.mc.sendResource(at: url, withName: "../\(url.lastPathComponent)", toPeer: peer) { error in
                    emit("sent", ["error": error?.localizedDescription ?? ""])
                }
            default:
                session.mc.disconnect()
            }
        }
    }

    func browser(_ browser: MCNearbyServiceBrowser, foundPeer peerID: MCPeerID, withDiscoveryInfo: [String: String]?) {
        emit("found", ["peer": peerID.displayName, "hash": "\(peerID.hashValue)"])
        found.insert(peerID)
        browser.invitePeer(peerID, to: session(for: peerID), withContext: nil, timeout: invitationTimeout)
        _ = Timer.scheduledTimer(withTimeInterval: 0.01, repeats: false) { _ in emit("timer") }
    }

    func browser(_ browser: MCNearbyServiceBrowser, lostPeer peerID: MCPeerID) {
        emit("lost", ["peer": peerID.displayName])
        found.remove(peerID)
    }

    func advertiser(
        _ advertiser: MCNearbyServiceAdvertiser, didReceiveInvitationFromPeer peerID: MCPeerID, withContext: Data?,
        invitationHandler: @escaping (Bool, MCSession?) -> Void
    ) {
        guard found.contains(peerID) else { return }
        invitationHandler(me.hashValue > peerID.hashValue, session(for: peerID))
    }

    func advertiser(_ advertiser: MCNearbyServiceAdvertiser, didNotStartAdvertisingPeer error: Error) {
        emit("failed", ["error": error.localizedDescription])
    }

    private func session(for peer: MCPeerID) -> MCSession {
        let session = sessions[peer] ?? Session(me: me, folder: folder)
        sessions[peer] = session
        return session.mc
    }
}

let swapper = Swapper(name: CommandLine.arguments[1], folder: URL(filePath: CommandLine.arguments[2]))
Thread.detachNewThread {
    while let line = readLine() {
        let words = line.split(separator: " ", maxSplits: 1).map(String.init)
        DispatchQueue.main.async { swapper.run(words.first ?? "", words.last ?? "") }
    }
}
RunLoop.main.run()
