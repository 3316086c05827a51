// Files that only their owner can read, and that appear whole or not at all.
extension Folder {
    /// Gives `false`, and changes nothing, if the name is taken.
    func writePrivately(_ bytes: [UInt8], toUnused name: String) throws(SystemError) -> Bool {
        try write(bytes, ownedAs: nil) { draft throws(SystemError) in try move(draft, toUnused: name, in: self) }
    }

    /// With `model`, a change by root leaves the file to the user whose daemon reads it.
    package func writePrivately(_ bytes: [UInt8], replacing name: String, ownedAs model: OpenFile? = nil)
        throws(SystemError)
    {
        _ = try write(bytes, ownedAs: model) { draft throws(SystemError) in
            try move(draft, replacing: name, in: self)
            return true
        }
    }

    private func write(
        _ bytes: [UInt8], ownedAs model: OpenFile?, commit: (_ draft: String) throws(SystemError) -> Bool
    )
        throws(SystemError) -> Bool
    {
        let draft = ".vicinity-draft-\(String(UInt64.random(in: .min ... .max), radix: 16))"
        let file = try file(draft, creation: .always, access: .owner)
        defer { removeFile(draft) }
        if let model { file.takeOwner(of: model) }
        try file.write(bytes[...], at: 0)
        try file.sync()
        guard try commit(draft) else { return false }
        try sync()
        return true
    }
}
