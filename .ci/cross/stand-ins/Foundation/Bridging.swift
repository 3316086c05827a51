// swift-format-ignore-file
// The Swift types that a method of an `@objc` protocol may take.

#if _runtime(_ObjC)
open class NSArray: NSObject {}
open class NSData: NSObject {}
open class NSDictionary: NSObject {}
open class NSURL: NSObject {}

extension Array: _ObjectiveCBridgeable {
    public typealias _ObjectiveCType = NSArray

    public func _bridgeToObjectiveC() -> NSArray
    public static func _forceBridgeFromObjectiveC(_ source: NSArray, result: inout Self?)
    public static func _conditionallyBridgeFromObjectiveC(_ source: NSArray, result: inout Self?) -> Bool
    public static func _unconditionallyBridgeFromObjectiveC(_ source: NSArray?) -> Self
}

extension Data: _ObjectiveCBridgeable {
    public typealias _ObjectiveCType = NSData

    public func _bridgeToObjectiveC() -> NSData
    public static func _forceBridgeFromObjectiveC(_ source: NSData, result: inout Self?)
    public static func _conditionallyBridgeFromObjectiveC(_ source: NSData, result: inout Self?) -> Bool
    public static func _unconditionallyBridgeFromObjectiveC(_ source: NSData?) -> Self
}

extension Dictionary: _ObjectiveCBridgeable {
    public typealias _ObjectiveCType = NSDictionary

    public func _bridgeToObjectiveC() -> NSDictionary
    public static func _forceBridgeFromObjectiveC(_ source: NSDictionary, result: inout Self?)
    public static func _conditionallyBridgeFromObjectiveC(_ source: NSDictionary, result: inout Self?) -> Bool
    public static func _unconditionallyBridgeFromObjectiveC(_ source: NSDictionary?) -> Self
}

extension String: _ObjectiveCBridgeable {
    public typealias _ObjectiveCType = NSString

    public func _bridgeToObjectiveC() -> NSString
    public static func _forceBridgeFromObjectiveC(_ source: NSString, result: inout Self?)
    public static func _conditionallyBridgeFromObjectiveC(_ source: NSString, result: inout Self?) -> Bool
    public static func _unconditionallyBridgeFromObjectiveC(_ source: NSString?) -> Self
}

extension URL: _ObjectiveCBridgeable {
    public typealias _ObjectiveCType = NSURL

    public func _bridgeToObjectiveC() -> NSURL
    public static func _forceBridgeFromObjectiveC(_ source: NSURL, result: inout Self?)
    public static func _conditionallyBridgeFromObjectiveC(_ source: NSURL, result: inout Self?) -> Bool
    public static func _unconditionallyBridgeFromObjectiveC(_ source: NSURL?) -> Self
}
#endif
