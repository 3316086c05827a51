import Testing

@testable import Session

struct RosterTests {
    /// Two rosters whose connections carry `accept`, `confirm`, pings and closes in any interleaving.
    private final class Model {
        enum Signal {
            case invite, accept, confirm, ping, pong
            case close(SessionError.Code)
        }

        let peers = [1, 2].map {
            try! PeerID(fingerprint: Fingerprint(digest: Array(repeating: $0, count: 32)), displayName: "p")
        }
        lazy var rosters = peers.map { Roster(ownFingerprint: $0.fingerprint, capacity: 8) }
        var inviters: [Int] = []
        /// For each connection, what is on its way to each side.
        var inFlight: [[[Signal]]] = []
        var open: [Set<Int>] = [[], []]
        var established: [[Int]] = [[], []]
        var states: [[PeerState]] = [[], []]
        var declines: Set<Int> = []

        func invite(from side: Int) {
            let id = inviters.count
            inviters.append(side)
            inFlight.append(side == 0 ? [[], [.invite]] : [[.invite], []])
            open[side].insert(id)
            rosters[side].add(id, to: peers[1 - side])
            applyActions(side)
        }

        /// Delivers one signal, and gives `false` if there was none.
        func step(_ generator: inout SeededGenerator) -> Bool {
            let busy = inFlight.indices.flatMap { id in [0, 1].filter { !inFlight[id][$0].isEmpty }.map { (id, $0) } }
            guard let (id, side) = busy.randomElement(using: &generator) else { return false }
            let (signal, other) = (inFlight[id][side].removeFirst(), peers[1 - side])
            switch signal {
            case .invite where declines.contains(id): inFlight[id][1 - side].append(.close(.declined))
            case .invite:
                open[side].insert(id)
                rosters[side].add(id, to: other)
                rosters[side].requestToProceed(id, to: other.fingerprint)
            case _ where !open[side].contains(id): break
            case .accept: rosters[side].requestToProceed(id, to: other.fingerprint)
            case .confirm: establish(id, side)
            case .ping: inFlight[id][1 - side].append(.pong)
            case .pong: rosters[side].incumbentAnswered(for: other.fingerprint)
            case .close(let code): end(id, side, code)
            }
            applyActions(side)
            return true
        }

        func end(_ id: Int, _ side: Int, _ code: SessionError.Code) {
            open[side].remove(id)
            rosters[side].ended(id, to: peers[1 - side].fingerprint, because: SessionError(code, ""))
        }

        private func establish(_ id: Int, _ side: Int) {
            established[side].append(id)
            rosters[side].established(id, to: peers[1 - side])
        }

        private func applyActions(_ side: Int) {
            while let action = rosters[side].pollAction() {
                switch action {
                case .proceed(let id):
                    inFlight[id][1 - side].append(inviters[id] == side ? .confirm : .accept)
                    if inviters[id] == side { establish(id, side) }
                case .closeAsDuplicate(let id):
                    inFlight[id][1 - side].append(.close(.alreadyConnected))
                    end(id, side, .alreadyConnected)
                case .probe(let id): inFlight[id][1 - side].append(.ping)
                case .report(_, let state): states[side].append(state)
                }
            }
        }
    }

    @Test func crossedAndRepeatedInvitationsEndInOneConnectionWithoutFlicker() {
        for seed in 0..<UInt64(2000) {
            var generator = SeededGenerator(seed: seed)
            let model = Model()
            for _ in 0..<Int.random(in: 2...5, using: &generator) {
                model.invite(from: Int.random(in: 0...1, using: &generator))
                for _ in 0..<Int.random(in: 0...3, using: &generator) { _ = model.step(&generator) }
            }
            while model.step(&generator) {}
            #expect(model.states == [[.connecting, .connected], [.connecting, .connected]], "seed \(seed)")
            #expect(model.open[0].count == 1 && model.open[0] == model.open[1], "seed \(seed)")
            #expect(model.established[0] == model.established[1], "seed \(seed)")
        }
    }

    @Test func oneDeclinedInvitationOfTwoThatCrossStillConnects() {
        for seed in 0..<UInt64(100) {
            var generator = SeededGenerator(seed: seed)
            let model = Model()
            model.declines = [Int(seed % 2)]
            for side in [0, 1] { model.invite(from: side) }
            while model.step(&generator) {}
            #expect(model.states.map(\.last) == [.connected, .connected], "seed \(seed)")
        }
    }

    @Test(arguments: [0, 1])
    func aPeerThatLostTheConnectionReplacesItsOldOne(side: Int) {
        var generator = SeededGenerator(seed: 1)
        let model = Model()
        model.invite(from: side)
        while model.step(&generator) {}
        model.end(0, side, .connectionLost)
        model.invite(from: side)
        while model.step(&generator) {}
        #expect(model.states[1 - side] == [.connecting, .connected])
        model.inFlight[0][1 - side].append(.close(.connectionLost))
        while model.step(&generator) {}
        let expected: [PeerState] = [
            .connecting, .connected, .notConnected(SessionError(.connectionLost, "")), .connecting, .connected,
        ]
        #expect(model.states == [expected, expected] && model.open == [[1], [1]])
    }
}
