import Session

/// Lets a person choose among the peers that come and go.
struct PeerPicker: Sendable {
    let finder: PeerFinder
    /// A peer rather than a row, so that a newcomer cannot slip under the cursor.
    private let selection: Watched<PeerID?> = Watched(nil)

    init(finder: PeerFinder) { self.finder = finder }

    private var peers: [NearbyPeer] { PeerFinder.sorted(finder.peers.value.values) }

    func pick() async throws -> NearbyPeer {
        await Keyboard.shared.discardTypedAhead()
        Console.show(.table, rows: rows)
        defer {
            Console.hide(.table)
            Console.setWantsKeys(false)
        }
        return try await race(readKeys, followPeers)
    }

    @Sendable private func followPeers() async throws -> NearbyPeer {
        var shown: [PeerID: NearbyPeer] = [:]
        while true {
            shown = try await finder.peers.first { $0 == shown ? nil : $0 }
            selection.update { $0 = $0 ?? peers.first?.id }
            Console.redraw()
        }
    }

    @Sendable private func readKeys() async throws -> NearbyPeer {
        while let key = try await Keyboard.shared.nextKey(), ![.escape, .endOfInput, .text("q")].contains(key) {
            let peers: [NearbyPeer] = peers
            let index: Int? = peers.firstIndex { $0.id == selection.value }
            if key == .enter, let index { return peers[index] }
            guard let step = Self.step(for: key), !peers.isEmpty else { continue }
            selection.update { $0 = peers[index.map { min(max($0 + step, 0), peers.count - 1) } ?? 0].id }
            Console.redraw()
        }
        throw Failure(.failure, "no peer was chosen")
    }

    private static func step(for key: Key) -> Int? {
        switch key {
        case .up, .text("k"): -1
        case .down, .text("j"): 1
        default: nil
        }
    }

    @Sendable private func rows(size: Terminal.Size) -> [StyledText] {
        let peers: [NearbyPeer] = peers
        guard !peers.isEmpty else { return ["\("Looking for peers of type \(finder.type). Esc ends.", .dim)"] }
        let room: Int = max(1, size.rows - 2)
        let selected: Int? = peers.firstIndex { $0.id == selection.value }
        let top: Int = max(0, (selected ?? 0) + 1 - room)
        let lines: [StyledText] = PeerFinder.table(of: Array(peers[top...].prefix(room))).lines(width: size.columns - 2)
        return lines.enumerated().map { "\(top + $0 - 1 == selected ? ">" : " ", .green) \($1)" }
            + ["\("Up and Down choose, Enter invites, Esc ends.", .dim)"]
    }
}
