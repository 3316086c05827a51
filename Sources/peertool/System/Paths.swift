import Session
import VicinityLibc

/// Checks of paths on the command line, made before anything is sent.
enum Paths {
    /// It is `nil` if there is nothing at the path.
    static func kind(of path: String) -> FileStatus.Kind? { try? FileStatus(path: path).kind }

    /// A link that leads nowhere exists too, and the path may have raw bytes.
    static func exists(_ path: String) -> Bool {
        var status = stat()
        return lstat(path.rawCString, &status) == 0
    }

    /// Creates the folder and its parents if they are missing.
    static func requireWritableFolder(_ path: String) throws(Failure) {
        do { _ = try Folder(creating: path, access: .usual) } catch {
            let action = error.call == "mkdir" ? "create the folder" : "save files in"
            throw .usage("cannot \(action) '\(path)': \(error.reason)")
        }
        guard access(path + "/.", W_OK) == 0 else { throw .usage(FileError("save files in '\(path)'").description) }
    }

    /// The matches of a pattern that the shell has left alone. A path that exists stands for itself.
    static func expanding(_ pattern: String) throws(Failure) -> [String] {
        guard !exists(pattern), pattern.utf8.contains(where: "*?[".utf8.contains) else { return [pattern] }
        var matches = glob_t()
        defer { globfree(&matches) }
        guard glob(pattern.rawCString, 0, nil, &matches) == 0 else {
            throw .usage("nothing matches '\(String(escaping: pattern.rawBytes))'")
        }
        return (0..<Int(matches.gl_pathc)).compactMap { matches.gl_pathv[$0].map { String(keepingRawBytesOf: $0) } }
    }
}
