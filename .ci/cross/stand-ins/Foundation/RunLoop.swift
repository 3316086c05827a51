open class RunLoop: NSObject {
    public struct Mode: Hashable, Sendable {
        public static let common: RunLoop.Mode
        public static let `default`: RunLoop.Mode
    }

    open class var main: RunLoop { get }

    @available(*, noasync) open func run()
    open func add(_ timer: Timer, forMode mode: RunLoop.Mode)
}

open class Timer: NSObject {
    public init(timeInterval interval: TimeInterval, repeats: Bool, block: @escaping @Sendable (Timer) -> Void)
    public convenience init(
        fire date: Date, interval: TimeInterval, repeats: Bool, block: @escaping @Sendable (Timer) -> Void)

    @discardableResult
    open class func scheduledTimer(
        withTimeInterval interval: TimeInterval, repeats: Bool, block: @escaping @Sendable (Timer) -> Void
    ) -> Timer

    open func invalidate()
}
