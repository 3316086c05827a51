import VicinityLibc

/// A file's date. Unlike a `TimeSpan`, it can be any that a file system holds.
package struct FileTime: Hashable, Comparable, Sendable {
    /// Since the epoch.
    package let seconds: Int64
    /// Less than a second.
    package let nanoseconds: UInt32

    package init(seconds: Int64, nanoseconds: UInt32) {
        self.seconds = seconds
        self.nanoseconds = min(nanoseconds, 999_999_999)
    }

    init(_ time: timespec) { self.init(seconds: Int64(time.tv_sec), nanoseconds: UInt32(clamping: time.tv_nsec)) }

    static var now: FileTime {
        let (seconds, nanoseconds) = SystemClock.sinceEpoch.nanoseconds.quotientAndRemainder(dividingBy: 1_000_000_000)
        return FileTime(seconds: seconds, nanoseconds: UInt32(clamping: nanoseconds))
    }

    var wrappingNanoseconds: UInt64 { UInt64(bitPattern: seconds) &* 1_000_000_000 &+ UInt64(nanoseconds) }

    /// It stops before the year 2262, when nanoseconds overflow.
    package var sinceEpoch: TimeSpan {
        TimeSpan(nanoseconds: min(max(seconds, 0), 9_000_000_000) * 1_000_000_000 + Int64(nanoseconds))
    }

    package static func < (left: FileTime, right: FileTime) -> Bool {
        (left.seconds, left.nanoseconds) < (right.seconds, right.nanoseconds)
    }

    /// The time of access and of modification, as the system takes them.
    var asModification: [timespec] {
        [
            timespec(tv_sec: time(nil), tv_nsec: 0),
            timespec(tv_sec: time_t(clamping: seconds), tv_nsec: Int(nanoseconds)),
        ]
    }

    func setAsModified(of descriptor: CInt) throws(SystemError) {
        try ignoringUnsupported("futimens") { futimens(descriptor, asModification) }
    }
}
