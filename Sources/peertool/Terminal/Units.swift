enum Units {
    /// "999 B", "1.50 MB", "230 GB".
    static func bytes(_ count: Double) -> String {
        count < 999.5
            ? "\(String(count, decimals: 0)) B" : scaled(count, units: ["B", "kB", "MB", "GB", "TB", "PB", "EB"])
    }

    static func bitsPerSecond(_ rate: Double) -> String {
        scaled(rate, units: ["bit/s", "kbit/s", "Mbit/s", "Gbit/s"])
    }

    /// "48.0 µs", "1.25 ms".
    static func time(_ duration: Duration) -> String { scaled(duration.inSeconds * 1e6, units: ["µs", "ms", "s"]) }

    /// "0:07", "12:00", "1:02:03".
    static func clock(seconds: Double) -> String {
        let total: Int = Int(min(max(0, seconds.rounded(.up)), 359_999))
        func pair(_ value: Int) -> String { value < 10 ? "0\(value)" : "\(value)" }
        let minutes: String = total < 3600 ? "\(total / 60)" : "\(total / 3600):\(pair(total / 60 % 60))"
        return "\(minutes):\(pair(total % 60))"
    }

    /// Three significant digits, in units that are a thousand apart.
    private static func scaled(_ value: Double, units: [String]) -> String {
        if value >= 999.5, units.count > 1 { return scaled(value / 1000, units: Array(units.dropFirst())) }
        return "\(String(value, decimals: value < 9.995 ? 2 : value < 99.95 ? 1 : 0)) \(units[0])"
    }
}
