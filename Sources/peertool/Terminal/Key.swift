/// A key press, decoded from what a terminal sends.
enum Key: Equatable, Sendable {
    case text(Unicode.Scalar)
    case enter
    case backspace
    case delete
    case left
    case right
    case up
    case down
    case pageUp
    case pageDown
    case home
    case end
    case escape
    case eraseWord
    case eraseToStart
    case eraseToEnd
    case endOfInput
    case unknown

    private static let controls: [UInt8: Key] = [
        1: .home, 2: .left, 4: .endOfInput, 5: .end, 6: .right, 8: .backspace, 9: .text(" "), 10: .enter,
        11: .eraseToEnd, 13: .enter, 14: .down, 16: .up, 21: .eraseToStart, 23: .eraseWord, 127: .backspace,
    ]

    private static let sequences: [String: Key] = [
        "A": .up, "B": .down, "C": .right, "D": .left, "H": .home, "F": .end,
        "1~": .home, "7~": .home, "4~": .end, "8~": .end, "3~": .delete, "5~": .pageUp, "6~": .pageDown,
    ]

    /// Removes the first key from `bytes`; `nil` if it is not all there yet.
    static func take(from bytes: inout ArraySlice<UInt8>) -> Key? {
        guard let (key, length) = first(in: bytes) else { return nil }
        bytes = bytes.dropFirst(length)
        return key
    }

    private static func first(in bytes: ArraySlice<UInt8>) -> (Key, length: Int)? {
        guard let first = bytes.first else { return nil }
        if first == 0x1b { return sequence(in: bytes) }
        if first < 0x20 || first == 0x7f { return (controls[first] ?? .unknown, 1) }
        let length: Int = max(1, (~first).leadingZeroBitCount)
        if length <= 4, bytes.count < length, bytes.dropFirst().allSatisfy(UTF8.isContinuation) { return nil }
        let scalar: Unicode.Scalar? = String(exactlyUTF8: bytes.prefix(length))?.unicodeScalars.first
        return scalar.map { ($0.actsOnTerminal ? .unknown : .text($0), length) } ?? (.unknown, 1)
    }

    private static func sequence(in bytes: ArraySlice<UInt8>) -> (Key, length: Int)? {
        // A terminal sends a whole sequence at once, so an escape with nothing behind it is the key itself.
        guard let kind = bytes.dropFirst().first, "[O".utf8.contains(kind) else { return (.escape, 1) }
        let body: ArraySlice<UInt8> = bytes.dropFirst(2)
        guard let end = body.firstIndex(where: { $0 >= 0x40 || $0 < 0x20 }) else { return nil }
        return (sequences[String(decoding: body[...end], as: UTF8.self)] ?? .unknown, body[...end].count + 2)
    }
}
