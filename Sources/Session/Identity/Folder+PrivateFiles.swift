// Files that only their owner can read, and that appear whole or not at all.
extension Folder {
    private static let draftPrefix: String = ".vicinity-draft-"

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
        removeAbandonedDrafts()
        let (draft, file) = try makeDraft()
        defer {
            removeFile(draft)
            file.unlock()
        }
        if let model { file.takeOwner(of: model) }
        try file.write(bytes[...], at: 0)
        try file.sync()
        guard try commit(draft) else { return false }
        try sync()
        try finishFlushes()
        return true
    }

    /// A writer holds its draft's lock, which tells the draft from one that a killed writer has left.
    private func makeDraft(retries: Int = 3) throws(SystemError) -> (name: String, file: OpenFile) {
        let name = Self.draftPrefix + String(UInt64.random(in: .min ... .max), radix: 16)
        let file = try file(name, creation: .always, access: .owner)
        // Another writer can sweep it away before it is locked. Where there are no locks, nobody sweeps.
        let isSwept = (try? file.tryLock()) == false || status(of: name) == nil
        return isSwept && retries > 0 ? try makeDraft(retries: retries - 1) : (name, file)
    }

    private func removeAbandonedDrafts() {
        for name in (try? names()) ?? [] where name.hasPrefix(Self.draftPrefix) {
            guard let draft = try? file(name, creation: .never), (try? draft.tryLock()) == true else { continue }
            removeFile(name)
            draft.unlock()
        }
    }
}
