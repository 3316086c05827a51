import VicinityLibc

#if canImport(Darwin)
import Foundation
#endif

// What Apple's systems add to a folder's room and locks.
extension Folder {
    /// The bytes that could be written once the system has purged its caches, if it does that. It is slow.
    var roomAfterPurging: UInt64? {
        #if canImport(Darwin) && !os(tvOS)
        let values = try? path.map { URL(filePath: $0) }?.resourceValues(forKeys: [
            .volumeAvailableCapacityForImportantUsageKey
        ])
        return values?.volumeAvailableCapacityForImportantUsage.map { UInt64(clamping: $0) }
        #else
        return nil
        #endif
    }

    /// iOS kills an app that is suspended while it holds a lock in the container of an app group.
    var allowsLongLocks: Bool {
        #if canImport(Darwin) && !os(macOS)
        path?.contains("/Containers/Shared/AppGroup/") != true
        #else
        true
        #endif
    }

    #if canImport(Darwin)
    private var path: String? {
        var bytes = [UInt8](repeating: 0, count: Int(PATH_MAX))
        guard fcntl(descriptor, F_GETPATH, &bytes) == 0 else { return nil }
        return String(decoding: bytes.prefix { $0 != 0 }, as: UTF8.self)
    }
    #endif
}
