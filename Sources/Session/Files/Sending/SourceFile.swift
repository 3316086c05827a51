/// A file that is being sent, which must not change meanwhile. Its calls block.
struct SourceFile: Sendable {
    enum Failure: Error {
        case irregular
        case changed
        case nameless
        case beyond(OfferLimit)
        case system(SystemError)

        /// It leaves out the path, so that the peer may be told.
        var reason: String {
            switch self {
            case .irregular: "it is not a regular file"
            case .changed: "it changed while it was being sent"
            case .nameless: "the root directory has no name to arrive under"
            case .beyond(let limit): limit.description
            case .system(let error): error.reason
            }
        }
    }

    private static let headSize: UInt64 = 65_536

    private let file: OpenFile
    private let original: FileStatus

    /// With `earlier`, the file must still be what that says.
    init(asSeen earlier: FileStatus? = nil, opening open: () throws(SystemError) -> OpenFile) throws(Failure) {
        let status: FileStatus
        do {
            file = try open()
            status = try file.status()
        } catch {
            throw .system(error)
        }
        guard status.isRegular else { throw .irregular }
        original = earlier ?? status
    }

    var size: UInt64 { original.size }

    func headDigest() throws -> [UInt8] { try SHA256Hasher.hash(read(Int(min(size, Self.headSize)), at: 0)) }

    func read(_ count: Int, at offset: UInt64) throws(Failure) -> [UInt8] {
        // Asking for a byte past the end catches files that understate their size, as those in /proc do.
        let extra: Int = offset + UInt64(count) == size ? 1 : 0
        let bytes: [UInt8]
        let current: FileStatus
        do {
            bytes = try file.read(count + extra, at: offset)
            current = try file.status()
        } catch {
            throw .system(error)
        }
        guard bytes.count == count, current.size == size, current.modified == original.modified else { throw .changed }
        return bytes
    }
}
