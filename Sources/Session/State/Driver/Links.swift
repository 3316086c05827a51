@_spi(Layers) import Session

/// Carries a replica's messages over a layer's streams.
struct Links<Model: SharedModel> {
    private let layer: GroupLayer
    private let replica: Replica
    private let rules: ModelRules<Model>
    private var streams: [PeerID: (device: Device, splitter: FrameSplitter)] = [:]

    init(on layer: GroupLayer, for replica: Replica, rules: ModelRules<Model>) {
        self.layer = layer
        self.replica = replica
        self.rules = rules
        rules.peers[layer.localPeer.device] = layer.localPeer
    }

    mutating func begin(with peer: PeerID) {
        streams[peer] = (peer.device, FrameSplitter())
        rules.peers[peer.device] = peer
        replica.linkBegan(to: peer.device)
    }

    mutating func end(with peer: PeerID) {
        guard let device = streams.removeValue(forKey: peer)?.device else { return }
        rules.peers[device] = nil
        replica.linkEnded(to: device)
    }

    mutating func take(_ bytes: [UInt8], from peer: PeerID) {
        guard let place = streams.index(forKey: peer) else { return }
        let device: Device = streams.values[place].device
        do {
            for message in try streams.values[place].splitter.take(bytes) { replica.receive(message, from: device) }
            if streams.values[place].splitter.isMidMessage { replica.notePartOfMessage(from: device) }
        } catch {
            layer.warn("\(peer) counts as silent about \(Model.name) until it connects again: \(error)")
            end(with: peer)
        }
    }

    /// All that is for one peer goes in one write.
    func flush() {
        var writers: [(device: Device, writer: ByteWriter)] = []
        for (message, device) in replica.takeMessages() {
            let place: Int = writers.firstIndex { $0.device == device } ?? writers.count
            if place == writers.count { writers.append((device, ByteWriter())) }
            writers[place].writer.frame(message)
        }
        for (device, writer) in writers {
            if let peer = rules.peers[device] { layer.send(writer.bytes, to: peer) }
        }
    }
}

extension PeerID {
    var device: Device { fingerprint.bytes.prefix(8).reduce(0) { $0 << 8 | Device($1) } }
}
