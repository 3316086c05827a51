import Session

/// The key behind each name that files have gone to or come from. Known is not trusted: it lets nobody in.
struct KnownPeers: Sendable {
    /// A machine has one key for each of the two.
    enum Role: String, Sendable { case receiver, sender }

    enum Standing: Equatable, Sendable {
        case known, new
        case changed(from: PeerID)

        var word: String {
            switch self {
            case .known: "known"
            case .new: "new"
            case .changed: "changed"
            }
        }
    }

    struct Entry: Sendable {
        let peer: PeerID
        let role: Role
    }

    /// With `--accept all`, strangers choose how many names there are.
    static let mostSenders: Int = 1000
    private static let version: Int64 = 1

    /// Oldest first.
    var entries: [Entry] = []

    func peer(named name: String, as role: Role) -> PeerID? { index(of: name, as: role).map { entries[$0].peer } }

    func standing(of peer: PeerID, as role: Role) -> Standing {
        self.peer(named: peer.displayName, as: role).map { $0 == peer ? .known : .changed(from: $0) } ?? .new
    }

    mutating func set(_ peer: PeerID, as role: Role) {
        if let index = index(of: peer.displayName, as: role) { entries.remove(at: index) }
        entries.append(Entry(peer: peer, role: role))
        let senders = entries.indices.filter { entries[$0].role == .sender }
        if senders.count > Self.mostSenders { entries.remove(at: senders[0]) }
    }

    private func index(of name: String, as role: Role) -> Int? {
        let wanted = name.lowercased()
        return entries.firstIndex { $0.role == role && $0.peer.displayName.lowercased() == wanted }
    }
}

// The stored format: a line with the version, and then a line for each entry, all in JSON.
extension KnownPeers {
    init(reading lines: InputLines) async throws {
        var (lines, hasVersion) = (lines, false)
        func damage(_ detail: String) -> Failure {
            Failure(.failure, "line \(lines.number) of \(lines.name) \(detail); mend it, or delete the file")
        }
        while let line = try await lines.next() {
            if line.allSatisfy(" \t".utf8.contains) { continue }
            guard let json = try? JSON(parsing: line) else { throw damage("is not JSON") }
            if hasVersion {
                guard let entry = Entry(json) else { throw damage("lacks a valid \"peer\", \"id\" or \"role\"") }
                entries.append(entry)
                continue
            }
            guard let version = json["version"]?.integer else { throw damage("does not give the format's version") }
            guard version == Self.version else {
                throw Failure(.failure, "\(lines.name) has format version \(version); update peertool to read it")
            }
            hasVersion = true
        }
    }

    var text: String {
        let header: JSON = ["version": .integer(Self.version)]
        return ([header] + entries.map(\.json)).map { $0.description + "\n" }.joined()
    }
}

extension KnownPeers.Entry {
    fileprivate init?(_ json: JSON) {
        guard let name = json["peer"]?.string, let key = json["id"]?.string.flatMap({ Fingerprint($0) }),
            let peer = try? PeerID(fingerprint: key, displayName: name),
            let role = json["role"]?.string.flatMap(KnownPeers.Role.init)
        else { return nil }
        self.init(peer: peer, role: role)
    }

    var json: JSON {
        [
            "peer": .string(peer.displayName), "id": .string(peer.fingerprint.description),
            "role": .string(role.rawValue),
        ]
    }
}

extension Failure {
    /// The command names the old key, since a name comes from the network and may mean something to a shell.
    init(changedKeyOf known: PeerID, to key: Fingerprint) {
        self.init(
            .failure,
            "the key of '\(known.displayName)' has changed from \(known.shortFingerprint) to "
                + "\(key.description.prefix(8)), so nothing was sent. It may be an impostor. If you know why it has "
                + "a new key, forget the old one with: peertool known forget \(known.shortFingerprint)")
    }
}
