#if !os(Linux)
public struct URLResourceKey: Hashable, Sendable {
    @available(tvOS, unavailable) public static let volumeAvailableCapacityForImportantUsageKey: URLResourceKey
}

public struct URLResourceValues {
    @available(tvOS, unavailable) public var volumeAvailableCapacityForImportantUsage: Int64? { get }
}

extension URL {
    public func resourceValues(forKeys keys: Set<URLResourceKey>) throws -> URLResourceValues
}
#endif
