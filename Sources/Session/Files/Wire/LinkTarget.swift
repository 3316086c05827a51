/// Where a symbolic link leads that an offer may carry: some folders up from the link, and then only down.
struct LinkTarget {
    let ascent: Int
    let descent: [String]

    /// Gives `nil` for a target that is absolute or has `..` after a name.
    init?(_ text: String) {
        let slash = UInt8(ascii: "/")
        guard let first = text.utf8.first, first != slash, !text.utf8.contains(0) else { return nil }
        let names = text.pathNames.filter { $0 != "." }
        ascent = names.prefix { $0 == ".." }.count
        descent = Array(names.dropFirst(ascent))
        if descent.contains("..") { return nil }
    }

    /// An item is at depth 0, and so a link directly in it at depth 1.
    func staysInItem(fromDepth depth: Int) -> Bool { ascent < depth }
}

extension String {
    /// It goes by bytes, so that a slash counts even before a combining mark.
    var pathNames: [String] { utf8.split(separator: UInt8(ascii: "/")).map { String(Substring($0)) } }

    /// An empty path or name adds nothing.
    func joining(_ name: String) -> String {
        isEmpty || name.isEmpty || utf8.last == UInt8(ascii: "/") ? self + name : self + "/" + name
    }
}
