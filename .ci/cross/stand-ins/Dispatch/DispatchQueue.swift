public class DispatchQueue: @unchecked Sendable {
    public enum AutoreleaseFrequency: Sendable { case inherit, workItem, never }

    public init(label: String, autoreleaseFrequency: AutoreleaseFrequency = .inherit)
    public func async(execute work: @escaping @Sendable () -> Void)
    public func asyncAfter(deadline: DispatchTime, execute work: @escaping @Sendable () -> Void)
    public func sync<T>(execute work: () throws -> T) rethrows -> T

    public func setSpecific<T: Sendable>(key: DispatchSpecificKey<T>, value: T?)

    public class var main: DispatchQueue { get }
    public class func global() -> DispatchQueue
    public class func getSpecific<T: Sendable>(key: DispatchSpecificKey<T>) -> T?
}

public final class DispatchSpecificKey<T> {
    public init()
}

extension DispatchSpecificKey: Sendable where T: Sendable {}

public enum DispatchPredicate: Sendable {
    case onQueue(DispatchQueue)
}

public func dispatchPrecondition(condition: @autoclosure () -> DispatchPredicate)

public struct DispatchTime: Sendable {
    public static func now() -> DispatchTime
}

public func + (time: DispatchTime, seconds: Double) -> DispatchTime

public func dispatchMain() -> Never
