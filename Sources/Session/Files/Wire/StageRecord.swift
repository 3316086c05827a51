/// What the receiver notes about an offer that it has not finished with. docs/reference/formats.md gives the layout.
struct StageRecord: Equatable {
    /// Says that the whole offer has been verified and synced.
    struct Seal: Equatable {
        var stamp: [UInt8]
        var timeSum: TimeSum

        var bytes: [UInt8] { stamp + timeSum.value.bigEndianBytes }
    }

    static let usageSize: Int = 8
    static let sealedSize: Int = 48

    /// About how many bytes of the disk the offer takes.
    var usage: UInt64 = 0
    var seal: Seal?
    /// The name under which each item was last about to be moved into place.
    var placements: [Int: String] = [:]

    /// It stops at whatever a crash has cut short.
    init(_ bytes: [UInt8]) {
        try? FieldReader.reading(bytes) { fields throws(SessionError) in
            usage = try fields.integer()
            seal = try Seal(stamp: fields.array(SHA256Hasher.digestSize), timeSum: TimeSum(value: fields.integer()))
            while fields.remaining > 0 {
                let item = Int(clamping: try fields.integer(UInt32.self))
                placements[item] = try fields.pathComponent()
            }
        }
    }

    static func placement(ofItem item: Int, as name: String) -> [UInt8] {
        var bytes: [UInt8] = []
        bytes.appendInteger(UInt32(item))
        bytes.appendName(name)
        return bytes
    }
}

/// The modification times of some files, added up in nanoseconds. It shows whether any has been edited since.
struct TimeSum: Equatable {
    var value: UInt64 = 0

    mutating func add(_ time: FileTime) { value &+= time.wrappingNanoseconds }
}
