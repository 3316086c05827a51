import Testing

@testable import Session

struct ReceiveWindowTests {
    private let mebibyte = 1 << 20

    /// Reads 64 MiB at a steady rate, and gives how far the sender may then run ahead.
    private func window(of id: UInt32, in table: inout ChannelTable, mbit: Int, roundTrip: TimeSpan) throws -> Int {
        #expect(try table.openPeers(id, Channel(isStream: true, withholdsReceipt: false), limit: 64))
        let piece = 1 << 16
        var (now, credit, most) = (Instant.zero, piece, 0)
        for _ in 0..<1024 {
            now = now + .microseconds(piece * 8 / mbit)
            credit += Int(table.didConsume(piece, on: id, at: now, roundTrip: roundTrip) ?? 0) - piece
            most = max(most, credit)
        }
        return most
    }

    // Twice the product of rate and round trip is 0.5, 0.75, 3 and 7.5 MB, and the last is beyond the limit.
    @Test(arguments: [(10_000, 0.2, 2), (20, 150, 2), (80, 150, 4), (200, 150, 8), (1000, 150, 8)])
    func itGrowsToTwiceWhatTheLinkHolds(mbit: Int, milliseconds: Double, mebibytes: Int) throws {
        var table = ChannelTable(role: .receiver)
        let roundTrip = TimeSpan.microseconds(Int(milliseconds * 1000))
        #expect(try window(of: 1, in: &table, mbit: mbit, roundTrip: roundTrip) == mebibytes * mebibyte)
    }

    @Test func aPeersChannelsShareTheirGrowthUntilOneEnds() throws {
        var table = ChannelTable(role: .receiver)
        let windows = try [1, 3, 5].map { try window(of: $0, in: &table, mbit: 1000, roundTrip: .milliseconds(150)) }
        #expect(windows == [8 * mebibyte, 8 * mebibyte, 2 * mebibyte])
        _ = table.remove(1)
        #expect(try window(of: 7, in: &table, mbit: 1000, roundTrip: .milliseconds(150)) == 8 * mebibyte)
    }
}
