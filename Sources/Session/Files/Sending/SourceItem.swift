/// Something to send as an item of an offer.
package enum FileSource: Sendable {
    /// A file, a folder or a pipe. The path need not be UTF-8.
    case path([UInt8], named: String? = nil)
    case standardInput(named: String)
}

/// An item of an offer at the sender. Its calls block.
struct SourceItem: Sendable {
    enum Kind {
        case file, folder
        /// It is read once, to its end.
        case pipe
    }

    /// It is `nil` for standard input.
    let location: RawPath?
    /// The path as text, for people.
    let path: String
    let name: String
    /// Whether the name had to be changed for the wire.
    let isRenamed: Bool
    let kind: Kind

    /// Gives `nil` for a folder of unfinished transfers. It throws `LeftOut` for what exists and cannot be sent.
    init?(_ source: FileSource) throws {
        switch source {
        case .standardInput(let given):
            (location, path, name, isRenamed, kind) = (nil, "-", try Self.name(given: given), false, .pipe)
        case .path(let bytes, let given):
            let text = String(decoding: bytes, as: UTF8.self)
            let location = try SourceProblem.naming(text) { try RawPath(bytes) }
            (self.location, path, kind) = (location, text, try Self.kind(at: location, path: text))
            if let given {
                (name, isRenamed) = (try Self.name(given: given), false)
                return
            }
            name = FileName.fitting(try Self.lastName(in: text))
            let last = bytes.split(separator: UInt8(ascii: "/")).last ?? []
            isRenamed = FileName.isComponent(String(decoding: last, as: UTF8.self)) && !last.elementsEqual(name.utf8)
            if kind == .folder, name == FileName.partsFolder { return nil }
        }
    }

    private static func kind(at location: RawPath, path: String) throws -> Kind {
        let status: FileStatus
        do { status = try location.status() } catch {
            // A path that does not exist is a mistake, and not something to leave out.
            guard error.isAccessDenied else { throw SourceProblem(path: path, failure: .system(error)) }
            throw LeftOut(path: path, failure: .system(error))
        }
        if status.isPipe { return .pipe }
        switch status.kind {
        case .regular: return .file
        case .folder: return .folder
        case .symbolicLink: throw LeftOut(path: path, failure: .link)
        case .special: throw LeftOut(path: path, failure: .irregular)
        }
    }

    private static func name(given: String) throws(SessionError) -> String {
        guard (1...FileName.maximumLength).contains(given.utf8.count) else {
            throw SessionError(
                .invalidArgument, "a file's name has 1 to 255 bytes of UTF-8, and this one has \(given.utf8.count)")
        }
        return FileName.isComponent(given) ? given : FileName(offered: given).text
    }

    /// The last component, or the folder's real name if that is `.` or `..`.
    private static func lastName(in path: String) throws(SourceProblem) -> String {
        let last = path.pathNames.last ?? ""
        let name = FileName.isComponent(last) ? last : Folder.split(path).name
        guard FileName.isComponent(name) else { throw SourceProblem(path: path, failure: .nameless) }
        return name
    }
}
