import VicinityLibc

extension Folder {
    private static let longestTarget: Int = 4096

    /// Gives `nil` if the target is not UTF-8.
    func target(ofLink name: EntryName) throws(SystemError) -> String? {
        var buffer = [CChar](repeating: 0, count: Self.longestTarget)
        let length = try systemCall("readlink") { readlinkat(descriptor, name.characters, &buffer, Self.longestTarget) }
        return String(exactlyUTF8: buffer[..<length].map { UInt8(truncatingIfNeeded: $0) })
    }

    /// Fails if the name is taken.
    func makeLink(_ name: String, to target: String) throws(SystemError) {
        try checkPath(name)
        try checkPath(target)
        try systemCall("symlink") { symlinkat(target, descriptor, name) }
    }
}
