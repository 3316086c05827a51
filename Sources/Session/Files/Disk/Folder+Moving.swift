import VicinityLibc

extension Folder {
    /// Ways to move a file without replacing another, best first. No single one works on every file system.
    package enum ExclusiveMove: CaseIterable, Sendable {
        case exclusiveRename
        case hardLink
        /// Takes the name with an empty file or folder, then renames over that.
        case placeholder
    }

    /// Renames a file atomically, replacing whatever has the new name.
    package func move(_ name: String, replacing newName: String, in target: Folder) throws(SystemError) {
        try checkPath(newName)
        try systemCall("rename") { renameat(descriptor, name, target.descriptor, newName) }
    }

    /// Renames a file or folder and returns `true`, or changes nothing and returns `false` if the new name is taken.
    package func move(
        _ name: String, toUnused newName: String, in target: Folder,
        by methods: [ExclusiveMove] = ExclusiveMove.allCases
    ) throws(SystemError) -> Bool {
        try checkPath(newName)
        var failure: SystemError = SystemError(call: "rename", code: ENOTSUP)
        for method in methods where failure.isUnsupported {
            do {
                try move(name, to: newName, in: target, by: method)
                return true
            } catch {
                if error.isExistingFile { return false }
                failure = error
            }
        }
        throw failure
    }

    private func move(
        _ name: String, to newName: String, in target: Folder, by method: ExclusiveMove
    ) throws(SystemError) {
        switch method {
        case .exclusiveRename:
            #if canImport(Darwin)
            try systemCall("rename") { renameatx_np(descriptor, name, target.descriptor, newName, UInt32(RENAME_EXCL)) }
            #else
            guard let rename = Self.renameWithFlags else { throw SystemError(call: "rename", code: ENOSYS) }
            let noReplace: CUnsignedInt = 1
            try systemCall("rename") { rename(descriptor, name, target.descriptor, newName, noReplace) }
            #endif
        case .hardLink:
            try systemCall("link") { linkat(descriptor, name, target.descriptor, newName, 0) }
            removeFile(name)
        case .placeholder:
            let isFolder = status(of: name)?.kind == .folder
            if isFolder {
                try target.makeSubfolder(newName)
            } else {
                _ = try target.file(newName, creation: .always, access: .owner)
            }
            do {
                try move(name, replacing: newName, in: target)
            } catch {
                if isFolder { target.removeFolderIfEmpty(newName) } else { target.removeFile(newName) }
                throw error
            }
        }
    }

    #if !canImport(Darwin)
    private typealias Rename =
        @convention(c) (CInt, UnsafePointer<CChar>, CInt, UnsafePointer<CChar>, CUnsignedInt) ->
        CInt

    /// `renameat2`, which the C library has and the Glibc module does not declare.
    private static let renameWithFlags: Rename? = dlsym(nil, "renameat2").map { unsafeBitCast($0, to: Rename.self) }
    #endif
}
