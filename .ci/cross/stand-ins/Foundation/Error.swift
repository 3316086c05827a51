extension Error {
    public var localizedDescription: String { get }
}

open class NSError: NSObject, Error, @unchecked Sendable {
    public init(domain: String, code: Int, userInfo dict: [String: Any]? = nil)

    open var userInfo: [String: Any] { get }
}

public protocol CustomNSError: Error {
    static var errorDomain: String { get }
    var errorCode: Int { get }
    var errorUserInfo: [String: Any] { get }
}

// swift-format-ignore: AlwaysUseLowerCamelCase
public let NSLocalizedDescriptionKey: String
// swift-format-ignore: AlwaysUseLowerCamelCase
public let NSUnderlyingErrorKey: String
// swift-format-ignore: AlwaysUseLowerCamelCase
public func NSLog(_ format: String, _ args: any CVarArg...)

extension String: CVarArg {
    // swift-format-ignore: AlwaysUseLowerCamelCase
    public var _cVarArgEncoding: [Int] { get }
}
