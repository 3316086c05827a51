/// The lines of a text file as people save it: LF or CRLF, with or without a byte-order mark or a last line break.
struct InputLines: Sendable {
    /// The number of the line that `next` returned last, from 1.
    private(set) var number: Int = 0
    let name: String
    private let limit: Int
    private let read: @Sendable () async throws -> [UInt8]?
    private var partial: [UInt8] = []
    private var unread: ArraySlice<UInt8> = []

    init(_ file: InputFile, limit: Int = 64 << 20) {
        self.init(name: file.name, limit: limit) { try await file.read() }
    }

    init(name: String, limit: Int, read: @escaping @Sendable () async throws -> [UInt8]?) {
        (self.name, self.limit, self.read) = (name, limit, read)
    }

    /// The next line without its ending, or `nil` after the last.
    mutating func next() async throws -> [UInt8]? {
        while true {
            let end: Int? = unread.firstIndex(of: UInt8(ascii: "\n"))
            partial += unread[..<(end ?? unread.endIndex)]
            unread = end.map { unread[($0 + 1)...] } ?? []
            guard partial.count <= limit else {
                throw Failure.usage("line \(number + 1) of \(name) is longer than \(limit) bytes")
            }
            if end != nil { return try finishLine() }
            guard let bytes = try await read() else { return partial.isEmpty ? nil : try finishLine() }
            unread = bytes[...]
        }
    }

    private mutating func finishLine() throws(Failure) -> [UInt8] {
        var line: [UInt8] = []
        swap(&line, &partial)
        number += 1
        if number == 1, line.starts(with: [0xff, 0xfe]) || line.starts(with: [0xfe, 0xff]) {
            throw .usage("\(name) is UTF-16; save it as UTF-8")
        }
        if number == 1, line.starts(with: "\u{feff}".utf8) { line.removeFirst(3) }
        if line.last == UInt8(ascii: "\r") { line.removeLast() }
        return line
    }
}
