import MDNS
import VicinityLibc

/// A file, or standard input, read to its end and closed.
struct WholeFile: Sendable {
    private static let limit: Int = 256 << 20

    let name: String
    private(set) var bytes: [UInt8] = []

    init(_ path: String) async throws {
        // Opening a named pipe waits for its writer.
        let file: InputFile = try await BlockingWorker(name: "open").run { Result { try InputFile.named(path) } }.get()
        name = file.name
        while let more = try await file.read() {
            bytes += more
            guard bytes.count <= Self.limit else { throw Failure.usage("\(name) is larger than 256 MiB") }
        }
        file.close()
    }

    var lines: InputLines {
        let unread: Guarded<[UInt8]?> = Guarded(bytes)
        return InputLines(name: name, limit: Self.limit) { unread.withLock { $0.take() } }
    }

    /// Gives `nil` for a path that is not a folder.
    static func names(inFolder path: String) throws(Failure) -> [String]? {
        guard let folder = opendir(path) else {
            if errno == ENOTDIR { return nil }
            throw .usage(FileError("read '\(path)'").description)
        }
        defer { closedir(folder) }
        var names: [String] = []
        while let entry = readdir(folder) {
            names.append(
                withUnsafeBytes(of: &entry.pointee.d_name) { String(decoding: $0.prefix { $0 != 0 }, as: UTF8.self) })
        }
        return names
    }
}
