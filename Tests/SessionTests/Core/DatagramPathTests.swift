import Testing

@testable import Session

struct DatagramPathTests {
    @Test func theWindowAdmitsEachRecentCounterOnce() {
        var window = ReplayWindow()
        let counters: [UInt64] = [0, 0, 2, 1, 1, 100, 37, 36, 37, .max, 100, .max - 63, .max]
        let expected = [true, false, true, true, false, true, true, false, false, true, false, true, false]
        #expect(counters.map { window.admit($0) } == expected)
    }

    @Test func changedCutReplayedAndReflectedDatagramsAreDropped() throws {
        var sender = try DatagramPath(ownKey: patternedBytes(32, seed: 1))
        var receiver = try DatagramPath(ownKey: patternedBytes(32, seed: 2))
        try sender.setPeerKey(patternedBytes(32, seed: 2))
        try receiver.setPeerKey(patternedBytes(32, seed: 1))
        let datagram = try sender.seal(.message([1, 2, 3]))
        for position in datagram.indices {
            var changed = datagram
            changed[position] ^= 0x80
            #expect(changed.withUnsafeBytes { receiver.open($0) } == nil)
            #expect(datagram[..<position].withUnsafeBytes { receiver.open($0) } == nil)
        }
        #expect(
            datagram.withUnsafeBytes { [sender.open($0), receiver.open($0), receiver.open($0)] } == [
                nil, .message([1, 2, 3]), nil,
            ])
    }

    @Test func udpIsUsedOnlyWhileProbesGetThroughAndForSmallMessages() throws {
        var path = try DatagramPath(ownKey: patternedBytes(32))
        #expect(!path.carries(messageOfSize: 1, at: .zero))
        path.noteProbeSeen()
        #expect(path.carries(messageOfSize: 1200, at: .zero + .seconds(3600)))
        path.noteProbe(at: .zero + .seconds(1), interval: .seconds(1))
        #expect(path.carries(messageOfSize: 1200, at: .zero + .milliseconds(2999)))
        #expect(
            !path.carries(messageOfSize: 1201, at: .zero) && !path.carries(messageOfSize: 1, at: .zero + .seconds(3)))
    }
}
