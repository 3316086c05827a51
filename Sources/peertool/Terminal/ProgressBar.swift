/// One transfer's row: name, bar, percentage, rate and time left.
struct ProgressBar: Sendable {
    private struct Sample: Sendable {
        let time: Duration
        let bytes: Double
        let resumed: Double
    }

    /// The rate is taken over this much of the recent past.
    private static let window: Duration = .seconds(3)

    var title: String
    /// It is `nil` for a pipe.
    private let total: Double?
    private var samples: [Sample] = []

    init(title: String, total: UInt64?) {
        self.title = title
        self.total = total.map { Double($0) }
    }

    /// `time` counts from any fixed moment. The bytes that were `resumed` add nothing to the rate.
    mutating func record(_ bytes: some BinaryInteger, resumed: UInt64 = 0, at time: Duration) {
        samples.append(Sample(time: time, bytes: Double(bytes), resumed: Double(resumed)))
        while samples.count > 2, time - samples[1].time >= Self.window { samples.removeFirst() }
    }

    private var bytesPerSecond: Double? {
        guard let first = samples.first, let last = samples.last, last.time > first.time else { return nil }
        return max(0, last.bytes - first.bytes - (last.resumed - first.resumed)) / (last.time - first.time).inSeconds
    }

    func row(width: Int) -> StyledText {
        let rate: String = bytesPerSecond.map { Units.bytes($0) + "/s" } ?? "-"
        guard let total else {
            let figures = "\(Units.bytes(samples.last?.bytes ?? 0))  \(rate)"
            return "\(StyledText("\(title)").truncated(to: width - figures.count - 2))  \(figures)"
        }
        let done: Double = min(samples.last?.bytes ?? 0, total)
        let fraction: Double = total > 0 ? done / total : 1
        let left: String = bytesPerSecond.flatMap { $0 > 0 ? Units.clock(seconds: (total - done) / $0) : nil } ?? "-:--"
        func aligned(_ text: String, _ width: Int) -> String {
            String(repeating: " ", count: max(0, width - text.count)) + text
        }
        let percent: String = aligned("\(Int(fraction * 100))%", 4)
        let figures: String = width < 36 ? "\(percent) \(left)" : "\(percent) \(aligned(rate, 9))  \(left) left"
        let room: Int = width - figures.count - 1
        let name: StyledText = StyledText("\(title)").truncated(to: room < 24 ? room : room / 2)
        let cells: Int = min(40, room - name.width - 3)
        guard cells >= 5 else { return "\(name) \(figures)" }
        let filled: Int = Int(fraction * Double(cells))
        let bar: StyledText =
            "\(String(repeating: "#", count: filled), .green)\(String(repeating: "-", count: cells - filled), .dim)"
        return "\(name) [\(bar)] \(figures)"
    }
}
