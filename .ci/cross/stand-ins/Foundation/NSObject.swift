#if _runtime(_ObjC)
@objc
#endif
public protocol NSObjectProtocol: AnyObject {}

#if _runtime(_ObjC)
@objc
#endif
open class NSObject: NSObjectProtocol, Hashable, CustomStringConvertible {
    public init()

    open var hash: Int { get }
    open var description: String { get }
    public var hashValue: Int { get }

    open func isEqual(_ object: Any?) -> Bool
    public func hash(into hasher: inout Hasher)
    public static func == (lhs: NSObject, rhs: NSObject) -> Bool
}

public struct NSZone {}

public protocol NSCopying {
    func copy(with zone: NSZone?) -> Any
}
