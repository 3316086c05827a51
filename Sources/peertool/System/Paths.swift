import Session
import VicinityLibc

/// Checks of paths on the command line, made before anything is sent.
enum Paths {
    /// It is `nil` if there is nothing at the path.
    static func kind(of path: String) -> FileStatus.Kind? { try? FileStatus(path: path).kind }

    static func requireReadableFileOrFolder(_ path: String) throws(Failure) {
        guard access(path, R_OK) == 0 else { throw .usage(FileError("read '\(path)'").description) }
        guard kind(of: path) != .special else { throw .usage("'\(path)' is not a regular file; --pipe sends a stream") }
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
        guard kind(of: pattern) == nil, pattern.utf8.contains(where: "*?[".utf8.contains) else { return [pattern] }
        var matches = glob_t()
        defer { globfree(&matches) }
        guard glob(pattern, 0, nil, &matches) == 0 else { throw .usage("nothing matches '\(pattern)'") }
        return (0..<Int(matches.gl_pathc)).compactMap { matches.gl_pathv[$0].map { String(cString: $0) } }
    }
}
