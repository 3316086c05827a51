import MDNS
import VicinityLibc

enum System {
    /// The command line without the program's name.
    static var arguments: [String] {
        // CommandLine.arguments would replace bad bytes silently.
        (1..<max(1, Int(CommandLine.argc))).compactMap { index in
            CommandLine.unsafeArgv[index].map { String(keepingRawBytesOf: $0) }
        }
    }

    /// A standard file that was closed would hand its number to a socket, which would then get our output.
    static func fillClosedStandardFiles() {
        for descriptor in STDIN_FILENO...STDERR_FILENO where fcntl(descriptor, F_GETFD) == -1 {
            _ = open("/dev/null", O_RDWR)
        }
    }

    static func environment(_ name: String) -> String? { getenv(name).map { String(cString: $0) } }

    /// The machine's name without its domain.
    static var hostName: String { String(decoding: MachineName.current.utf8.prefix(63), as: UTF8.self) }

    /// Lets standard input and output move more with each call, where they are pipes and the system allows it.
    static func enlargeStandardPipes() {
        #if os(Linux)
        let setPipeSize: Int32 = 1031  // F_SETPIPE_SZ, which Glibc does not expose.
        for descriptor in [STDIN_FILENO, STDOUT_FILENO] { _ = fcntl(descriptor, setPipeSize, 1 << 20) }
        #endif
    }

    /// Keeps freed buffers for the next read, instead of handing them to the kernel and faulting them in again.
    static func recycleLargeBuffers() {
        #if os(Linux)
        // Glibc exposes neither `mallopt` nor its options.
        guard let address = dlsym(nil, "mallopt") else { return }
        let setOption: @convention(c) (Int32, Int32) -> Int32 = unsafeBitCast(
            address, to: (@convention(c) (Int32, Int32) -> Int32).self)
        let (trimThreshold, mapThreshold): (Int32, Int32) = (-1, -3)
        _ = setOption(trimThreshold, 8 << 20)
        _ = setOption(mapThreshold, 2 << 20)
        #endif
    }

    /// Nothing is buffered, and exit handlers could pull libraries away from under threads that still run.
    static func exit(_ code: Int32) -> Never { _exit(code) }
}

/// A file could not be opened, read or written.
struct FileError: Error, CustomStringConvertible {
    let action: String
    let code: Int32

    init(_ action: @autoclosure () -> String, code: Int32 = errno) {
        self.code = code
        self.action = action()
    }

    var isClosedPipe: Bool { code == EPIPE }
    var description: String { "cannot \(action): \(String(cString: strerror(code)))" }
}
