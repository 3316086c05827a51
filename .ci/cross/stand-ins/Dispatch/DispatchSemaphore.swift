public enum DispatchTimeoutResult: Sendable { case success, timedOut }

public class DispatchSemaphore: @unchecked Sendable {
    public init(value: Int)

    @discardableResult public func signal() -> Int
    @available(*, noasync) public func wait(timeout: DispatchTime) -> DispatchTimeoutResult
}
