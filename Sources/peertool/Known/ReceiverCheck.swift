import Session

/// Whether `send` has reached the receiver that was meant, by the known peers or by a person's word.
struct ReceiverCheck: Sendable {
    private let file: KnownPeersFile
    private let known: KnownPeers
    private let pattern: PeerPattern
    /// The command line says which key is right, and so outranks the known peers.
    private let isKeyGiven: Bool
    private let asksAboutStranger: Bool

    init(_ arguments: Arguments, pattern: PeerPattern, hasComparedCode: Bool, file: KnownPeersFile) async throws {
        self.file = file
        self.pattern = pattern
        known = try await file.read()
        isKeyGiven = arguments.namesKeys || pattern.wholeKey != nil
        asksAboutStranger = Question.reachesPerson && !isKeyGiven && !hasComparedCode && !arguments.has(.keyFile)
    }

    /// The only peer that PEER may stand for.
    var knownPeer: PeerID? { isKeyGiven ? nil : pattern.name.flatMap { known.peer(named: $0, as: .receiver) } }

    /// Throws unless something may be sent to the peer.
    func judge(_ credentials: PeerCredentials) async throws {
        if isKeyGiven { return }
        let peer = credentials.peer
        let standing = known.standing(of: asNamed(peer), as: .receiver)
        if standing == .known { return }
        for case .changed(let old) in [standing, known.standing(of: peer, as: .receiver)] {
            throw Failure(changedKeyOf: old, to: peer.fingerprint)
        }
        guard asksAboutStranger else { return }
        let rows: [StyledText] = ["First transfer to \(peer.styledName)"] + credentials.rows
        guard try await Question(rows: rows, prompt: "Does it show the same code?").ask() else {
            throw Failure(.failure, "the code was not confirmed, so nothing was sent")
        }
    }

    func remember(_ peer: PeerID) async { await file.remember(asNamed(peer), as: .receiver) }

    /// The name that found the peer is the one to guard, whatever it calls itself in the handshake.
    private func asNamed(_ peer: PeerID) -> PeerID {
        guard let name = pattern.name, name.lowercased() != peer.displayName.lowercased(),
            !pattern.matches(fingerprint: peer.fingerprint.description)
        else { return peer }
        return (try? PeerID(fingerprint: peer.fingerprint, displayName: name)) ?? peer
    }
}
