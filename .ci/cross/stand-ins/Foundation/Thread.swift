open class Thread {
    public init(block: @escaping @Sendable () -> Void)

    open func start()

    open class func detachNewThread(_ block: @escaping @Sendable () -> Void)

    open class func sleep(forTimeInterval ti: TimeInterval)
}
