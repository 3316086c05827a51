import Session

extension TestNetwork {
    /// How a link treats packets.
    public struct Link: Hashable, Sendable {
        /// The least time that a packet takes one way. Less than a millisecond counts as one.
        public var delay: Duration
        /// The most that chance adds to the delay, in whole milliseconds.
        public var jitter: Duration
        /// The share of packets that are lost, from 0 to 1. An unreliable message is then gone, and all else comes late.
        public var loss: Double
        /// What the link carries each way between two peers, or `nil` for no limit.
        public var bitsPerSecond: Int?

        /// Creates a link. The default takes 1 to 5 ms, and loses nothing.
        public init(
            delay: Duration = .milliseconds(1), jitter: Duration = .milliseconds(4), loss: Double = 0,
            bitsPerSecond: Int? = nil
        ) {
            self.delay = delay
            self.jitter = jitter
            self.loss = loss
            self.bitsPerSecond = bitsPerSecond
        }

        var quality: LinkQuality {
            precondition((0...1).contains(loss), "A link's loss is a share from 0 to 1, and this one is \(loss)")
            precondition(bitsPerSecond ?? 1 > 0, "A link carries at least one bit a second; cut it to carry none")
            // Without any delay, two peers that answer each other would keep the clock from moving.
            let least = max(TimeSpan(delay), .milliseconds(1))
            return LinkQuality(delay: least...least + TimeSpan(jitter), loss: loss, bitsPerSecond: bitsPerSecond)
        }

        var summary: String {
            let (range, rate) = (quality.delay, bitsPerSecond.map { ", \($0) bit/s" } ?? "")
            return "\(range.lowerBound.milliseconds) to \(range.upperBound.milliseconds) ms, loss \(loss)\(rate)"
        }
    }
}
