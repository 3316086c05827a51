import MDNS
import VicinityLibc

/// A file or standard input, read off the cooperative pool. One task reads at a time; a cancelled read loses nothing.
final class InputFile: Sendable {
    private typealias Read = BlockingWorker.Job<Result<[UInt8], FileError>>

    static let standardInput: InputFile = InputFile(descriptor: STDIN_FILENO, name: "standard input")

    /// For messages: the quoted path, or "standard input".
    let name: String
    let isTerminal: Bool
    private let descriptor: Int32
    private let worker: BlockingWorker = BlockingWorker(name: "input")
    private let current: Guarded<Read?> = Guarded(nil)

    private init(descriptor: Int32, name: String) {
        (self.descriptor, self.name, isTerminal) = (descriptor, name, isatty(descriptor) == 1)
    }

    /// Opens a file, which stays open until `close`. No path, or `-`, is standard input.
    static func named(_ path: String?) throws(Failure) -> InputFile {
        guard let path, path != "-" else { return standardInput }
        let descriptor: Int32 = open(path, O_RDONLY | O_CLOEXEC)
        var status: stat = stat()
        guard descriptor >= 0, fstat(descriptor, &status) == 0 else {
            throw .usage(FileError("read '\(path)'").description)
        }
        guard status.st_mode & S_IFMT != S_IFDIR else {
            closeDescriptor(descriptor)
            throw .usage(FileError("read '\(path)'", code: EISDIR).description)
        }
        return InputFile(descriptor: descriptor, name: "'\(path)'")
    }

    /// The bytes that are ready, or `nil` at the end.
    func read() async throws -> [UInt8]? {
        let read: Read = current.withLock { current in
            let read: Read = current ?? startRead()
            current = read
            return read
        }
        let bytes: [UInt8] = try await read.value().get()
        if bytes.isEmpty { return nil }
        // Reading ahead overlaps input with its use, but at a terminal it would take keys that nobody asked for.
        current.withLock { $0 = isTerminal ? nil : startRead() }
        return bytes
    }

    /// All of a small file, or so much of a large one that it shows to be the wrong file.
    func read(atLeast count: Int) async throws -> [UInt8] {
        var content: [UInt8] = []
        while content.count < count, let bytes = try await read() { content += bytes }
        return content
    }

    /// Call it only once `read` has given `nil`, so that no read is under way.
    func close() {
        if descriptor != STDIN_FILENO { closeDescriptor(descriptor) }
    }

    /// Drops what has been typed at the terminal and not yet used.
    func discardUnread() {
        tcflush(descriptor, TCIFLUSH)
        current.withLock { if $0?.isDone == true { $0 = nil } }
    }

    private func startRead() -> Read {
        worker.start { [descriptor, name, isTerminal] in
            var code: Int32 = 0
            let bytes: [UInt8] = [UInt8](unsafeUninitializedCapacity: isTerminal ? 4096 : 1 << 19) { buffer, count in
                (count, code) = blockingRead(descriptor, into: buffer)
            }
            // Input that is not ours to read, as under nohup or in a background job, has ended.
            let hasFailed: Bool = code != 0 && code != EBADF && !(isTerminal && code == EIO)
            if hasFailed { return .failure(FileError("read \(name)", code: code)) }
            // A few bytes must not keep the whole buffer alive while they wait in some queue.
            return .success(bytes.count < bytes.capacity / 8 ? bytes.withUnsafeBufferPointer { Array($0) } : bytes)
        }
    }
}

private func blockingRead(_ descriptor: Int32, into buffer: UnsafeMutableBufferPointer<UInt8>) -> (Int, errno: Int32) {
    while true {
        let count: Int = read(descriptor, buffer.baseAddress, buffer.count)
        if count >= 0 { return (count, 0) }
        guard errno == EINTR || errno == EAGAIN else { return (0, errno) }
        var request: pollfd = pollfd(fd: descriptor, events: Int16(POLLIN), revents: 0)
        poll(&request, 1, -1)
    }
}
