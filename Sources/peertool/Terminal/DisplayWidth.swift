extension Character {
    /// The columns that a terminal gives this character.
    var displayWidth: Int {
        if isASCII { return 1 }
        let widths: [Int] = unicodeScalars.map(\.displayWidth)
        // An emoji sequence or a flag is one picture; other clusters are as wide as their parts.
        return unicodeScalars.first?.properties.isEmoji == true ? widths[0] : widths.reduce(0, +)
    }
}

extension Unicode.Scalar {
    /// The blocks whose East Asian Width (Unicode Standard Annex 11) is wide or fullwidth.
    private static let wideBlocks: [ClosedRange<UInt32>] = [
        0x1100...0x115f, 0x2329...0x232a, 0x2e80...0x303e, 0x3041...0x33ff, 0x3400...0xa4cf, 0xa960...0xa97f,
        0xac00...0xd7a3, 0xf900...0xfaff, 0xfe10...0xfe19, 0xfe30...0xfe6f, 0xff01...0xff60, 0xffe0...0xffe6,
        0x16fe0...0x1b2ff, 0x1f200...0x1f2ff, 0x20000...0x3fffd,
    ]

    fileprivate var displayWidth: Int {
        switch properties.generalCategory {
        case .nonspacingMark, .enclosingMark, .format: 0
        case _ where (0x1160...0x11ff).contains(value): 0  // Hangul vowels and finals join their syllable.
        default: properties.isEmojiPresentation || Self.wideBlocks.contains { $0.contains(value) } ? 2 : 1
        }
    }
}

extension StringProtocol {
    var displayWidth: Int { reduce(0) { $0 + $1.displayWidth } }
}
