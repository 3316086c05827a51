/// A name from the network, made safe to create in a folder and to show.
struct FileName: Hashable {
    static let maximumLength: Int = 255
    private static let longestSuffix: Int = 24
    private static let countedOneByOne: Int = 32

    private let stem: String
    /// The extension with its dot, or nothing. It survives shortening and numbering.
    private let suffix: String

    /// For what goes straight into the receiver's folder, where a hidden file could configure its programs.
    init(offered: String) {
        let components: [Substring.UnicodeScalarView] = offered[...].unicodeScalars.split { $0 == "/" || $0 == "\\" }
        var scalars: [Unicode.Scalar] = (components.last.map(Array.init) ?? []).map { Self.isDeceptive($0) ? "_" : $0 }
        // Trimming first keeps " .profile" from becoming a hidden file. Windows drops trailing dots and spaces itself.
        scalars = Array(scalars.drop(while: \.properties.isWhitespace))
        while let last = scalars.last, last == "." || last.properties.isWhitespace { scalars.removeLast() }
        if scalars.first == "." { scalars.insert("_", at: 0) }
        self.init(splitting: scalars.isEmpty ? Array("file".unicodeScalars) : scalars)
    }

    /// For one path component inside a folder that was sent. It keeps its dots and spaces.
    init(nested name: String) { self.init(splitting: name.unicodeScalars.map { Self.isDeceptive($0) ? "_" : $0 }) }

    private init(splitting scalars: [Unicode.Scalar]) {
        var dot: Int = scalars.dropFirst().lastIndex(of: ".") ?? scalars.count
        if dot > 4, scalars[dot - 4..<dot].elementsEqual(".tar".unicodeScalars) { dot -= 4 }
        if Self.text(scalars[dot...]).utf8.count > Self.longestSuffix { dot = scalars.count }
        (stem, suffix) = (Self.text(scalars[..<dot]), Self.text(scalars[dot...]))
    }

    /// A local name, shortened if the wire cannot carry it.
    static func fitting(_ name: String) -> String {
        name.utf8.count <= maximumLength ? name : FileName(nested: name).text
    }

    /// Whether a name can stand for nothing but one entry of its folder.
    static func isComponent(_ name: String) -> Bool {
        !name.utf8.contains { $0 == 0 || $0 == UInt8(ascii: "/") } && !["", ".", ".."].contains(name)
    }

    var text: String { numbered(1) }

    /// The name without the characters that FAT and Windows shares refuse.
    var portable: FileName {
        var scalars = text.unicodeScalars.map { #"<>:"|?*\"#.unicodeScalars.contains($0) ? "_" : $0 }
        if scalars.last == "." || scalars.last == " " { scalars[scalars.count - 1] = "_" }
        return FileName(splitting: scalars)
    }

    /// A numbered form that is free: the first one, unless many are taken. Then it bisects, so that a thousand
    /// namesakes do not cost a million look-ups.
    func firstFreeForm(isTaken: (String) -> Bool) -> String {
        var (taken, free) = (0, 1)
        while isTaken(numbered(free)) {
            guard free < 1 << 29 else { return numbered(.random(in: free ... .max)) }
            (taken, free) = (free, free < Self.countedOneByOne ? free + 1 : free * 2)
        }
        while free - taken > 1 {
            let middle = (taken + free) / 2
            if isTaken(numbered(middle)) { taken = middle } else { free = middle }
        }
        return numbered(free)
    }

    /// `photo.jpg` for 1, `photo (2).jpg` for 2, and so on.
    func numbered(_ number: Int) -> String {
        let tail: String = (number == 1 ? "" : " (\(number))") + suffix
        var room: Int = Self.maximumLength - tail.utf8.count
        let head: Substring.UnicodeScalarView = stem[...].unicodeScalars.prefix {
            room -= UTF8.width($0)
            return room >= 0
        }
        return Self.text(head) + tail
    }

    /// Controls drive terminals, and the other two kinds make a name look like another.
    private static func isDeceptive(_ scalar: Unicode.Scalar) -> Bool {
        if scalar.isASCII { return scalar.value < 0x20 || scalar.value == 0x7f }
        return scalar.properties.isBidiControl || scalar == "\u{200b}" || scalar == "\u{feff}"
            || [.control, .lineSeparator, .paragraphSeparator].contains(scalar.properties.generalCategory)
    }

    private static func text(_ scalars: some Sequence<Unicode.Scalar>) -> String {
        String(String.UnicodeScalarView(scalars))
    }
}
