import VicinityLibc

/// Finds out from Linux's /proc who has a UDP port open. Elsewhere it finds nobody.
enum PortHolders {
    /// Names such as "avahi-daemon (pid 612)". Without root, another user's program cannot be named.
    static func names(ofUDPPort port: UInt16) -> [String] {
        var sockets: Set<String> = Set(["udp", "udp6"].flatMap { socketLinks(inTable: "/proc/net/\($0)", port: port) })
        var names: [String] = []
        for pid in entries(of: "/proc").compactMap({ Int($0) }).sorted() where !sockets.isEmpty {
            let held: Set<String> = sockets.intersection(
                entries(of: "/proc/\(pid)/fd").compactMap { target(ofLink: "/proc/\(pid)/fd/\($0)") })
            guard !held.isEmpty else { continue }
            sockets.subtract(held)
            names.append("\(lines(of: "/proc/\(pid)/comm").first ?? "a program") (pid \(pid))")
        }
        return names + (sockets.isEmpty ? [] : ["another user's program"])
    }

    private static func socketLinks(inTable path: String, port: UInt16) -> [String] {
        let (addressColumn, inodeColumn): (Int, Int) = (1, 9)
        return lines(of: path).map { $0.split(separator: " ") }.compactMap { fields in
            guard fields.count > inodeColumn, UInt16(fields[addressColumn].suffix(4), radix: 16) == port else {
                return nil
            }
            return "socket:[\(fields[inodeColumn])]"
        }
    }

    private static func lines(of path: String) -> [Substring] {
        guard let file = fopen(path, "r") else { return [] }
        defer { fclose(file) }
        var bytes: [UInt8] = []
        while let byte = UInt8(exactly: fgetc(file)) { bytes.append(byte) }
        return String(decoding: bytes, as: UTF8.self).split(separator: "\n")
    }

    private static func entries(of path: String) -> [String] { (try? WholeFile.names(inFolder: path)) ?? [] }

    private static func target(ofLink path: String) -> String? {
        var buffer: [CChar] = [CChar](repeating: 0, count: 64)
        let count: Int = readlink(path, &buffer, buffer.count)
        return count > 0 ? String(exactlyUTF8: buffer[..<count].map { UInt8(truncatingIfNeeded: $0) }) : nil
    }
}
