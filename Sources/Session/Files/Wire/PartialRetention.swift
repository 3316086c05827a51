/// Which partial files a folder keeps for a later attempt.
struct PartialRetention {
    struct Entry {
        let name: String
        let size: UInt64
        /// The time since the last write. It is negative after the clock has been set back.
        let age: TimeSpan
    }

    var maximumCount: Int = 32
    var maximumBytes: UInt64 = 16 << 30
    var maximumAge: TimeSpan = .seconds(7 * 24 * 3_600)

    /// The names to delete. The newest file may exceed `maximumBytes`, or the largest transfers could never resume.
    func surplus(among entries: [Entry]) -> [String] {
        var keptCount: Int = 0
        var room: UInt64 = maximumBytes
        var names: [String] = []
        for entry in entries.sorted(by: { $0.age < $1.age }) {
            let isFresh: Bool = entry.age.nanoseconds.magnitude <= maximumAge.nanoseconds
            if isFresh, keptCount < maximumCount, keptCount == 0 || entry.size <= room {
                keptCount += 1
                room -= min(room, entry.size)
            } else {
                names.append(entry.name)
            }
        }
        return names
    }
}
