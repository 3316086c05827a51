import VicinityLibc

/// A failed system call.
package struct SystemError: Error, Hashable, CustomStringConvertible {
    package let call: String
    package let code: CInt

    package init(call: String, code: CInt = errno) {
        self.call = call
        self.code = code
    }

    /// There is no address to bind to.
    package static let noAddress: SystemError = SystemError(call: "bind", code: EADDRNOTAVAIL)

    /// The system's own words, such as "Connection refused".
    package var reason: String { String(cString: strerror(code)) }
    package var description: String { "\(call): \(reason)" }

    package var isAddressInUse: Bool { code == EADDRINUSE }
    package var isConnectionRefused: Bool { code == ECONNREFUSED }
    package var isMissingFile: Bool { code == ENOENT }
    package var isExistingFile: Bool { code == EEXIST }
    package var isFamilyUnsupported: Bool { code == EAFNOSUPPORT || code == EADDRNOTAVAIL }
    package var isOutOfResources: Bool { [EMFILE, ENFILE, ENOBUFS, ENOMEM].contains(code) }

    /// Whether an error of `accept` is that of one new connection, so that the next may be accepted at once.
    package var isAbortedConnection: Bool {
        #if canImport(Darwin)
        code == ECONNABORTED || code == EPROTO
        #else
        // The network errors of accept(2).
        [
            ECONNABORTED, ENETDOWN, EPROTO, ENOPROTOOPT, EHOSTDOWN, ENONET, EHOSTUNREACH, EOPNOTSUPP, ENETUNREACH,
            ETIMEDOUT,
        ].contains(code)
        #endif
    }
}

/// Runs a call that returns -1 on failure, again after each interruption by a signal.
@discardableResult
package func systemCall<Value: SignedInteger>(_ name: StaticString, _ call: () -> Value) throws(SystemError) -> Value {
    guard let result = try nonBlockingCall(name, call) else { throw SystemError(call: "\(name)", code: EAGAIN) }
    return result
}

/// Like `systemCall`, but gives `nil` where the call would block.
@inline(__always)
package func nonBlockingCall<Value: SignedInteger>(
    _ name: StaticString, _ call: () -> Value
) throws(SystemError) -> Value? {
    while true {
        let result: Value = call()
        if result != -1 { return result }
        let code: CInt = errno
        if code == EAGAIN || code == EWOULDBLOCK { return nil }
        if code != EINTR { throw SystemError(call: "\(name)", code: code) }
    }
}

/// Keeps a descriptor from blocking the event loop and from leaking into child processes.
package func prepareForEventLoop(_ descriptor: CInt) throws(SystemError) {
    try systemCall("fcntl") { fcntl(descriptor, F_SETFL, O_NONBLOCK) }
    try systemCall("fcntl") { fcntl(descriptor, F_SETFD, FD_CLOEXEC) }
}

/// Closes once: after an interruption the descriptor is already gone, and its number may be in use again.
package func closeDescriptor(_ descriptor: CInt) {
    _ = close(descriptor)
}
