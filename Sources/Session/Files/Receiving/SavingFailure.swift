/// Why the receiver cannot keep a file or an offer.
enum SavingFailure: Error {
    case system(SystemError)
    case unsynced(SystemError)
    case noRoom(needed: UInt64)
    case noRoomForEntries(needed: Int)
    case removed
    case changedMeanwhile
    case corrupt

    var code: SessionError.Code { if case .corrupt = self { .transferFailed } else { .file } }

    /// It leaves out the path, so that the peer may be told.
    var reason: String {
        switch self {
        case .system(let error), .unsynced(let error): error.reason
        case .noRoom(let needed): "the disk has no space for another \(needed) bytes"
        case .noRoomForEntries(let needed): "the disk has no space for another \(needed) files and folders"
        case .removed: "another program has removed some of what had arrived; send it again"
        case .changedMeanwhile: "a file was changed here during the update; send it again"
        case .corrupt: "what arrived does not match the sender's hash"
        }
    }

    /// After a failed sync the system still reads back what it has lost, and the next sync succeeds. A part that filled
    /// the disk goes too, or everything else on that disk would fail after it.
    var spoilsParts: Bool {
        switch self {
        case .system(let error): error.isDiskFull || error.isInputOutputError
        case .unsynced: true
        // The next attempt compares each file.
        case .corrupt, .noRoom, .noRoomForEntries, .removed, .changedMeanwhile: false
        }
    }

    static func onDisk<Value: Sendable>(_ work: @escaping @Sendable () throws -> Value) async throws -> Value {
        do { return try await BlockingWork.run(work) } catch let error as SystemError { throw system(error) }
    }

    static func syncing(_ sync: () throws(SystemError) -> Void) throws(SavingFailure) {
        do { try sync() } catch { throw .unsynced(error) }
    }
}
