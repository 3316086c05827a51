/// Spreads a long run of packets, so that it overflows neither a receiver's socket buffer nor a wireless link.
///
/// Senders ask before they build a packet, so the times that the rate rules go by are the times on the wire.
struct Pacer {
    private var paidUntil: Instant = .zero
    private var resumesAt: Instant = .zero

    func allowsPacket(at now: Instant) -> Bool { now >= resumesAt }

    /// When work that is due at `deadline` can go out.
    func delay(_ deadline: Instant?) -> Instant? { deadline.map { max($0, resumesAt) } }

    mutating func countPacket(at now: Instant) {
        paidUntil = max(paidUntil, now) + Timing.packetGap
        if paidUntil - now >= Timing.packetGap * Timing.burstPackets { resumesAt = now + Timing.burstPause }
    }
}
