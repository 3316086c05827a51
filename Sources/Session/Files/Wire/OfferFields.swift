// The fields that the records of an offer, and what is stored of one, have in common.
extension FieldReader {
    mutating func pathComponent() throws(SessionError) -> String {
        let name = try name()
        guard FileName.isComponent(name) else { throw .violation("a name in an offer is a path, or has a NUL") }
        return name
    }

    /// It can be empty, or hold any text.
    mutating func path() throws(SessionError) -> String {
        guard let path = String(exactlyUTF8: try array(Int(integer(UInt16.self)))) else {
            throw .violation("a path in an offer is not UTF-8")
        }
        return path
    }

    /// It stops far above any limit, and low enough that sums fit an `Int` of 32 bits.
    mutating func count() throws(SessionError) -> Int { Int(min(try integer(UInt32.self), 1 << 28)) }

    mutating func time() throws(SessionError) -> FileTime { try FileTime(seconds: integer(), nanoseconds: integer()) }

    /// Without the set-id and sticky bits.
    mutating func mode() throws(SessionError) -> FileMode { try integer(FileMode.self) & 0o777 }
}

extension [UInt8] {
    mutating func appendTime(_ time: FileTime) {
        appendInteger(time.seconds)
        appendInteger(time.nanoseconds)
    }

    /// `path` must fit a length of 16 bits.
    mutating func appendPath(_ path: String) {
        appendInteger(UInt16(path.utf8.count))
        append(contentsOf: path.utf8)
    }
}
