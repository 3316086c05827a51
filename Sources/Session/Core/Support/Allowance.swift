/// Bounds things that are under way by their number, and the large ones by their bytes too, so that those never keep
/// a small one waiting. Both ends of a conversation keep the same count.
struct Allowance {
    private let maximumCount: Int
    private(set) var count: Int = 0
    private var largeBytes: Int = 0

    init(count: Int) { maximumCount = count }

    static func isLarge(_ size: Int) -> Bool { size > ProtocolLimits.smallParcelSize }

    func admits(_ size: Int) -> Bool {
        count < maximumCount
            && (!Self.isLarge(size) || largeBytes == 0 || largeBytes <= ProtocolLimits.largeParcelBytes - size)
    }

    mutating func take(_ size: Int) {
        count += 1
        if Self.isLarge(size) { largeBytes += size }
    }

    mutating func giveBack(_ size: Int) {
        count -= 1
        if Self.isLarge(size) { largeBytes -= size }
    }
}
