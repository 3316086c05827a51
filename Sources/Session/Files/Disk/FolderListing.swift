import VicinityLibc

/// A name as its folder holds it, which need not be UTF-8.
package struct EntryName: Hashable, Sendable {
    /// With the NUL at the end.
    let characters: [CChar]

    package init(_ text: String) { characters = Array(text.utf8CString) }

    init(bytes: some Collection<UInt8>) { characters = bytes.map { CChar(truncatingIfNeeded: $0) } + [0] }

    fileprivate init(_ start: UnsafePointer<CChar>) {
        characters = Array(UnsafeBufferPointer(start: start, count: strlen(start) + 1))
    }

    /// Bytes that are not UTF-8 become U+FFFD.
    package var text: String { characters.withUnsafeBytes { String(decoding: $0.dropLast(), as: UTF8.self) } }

    func isSpelled(_ text: String) -> Bool { strcmp(characters, text) == 0 }
}

/// Reads a folder's names one at a time, in the file system's order. Its calls block.
package final class FolderListing {
    #if canImport(Darwin)
    private var directory: UnsafeMutablePointer<DIR>?
    #else
    private var directory: OpaquePointer?
    #endif
    private var readAhead: [EntryName] = []

    package init(of folder: Folder) throws(SystemError) {
        let copy = try systemCall("open") { openat(folder.descriptor, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC) }
        guard let directory = fdopendir(copy) else {
            defer { closeDescriptor(copy) }
            throw SystemError(call: "fdopendir")
        }
        self.directory = directory
    }

    deinit { if let directory { closedir(directory) } }

    /// Keeps the remaining names in memory, and gives up the descriptor.
    func readRest() throws(SystemError) {
        guard let open = directory else { return }
        while let name = try read() { readAhead.append(name) }
        readAhead.reverse()
        closedir(open)
        directory = nil
    }

    /// It leaves out `.` and `..`.
    package func next() throws(SystemError) -> EntryName? { readAhead.isEmpty ? try read() : readAhead.popLast() }

    private func read() throws(SystemError) -> EntryName? {
        guard let directory else { return nil }
        // An entry can be shorter than `dirent`, so the name is read in place and not copied out as a field.
        let offset = MemoryLayout<dirent>.offset(of: \.d_name) ?? 0
        while true {
            errno = 0
            guard let entry = readdir(directory) else {
                guard errno == 0 else { throw SystemError(call: "readdir") }
                return nil
            }
            let name = (UnsafeRawPointer(entry) + offset).assumingMemoryBound(to: CChar.self)
            if strcmp(name, ".") != 0, strcmp(name, "..") != 0 { return EntryName(name) }
        }
    }
}
