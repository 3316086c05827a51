import Session

/// The identities that `send` and `receive` keep in the user's data folder, where `--identity` names no other.
///
/// A peer is its key. So the two have different ones, or a machine could not send to itself, and so has each name
/// that receives, or a sender would take two receivers for one.
enum KeptKey: Sendable {
    case sender
    case receiver(ServiceType)

    private static let mostNamesakes: Int = 64
    /// A receiver that has just been stopped is still saying its goodbyes.
    private static let patienceForOwnName: Duration = .seconds(1)
    private static let heldName: Guarded<FileLock?> = Guarded(nil)

    static func path(ofReceiver name: String) -> String? { Home.dataFolder.map { "\($0)/\(stem(of: name)).id" } }

    /// It is `nil`, after a warning, if there is no key and none can be saved.
    func identity(named name: String) async throws -> PeerIdentity? {
        guard let folder = Home.dataFolder else {
            KnownPeersFile.warnOfNoMemory("there is no home folder")
            return nil
        }
        guard case .receiver(let type) = self else { return try await Self.load("\(folder)/send.id", as: name) }
        let free = try await Self.takeName(like: name, of: type, in: folder)
        if free != name { Console.warn("another receiver on this machine is '\(name)', so this one is '\(free)'") }
        return try await Self.load("\(folder)/\(Self.stem(of: free)).id", as: free)
    }

    private static func load(_ path: String, as name: String) async throws -> PeerIdentity? {
        do {
            return try await BlockingWork.run { try PeerIdentity.loadOrCreate(at: path, displayName: name) }
                .renamed(name)
        } catch let error as SessionError where error.code == .file && Paths.kind(of: path) == nil {
            KnownPeersFile.warnOfNoMemory(error.message)
            return nil
        }
    }

    /// The first of `desk`, `desk-2` and so on under which no other receiver of this type runs here.
    private static func takeName(like wish: String, of type: ServiceType, in folder: String) async throws -> String {
        // Containers that share a home folder have networks of their own, and do not meet there.
        let network = (try? FileStatus(path: "/proc/self/ns/net").inode) ?? 0
        for number in 1...mostNamesakes {
            let name = numbered(wish, number)
            let file = "\(stem(of: name)).\(type).\(network)"
            do {
                let patience = number == 1 ? patienceForOwnName : .zero
                guard let lock = try await FileLock(file, in: folder + "/locks", within: patience) else { continue }
                heldName.withLock { $0 = lock }
            } catch is SystemError {
                // The home is read-only, which must not stop the command.
            }
            return name
        }
        throw Failure(.failure, "\(mostNamesakes) receivers run as '\(wish)' already; give this one a --name")
    }

    static func numbered(_ name: String, _ number: Int) -> String {
        guard number > 1 else { return name }
        var (head, suffix) = (name, "-\(number)")
        while head.utf8.count + suffix.utf8.count > 63 { head.unicodeScalars.removeLast() }
        return head + suffix
    }

    static func stem(of name: String) -> String {
        name.lowercased().precomposed.unicodeScalars.reduce(into: "receive-") { stem, scalar in
            let isAwkward = scalar.value < 0x20 || scalar == "/" || scalar == "%"
            stem += isAwkward ? "%" + String(hex: [UInt8(scalar.value)]) : String(scalar)
        }
    }
}
