import VicinityLibc

/// The user's own folders.
enum Home {
    static var folder: String? {
        System.environment("HOME").flatMap { $0.isEmpty ? nil : $0 } ?? folder(in: getpwuid(getuid()))
    }

    /// Where peertool keeps keys and known peers. It is `nil` for a user without a home, as many services are.
    static var dataFolder: String? {
        // The XDG Base Directory Specification says to ignore a relative path.
        if let base = System.environment("XDG_DATA_HOME"), base.hasPrefix("/") { return base + "/peertool" }
        guard let folder, Paths.kind(of: folder) == .folder else { return nil }
        #if canImport(Darwin)
        return folder + "/Library/Application Support/peertool"
        #else
        return folder + "/.local/share/peertool"
        #endif
    }

    /// Does to `~/x` and `~user/x` what a shell leaves undone inside quotes and after `--flag=`.
    static func expandingTilde(in path: String, home: String? = folder) throws(Failure) -> String {
        guard path.hasPrefix("~") else { return path }
        let (head, tail) = path.splitOnce(at: "/")
        guard let folder = head == "~" ? home : folder(in: getpwnam(String(head.dropFirst()))) else {
            // Names such as "~$report.docx" are common.
            if tail == nil && head != "~" || Paths.kind(of: head) != nil { return path }
            throw .usage("'\(head)' is nobody's home folder; write './\(path)' if you mean that name")
        }
        // `send *` must not send the whole home folder because something here is called "~".
        guard Paths.kind(of: head) == nil else {
            throw .usage("'\(head)' is both a name here and a home folder; write './\(path)', or spell out '\(folder)'")
        }
        return folder + (tail.map { "/" + $0 } ?? "")
    }

    private static func folder(in account: UnsafeMutablePointer<passwd>?) -> String? {
        account?.pointee.pw_dir.map { String(cString: $0) }
    }
}
