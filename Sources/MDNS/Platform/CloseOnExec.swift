import VicinityLibc

/// Makes descriptors that no child process inherits, even if another thread forks meanwhile. Darwin has no such calls,
/// so there the flag follows in `prepareForEventLoop`.
enum CloseOnExec {
    #if canImport(Darwin)
    static let acceptName: StaticString = "accept"
    static let pipeName: StaticString = "pipe"

    static func accept(_ socket: CInt, _ address: UnsafeMutablePointer<sockaddr>, _ size: inout socklen_t) -> CInt {
        Darwin.accept(socket, address, &size)
    }

    static func pipe(_ ends: inout [CInt]) -> CInt { Darwin.pipe(&ends) }
    #else
    private typealias Accept = @convention(c) (CInt, UnsafeMutableRawPointer, UnsafeMutableRawPointer, CInt) -> CInt
    private typealias Pipe = @convention(c) (UnsafeMutablePointer<CInt>, CInt) -> CInt

    static let acceptName: StaticString = "accept4"
    static let pipeName: StaticString = "pipe2"

    // Glibc has had both since 2.10, but its module does not expose them. A static program cannot look them up.
    private static let accept4: Accept? = dlsym(nil, "\(acceptName)").map { unsafeBitCast($0, to: Accept.self) }
    private static let pipe2: Pipe? = dlsym(nil, "\(pipeName)").map { unsafeBitCast($0, to: Pipe.self) }

    static func accept(_ socket: CInt, _ address: UnsafeMutablePointer<sockaddr>, _ size: inout socklen_t) -> CInt {
        accept4?(socket, address, &size, CInt(SOCK_CLOEXEC.rawValue)) ?? failAsMissing()
    }

    static func pipe(_ ends: inout [CInt]) -> CInt { pipe2?(&ends, O_CLOEXEC) ?? failAsMissing() }

    private static func failAsMissing() -> CInt {
        errno = ENOSYS
        return -1
    }
    #endif
}
