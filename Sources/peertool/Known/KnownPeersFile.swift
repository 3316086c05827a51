import Session

/// The file of known peers, which several commands may read and change at once. It is replaced whole, so only
/// writers take the lock.
struct KnownPeersFile: Sendable {
    private static let name: String = "known-peers"
    private static let hasWarned: Guarded<Bool> = Guarded(false)

    /// It is `nil` for a user without a home.
    var folder: String? = Home.dataFolder
    var lockPatience: Duration = .seconds(10)

    static func warnOfNoMemory(_ cause: String) {
        guard !hasWarned.withLock({ exchange(&$0, with: true) }) else { return }
        Console.warn("\(cause); going on, but no key of this run is remembered (XDG_DATA_HOME names another folder)")
    }

    func read() async throws -> KnownPeers {
        guard let path = folder.map({ "\($0)/\(Self.name)" }), Paths.kind(of: path) != nil else { return KnownPeers() }
        return try await KnownPeers(reading: WholeFile(path).lines)
    }

    /// Gives how the peer stood before. A file that cannot be written is a warning, and holds up no transfer.
    @discardableResult
    func remember(_ peer: PeerID, as role: KnownPeers.Role, replacing: Bool = false) async -> KnownPeers.Standing? {
        func isSettled(_ standing: KnownPeers.Standing) -> Bool { standing == .known || standing != .new && !replacing }
        do {
            let standing = try await read().standing(of: peer, as: role)
            if isSettled(standing) { return standing }
            try await update { if !isSettled($0.standing(of: peer, as: role)) { $0.set(peer, as: role) } }
            return standing
        } catch {
            if !(error is CancellationError) { Self.warnOfNoMemory(Failure(error).message) }
            return nil
        }
    }

    func update(_ change: (inout KnownPeers) -> Void) async throws {
        guard let folder else { throw Failure(.failure, "there is no home folder") }
        let path = "\(folder)/\(Self.name)"
        do {
            guard let lock = try await FileLock(Self.name + ".lock", in: folder, within: lockPatience) else {
                throw Failure(.failure, "another process keeps '\(path)' locked")
            }
            defer { lock.release() }
            var peers = try await read()
            change(&peers)
            try await BlockingWork.run { [text = peers.text] in
                try Folder(opening: folder).writePrivately(Array(text.utf8), replacing: Self.name)
            }
        } catch let error as SystemError {
            throw Failure(.failure, "cannot write '\(path)': \(error.reason)")
        }
    }
}
