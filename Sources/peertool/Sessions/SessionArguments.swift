import Session

extension Option {
    static let peerName: Option = Option("--name", value: "NAME", "The name that peers see; this machine's by default")
    static let identity: Option = Option(
        "--identity", value: "FILE", "Keep the same key between runs; FILE is made if missing", kind: .file)
    static let encryption: Option = Option(
        "--encryption", value: "MODE", "Whether to encrypt; required by default",
        kind: .choice(["required", "optional", "none"]))
    static let pin: Option = Option("--pin", value: "FINGERPRINT", "Talk only to a peer with this key", repeats: true)
    static let keyFile: Option = Option(
        "--key-file", value: "FILE", "Talk only to peers with the same secret: 32 bytes, or 64 hex digits", kind: .file)
    static let trust: Option = Option(
        "--trust", value: "FILE", "Talk only to the peers that FILE remembers; it is made if missing", kind: .file)
    static let saveTo: Option = Option(
        "--save-to", value: "DIR", "Accept files into DIR, which is made if missing", kind: .directory)
    static let pipe: Option = Option("--pipe", "Join standard input and output to a byte stream, like nc")
    static let unreliable: Option = Option("--unreliable", "Send messages over UDP, where they may be lost")
    static let patience: Option = Option(
        "--patience", value: "S", "Ride out S seconds of silence (default 30)")
    static let allowPublic: Option = Option("--allow-public", "Serve public addresses beyond this machine's networks")

    /// What every session command takes.
    static let session: [Option] =
        [.peerName, .identity, .trust, .encryption, .pin, .keyFile, .patience, .allowPublic, .discovery] + network
}

extension Arguments {
    /// Whether a flag lets only certain keys through.
    var namesKeys: Bool { has(.pin) || has(.trust) }
    var delivery: PeerSession.Delivery { has(.unreliable) ? .unreliable : .reliable }

    func sessionConfiguration() throws -> PeerSession.Configuration {
        var configuration = PeerSession.Configuration()
        let patience = try seconds(.patience) ?? configuration.heartbeatTimeout
        guard patience >= .milliseconds(100) else { throw Failure.usage("--patience must be 0.1 seconds or more") }
        configuration.heartbeatTimeout = patience
        configuration.heartbeatInterval = min(configuration.heartbeatInterval, patience / 4)
        configuration.confirmsStreamsWhenRead = has(.pipe)
        return configuration
    }

    func discovery(publishes: Bool) throws(Failure) -> any PeerDiscovery {
        try systemDiscovery(publishes: publishes) ?? MulticastDiscovery(configuration: engineConfiguration)
    }

    /// With `keptKey`, the key lasts even without `--identity`.
    func localPeer(
        discovery: any PeerDiscovery, keptKey: KeptKey? = nil, asksAboutStrangers: Bool = false,
        verifyPeer: (@Sendable (PeerCredentials) async -> Bool)? = nil
    ) async throws -> LocalPeer {
        var security: SecurityPolicy = SecurityPolicy(
            encryption: self[.encryption].flatMap(SecurityPolicy.Encryption.init) ?? .required,
            pinnedFingerprints: try pins(), sharedKey: try await sharedKey())
        security.verifyPeer = verifyPeer
        security.allowsPublicAddresses = has(.allowPublic)
        if self[.encryption] == "none", has(.pin) || has(.keyFile) || has(.trust) || verifyPeer != nil {
            throw Failure.usage("--encryption none cannot be combined with --pin, --key-file, --trust or --confirm")
        }
        guard has(.identity) || keptKey != nil || !has(.trust) else {
            throw Failure.usage("--trust needs --identity FILE, or peers would meet a new key at each start")
        }
        let identity = try await identity(keptKey)
        security.trustStore = try self[.trust].map { try TrustStore.loadOrCreate(at: $0) }
        security.showsStrangersInvitations = asksAboutStrangers
        return LocalPeer(identity: identity, security: security, discovery: discovery, log: logHandler)
    }

    private func identity(_ keptKey: KeptKey?) async throws -> PeerIdentity {
        let name: String = self[.peerName] ?? System.hostName
        guard let path = self[.identity] else {
            return try await keptKey?.identity(named: name) ?? PeerIdentity(displayName: name)
        }
        let stored: PeerIdentity = try PeerIdentity.loadOrCreate(at: path, displayName: name)
        return has(.peerName) ? try stored.renamed(name) : stored
    }

    func pins() throws -> Set<Fingerprint>? {
        let pins: [Fingerprint] = try all(.pin).map { text in
            guard let fingerprint = Fingerprint(text) else {
                throw Failure.usage("--pin needs a whole fingerprint of 64 hex digits, not '\(text)'")
            }
            return fingerprint
        }
        return pins.isEmpty ? nil : Set(pins)
    }

    private func sharedKey() async throws -> SharedKey? {
        guard let path = self[.keyFile] else { return nil }
        let file: InputFile = try .named(path)
        let content = try await file.read(atLeast: 1024)
        let digits: String = String(decoding: content, as: UTF8.self).filter { !$0.isWhitespace && $0 != "\u{feff}" }
        guard let key = content.count == 32 ? content : [UInt8](hex: digits), key.count == 32 else {
            throw Failure.usage("\(file.name) must hold 32 bytes or 64 hex digits; 'openssl rand -hex 32' makes a key")
        }
        return try SharedKey(bytes: key)
    }
}

extension SessionError: FailureConvertible {
    var failure: Failure {
        switch code {
        case .invalidArgument: .usage(message)
        case .unreachable, .timedOut: Failure(.notFound, message)
        case .declined, .full, .busy: Failure(.declined, message)
        case .peerLeft, .connectionLost, .tooSlow, .protocolViolation, .notConnected: Failure(.connectionLost, message)
        default: Failure(.failure, message)
        }
    }
}
