/// On Apple's systems the method is optional, which needs `Stream.Event` to come from C.
public protocol StreamDelegate: NSObjectProtocol {
    func stream(_ aStream: Stream, handle eventCode: Stream.Event)
}

open class Stream: NSObject {
    public enum Status: Sendable {
        case notOpen, opening, open, reading, writing, atEnd, closed, error
    }

    public struct Event: OptionSet, Sendable {
        public typealias Element = Stream.Event

        public static var openCompleted: Stream.Event { get }
        public static var hasBytesAvailable: Stream.Event { get }
        public static var hasSpaceAvailable: Stream.Event { get }
        public static var errorOccurred: Stream.Event { get }
        public static var endEncountered: Stream.Event { get }

        public init(rawValue: UInt)

        public var rawValue: UInt { get }
    }

    public struct PropertyKey: Hashable, Sendable {}

    open var streamStatus: Stream.Status { get }
    open var streamError: (any Error)? { get }

    open func open()
    open func close()
    open func schedule(in aRunLoop: RunLoop, forMode mode: RunLoop.Mode)
    open func remove(from aRunLoop: RunLoop, forMode mode: RunLoop.Mode)

    #if os(Linux)
    open weak var delegate: (any StreamDelegate)? { get set }
    open func property(forKey key: Stream.PropertyKey) -> AnyObject?
    open func setProperty(_ property: AnyObject?, forKey key: Stream.PropertyKey) -> Bool
    #else
    open unowned(unsafe) var delegate: (any StreamDelegate)? { get set }
    open func property(forKey key: Stream.PropertyKey) -> Any?
    open func setProperty(_ property: Any?, forKey key: Stream.PropertyKey) -> Bool
    #endif
}

open class InputStream: Stream {
    public init(data: Data)

    open var hasBytesAvailable: Bool { get }

    open func read(_ buffer: UnsafeMutablePointer<UInt8>, maxLength len: Int) -> Int
    open func getBuffer(
        _ buffer: UnsafeMutablePointer<UnsafeMutablePointer<UInt8>?>, length len: UnsafeMutablePointer<Int>
    ) -> Bool
}

open class OutputStream: Stream {
    public init(toMemory: ())

    open var hasSpaceAvailable: Bool { get }

    open func write(_ buffer: UnsafePointer<UInt8>, maxLength len: Int) -> Int
}
