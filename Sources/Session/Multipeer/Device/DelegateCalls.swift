import Foundation

/// Calls a session's delegate from the callback queue, or on the main queue if its conformance is isolated to the main actor.
///
/// Waiting for the main queue keeps the callbacks in order. The result is `false` if there is no delegate.
@discardableResult
func callDelegate<Delegate>(_ delegate: Delegate?, _ call: (Delegate) -> Void) -> Bool {
    guard let delegate else { return false }
    // An isolated conformance shows only in that a cast to it fails off its actor.
    let object: Any = delegate as AnyObject
    let main: DispatchQueue = .main
    if object is Delegate { call(delegate) } else { main.sync { call(delegate) } }
    return true
}
