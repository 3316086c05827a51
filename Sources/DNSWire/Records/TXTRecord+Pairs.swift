extension TXTRecord {
    /// A key with its value, or a key that stands alone as a flag (RFC 6763 §6.4).
    public struct Pair: Hashable, Sendable {
        /// The key as spelled. In a received key, bytes that are not UTF-8 read as U+FFFD.
        public var key: String
        /// The bytes after the first `=`, or `nil` if there is no `=`.
        public var value: [UInt8]?

        /// Creates a pair whose value is any bytes.
        public init(key: String, bytes: [UInt8]) {
            (self.key, value) = (key, bytes)
        }

        /// Creates a pair whose value is text, or a flag if `value` is `nil`.
        public init(key: String, value: String? = nil) {
            (self.key, self.value) = (key, value.map { Array($0.utf8) })
        }

        /// Splits `key=value` at the first `=`. Without one, the string is a flag.
        public init(splitting string: some Collection<UInt8>) {
            let separator = string.firstIndex(of: UInt8(ascii: "="))
            key = String(decoding: string[..<(separator ?? string.endIndex)], as: UTF8.self)
            value = separator.map { Array(string[$0...].dropFirst()) }
        }

        /// The value as text, or `nil` for a flag or a value that is not UTF-8.
        public var text: String? { value.flatMap { String(exactlyUTF8: $0) } }

        fileprivate func validatedString() throws(TXTRecordError) -> [UInt8] {
            let separator: UInt8 = UInt8(ascii: "=")
            guard !key.isEmpty else { throw .emptyKey }
            guard key.utf8.allSatisfy({ (0x20...0x7e).contains($0) && $0 != separator }) else { throw .invalidKey(key) }
            return Array(key.utf8) + (value.map { [separator] + $0 } ?? [])
        }
    }

    /// Creates a record of these pairs in this order, checking the rules of RFC 6763 §6.4.
    public init(pairs: some Sequence<Pair>) throws(TXTRecordError) {
        var keys: Set<[UInt8]> = []
        var strings: [[UInt8]] = []
        for pair in pairs {
            let string: [UInt8] = try pair.validatedString()
            guard keys.insert(Self.foldedKey(of: string)).inserted else { throw .duplicateKey(pair.key) }
            strings.append(string)
        }
        try self.init(strings: strings)
    }

    /// Creates a record of text values, in the order of their keys.
    public init(validating dictionary: [String: String]) throws(TXTRecordError) {
        try self.init(pairs: dictionary.sorted { $0.key < $1.key }.map { Pair(key: $0.key, value: $0.value) })
    }

    /// The pairs in order. Strings without a key are left out, and of a repeated key only the first counts.
    public var pairs: [Pair] {
        var keys: Set<[UInt8]> = [[]]
        return strings.filter { keys.insert(Self.foldedKey(of: $0)).inserted }.map(Pair.init(splitting:))
    }

    /// The first pair with this key, ignoring the case of ASCII letters.
    public subscript(key: String) -> Pair? {
        guard !key.isEmpty else { return nil }
        return LengthPrefixedStrings(wireBytes).first { Self.string($0, hasKey: key) }.map(Pair.init(splitting:))
    }

    /// Replaces the pair that has this key, keeping its place, or adds the pair at the end.
    public mutating func set(_ pair: Pair) throws(TXTRecordError) {
        let old: [ArraySlice<UInt8>] = isEmpty ? [] : strings
        var new: [ArraySlice<UInt8>] = old.filter { !Self.string($0, hasKey: pair.key) }
        let place: Int = old.firstIndex { Self.string($0, hasKey: pair.key) } ?? new.count
        new.insert(try pair.validatedString()[...], at: place)
        self = try TXTRecord(strings: new)
    }

    /// Gives `key` a text value, or makes it a flag if `value` is `nil`.
    public mutating func set(_ key: String, to value: String?) throws(TXTRecordError) {
        try set(Pair(key: key, value: value))
    }

    /// Removes every pair that has this key.
    public mutating func remove(_ key: String) {
        let kept: [UInt8] = strings.filter { !Self.string($0, hasKey: key) }.flatMap { [UInt8($0.count)] + $0 }
        self = kept.isEmpty ? TXTRecord() : TXTRecord(validWireBytes: kept)
    }

    private static func foldedKey(of string: some Collection<UInt8>) -> [UInt8] {
        string.prefix { $0 != UInt8(ascii: "=") }.map(ASCIICase.lowercased)
    }

    private static func string(_ string: ArraySlice<UInt8>, hasKey key: String) -> Bool {
        string.prefix { $0 != UInt8(ascii: "=") }
            .elementsEqual(key.utf8) { ASCIICase.lowercased($0) == ASCIICase.lowercased($1) }
    }
}

extension TXTRecord: ExpressibleByDictionaryLiteral {
    /// Creates a record in the order written; a `nil` value makes a flag.
    ///
    /// A literal that breaks a rule stops the program, so it takes only constant text. For variables, use
    /// ``init(validating:)`` or ``set(_:to:)``.
    public init(dictionaryLiteral elements: (StaticString, StaticString?)...) {
        do {
            try self.init(pairs: elements.map { Pair(key: $0.0.description, value: $0.1?.description) })
        } catch {
            preconditionFailure("Invalid TXT record literal: \(error)")
        }
    }
}
