/// A name from the network, made safe to create in a folder and to show.
struct FileName: Hashable {
    static let maximumLength: Int = 255
    /// Where a receiver keeps unfinished transfers. It is never sent, and no sender can make one.
    static let partsFolder: String = ".vicinity-partial"
    private static let longestSuffix: Int = 24
    private static let countedOneByOne: Int = 32

    private let stem: String
    /// The extension with its dot, or nothing. It survives shortening and numbering.
    private let suffix: String

    /// For what goes straight into the receiver's folder, where a hidden file could configure its programs.
    init(offered: String) {
        let name = offered.pathNames.last.flatMap { $0 == "." || $0 == ".." ? nil : $0 } ?? "file"
        self.init(nested: name.utf8.first == UInt8(ascii: ".") ? "_" + name : name)
    }

    /// For one path component inside a folder that was sent. It keeps its dots.
    init(nested name: String) {
        let isReserved = name.utf8.first == UInt8(ascii: ".") && name.lowercased() == Self.partsFolder
        self.init(splitting: (isReserved ? "_" + name : name).unicodeScalars.map { Self.isDeceptive($0) ? "_" : $0 })
    }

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

    /// What `init(nested:)` makes of a name, without the work for the usual one.
    static func safe(_ name: String) -> String {
        let isPlain = name.utf8.first != UInt8(ascii: ".") && name.utf8.allSatisfy { (0x20..<0x7f).contains($0) }
        return isPlain ? name : FileName(nested: name).text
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

    /// Controls drive terminals, and the rest reorder a name or hide in it. The marks of direction stay, since they
    /// move no letter and belong in Hebrew and Arabic names.
    private static func isDeceptive(_ scalar: Unicode.Scalar) -> Bool {
        switch scalar.value {
        case 0..<0x20, 0x7f...0x9f, 0x200b, 0x2028...0x202e, 0x2066...0x2069, 0xfeff: true
        default: false
        }
    }

    private static func text(_ scalars: some Sequence<Unicode.Scalar>) -> String {
        String(String.UnicodeScalarView(scalars))
    }
}
