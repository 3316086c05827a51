/// Recognises our own multicasts when the system loops them back, which it must for other programs on this machine.
struct EchoFilter {
    private static let generationSize: Int = 4096

    /// Two generations, so that echoes that never come are forgotten without a timer.
    private var recent: [Int: Int] = [:]
    private var older: [Int: Int] = [:]

    mutating func expect(_ datagram: OutgoingDatagram) {
        if recent.count >= Self.generationSize { (older, recent) = (recent, [:]) }
        let key: Int = datagram.bytes.withUnsafeBytes { Self.digest($0, datagram.link, datagram.destination.family) }
        recent[key, default: 0] += 1
    }

    mutating func consume(_ bytes: UnsafeRawBufferPointer, _ envelope: Envelope) -> Bool {
        let key: Int = Self.digest(bytes, envelope.link, envelope.family)
        return Self.take(key, from: &older) || Self.take(key, from: &recent)
    }

    private static func take(_ key: Int, from counts: inout [Int: Int]) -> Bool {
        guard let count = counts[key] else { return false }
        counts[key] = count > 1 ? count - 1 : nil
        return true
    }

    private static func digest(_ bytes: UnsafeRawBufferPointer, _ link: LinkID, _ family: Family) -> Int {
        var hasher: Hasher = Hasher()
        hasher.combine(link)
        hasher.combine(family)
        hasher.combine(bytes: bytes)
        return hasher.finalize()
    }
}
