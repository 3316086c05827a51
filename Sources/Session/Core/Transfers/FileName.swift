/// A name from the network, made safe to create in a folder and to show.
struct FileName: Hashable {
    static let maximumLength: Int = 255
    private static let longestSuffix: Int = 24

    private let stem: String
    /// The extension with its dot, or nothing. It survives shortening and numbering.
    private let suffix: String

    init(offered: String) {
        let components: [Substring.UnicodeScalarView] = offered[...].unicodeScalars.split { $0 == "/" || $0 == "\\" }
        var scalars: [Unicode.Scalar] = (components.last.map(Array.init) ?? []).map { Self.isDeceptive($0) ? "_" : $0 }
        // Trimming first keeps " .profile" from becoming a hidden file. Windows drops trailing dots and spaces itself.
        scalars = Array(scalars.drop(while: \.properties.isWhitespace))
        while let last = scalars.last, last == "." || last.properties.isWhitespace { scalars.removeLast() }
        if scalars.first == "." { scalars.insert("_", at: 0) }
        if scalars.isEmpty { scalars = Array("file".unicodeScalars) }

        var dot: Int = scalars.lastIndex(of: ".") ?? scalars.count
        if dot > 4, scalars[dot - 4..<dot].elementsEqual(".tar".unicodeScalars) { dot -= 4 }
        if Self.text(scalars[dot...]).utf8.count > Self.longestSuffix { dot = scalars.count }
        (stem, suffix) = (Self.text(scalars[..<dot]), Self.text(scalars[dot...]))
    }

    var text: String { numbered(1) }

    /// The name without the characters that FAT and Windows shares refuse.
    var portable: FileName {
        FileName(offered: Self.text(text.unicodeScalars.map { "<>:\"|?*".unicodeScalars.contains($0) ? "_" : $0 }))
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
        scalar.properties.isBidiControl || scalar == "\u{200b}" || scalar == "\u{feff}"
            || [.control, .lineSeparator, .paragraphSeparator].contains(scalar.properties.generalCategory)
    }

    private static func text(_ scalars: some Sequence<Unicode.Scalar>) -> String {
        String(String.UnicodeScalarView(scalars))
    }
}
