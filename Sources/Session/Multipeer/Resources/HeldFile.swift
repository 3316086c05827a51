import Foundation

/// Keeps a resource open from the call on, since apps delete a temporary file as soon as `sendResource` has returned.
final class HeldFile: Sendable {
    private static let count: Locked<Int> = Locked(0)

    private let descriptor: CInt

    /// It is `nil` for what is no regular file or cannot be opened, and once a quarter of the descriptors are held.
    init?(_ url: URL) {
        var status = stat()
        guard stat(url.filePath, &status) == 0, status.st_mode & S_IFMT == S_IFREG else { return nil }
        let opened: CInt = Self.count.update { count in
            let opened = count < getdtablesize() / 4 ? open(url.filePath, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1
            if opened >= 0 { count += 1 }
            return opened
        }
        guard opened >= 0 else { return nil }
        descriptor = opened
    }

    deinit {
        close(descriptor)
        Self.count.update { $0 -= 1 }
    }

    /// It leads to the file for as long as this object lives, whatever becomes of the file's name.
    var path: String { "/dev/fd/\(descriptor)" }
}
