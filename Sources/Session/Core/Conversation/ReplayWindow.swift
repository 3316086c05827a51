/// Remembers which of the last 64 counters have been seen.
struct ReplayWindow {
    private var highest: UInt64?
    /// Bit `n` stands for the counter `highest - n`.
    private var seen: UInt64 = 0

    /// Records a counter, and gives `false` if it is a repeat or too old to tell. Call it only for authentic datagrams.
    mutating func admit(_ counter: UInt64) -> Bool {
        guard let highest, counter <= highest else {
            seen = seen << (counter - (highest ?? 0)) | 1
            self.highest = counter
            return true
        }
        let bit: UInt64 = 1 << (highest - counter)
        guard bit != 0, seen & bit == 0 else { return false }
        seen |= bit
        return true
    }
}
