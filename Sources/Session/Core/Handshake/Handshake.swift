enum Role: Equatable { case inviter, receiver }

/// The three Noise messages of pattern XX, with or without a shared key.
struct Handshake {
    /// The random values of one handshake.
    struct Secrets {
        var ephemeralKey: [UInt8] = Cryptography.randomBytes(KeyPair.keySize)
        var nonce: [UInt8] = Cryptography.randomBytes(ComparisonCode.nonceSize)
    }

    struct Outcome {
        var peer: PeerID
        var peerEncryption: SecurityPolicy.Encryption
        var code: CodeProgress
        var sending: AESGCM
        var receiving: AESGCM
    }

    private enum Step {
        case awaitingFirst
        case awaitingSecond(ephemeral: KeyPair)
        case awaitingThird(ephemeral: KeyPair, commitment: [UInt8])
    }

    static let keysDiffer: SessionError = SessionError(.sharedKeyMismatch, "the two sides have different shared keys")
    private static let sealedKeySize: Int = KeyPair.keySize + AESGCM.tagSize

    private let keys: KeyPair
    private let nonce: [UInt8]
    private let encryption: SecurityPolicy.Encryption
    private let displayName: String
    private let sharedKey: SharedKey?
    private let ephemeralKey: [UInt8]
    private var noise: NoiseState
    private var step: Step = .awaitingFirst

    init(identity: PeerIdentity, policy: SecurityPolicy, secrets: Secrets) throws(SessionError) {
        keys = identity.keys
        nonce = secrets.nonce
        encryption = policy.effectiveEncryption
        displayName = identity.peerID.displayName
        sharedKey = policy.sharedKey
        ephemeralKey = secrets.ephemeralKey
        noise = try NoiseState(preamble: Preamble(usesSharedKey: sharedKey != nil))
    }

    /// Makes this side the inviter, and gives message 1.
    mutating func begin() throws(SessionError) -> [UInt8] {
        let ephemeral: KeyPair = try KeyPair(privateKey: ephemeralKey)
        try noise.mixEphemeral(ephemeral.publicKey)
        step = .awaitingSecond(ephemeral: ephemeral)
        return ephemeral.publicKey + (try noise.encrypt(ComparisonCode.commitment(to: nonce)))
    }

    mutating func handle(_ message: [UInt8]) throws(SessionError) -> (reply: [UInt8]?, outcome: Outcome?) {
        switch step {
        case .awaitingFirst: (try answerFirst(message), nil)
        case .awaitingSecond(let ephemeral): try answerSecond(message, ephemeral: ephemeral)
        case .awaitingThird(let ephemeral, let commitment):
            (nil, try readThird(message, ephemeral: ephemeral, commitment: commitment))
        }
    }

    private mutating func answerFirst(_ message: [UInt8]) throws(SessionError) -> [UInt8] {
        let (theirEphemeral, payload) = try Self.split(message, at: KeyPair.keySize)
        try noise.mixEphemeral(theirEphemeral)
        let commitment: [UInt8] = try Self.split(noise.decrypt(payload), at: SHA256Hasher.digestSize).head

        let ephemeral: KeyPair = try KeyPair(privateKey: ephemeralKey)
        try noise.mixEphemeral(ephemeral.publicKey)
        try noise.mixKey(ephemeral.sharedSecret(with: theirEphemeral))
        let sealedKey: [UInt8] = try noise.encrypt(keys.publicKey)
        try noise.mixKey(keys.sharedSecret(with: theirEphemeral))
        step = .awaitingThird(ephemeral: ephemeral, commitment: commitment)
        return ephemeral.publicKey + sealedKey + (try noise.encrypt(hello(ComparisonCode.commitment(to: nonce))))
    }

    private mutating func answerSecond(_ message: [UInt8], ephemeral: KeyPair) throws(SessionError) -> (
        [UInt8], Outcome
    ) {
        let (theirEphemeral, rest) = try Self.split(message, at: KeyPair.keySize)
        let (theirSealedKey, payload) = try Self.split(rest, at: Self.sealedKeySize)
        try noise.mixEphemeral(theirEphemeral)
        try noise.mixKey(ephemeral.sharedSecret(with: theirEphemeral))
        let theirKey: [UInt8] = try noise.decrypt(theirSealedKey)
        try noise.mixKey(ephemeral.sharedSecret(with: theirKey))
        let theirs: Hello = try Hello.read(noise.decrypt(payload))
        let code: CodeProgress = .awaitingReveal(
            ComparisonCode(handshakeHash: noise.hash, ownNonce: nonce, theirCommitment: theirs.codeShare))

        let sealedKey: [UInt8] = try noise.encrypt(keys.publicKey)
        try noise.mixKey(keys.sharedSecret(with: theirEphemeral))
        if let sharedKey { try noise.mixSharedKey(sharedKey) }
        let reply: [UInt8] = sealedKey + (try noise.encrypt(hello(nonce)))
        return (reply, try outcome(.inviter, theirs: theirs, key: theirKey, code: code))
    }

    private mutating func readThird(_ message: [UInt8], ephemeral: KeyPair, commitment: [UInt8]) throws(SessionError)
        -> Outcome
    {
        let code: ComparisonCode = ComparisonCode(
            handshakeHash: noise.hash, ownNonce: nonce, theirCommitment: commitment)
        let (theirSealedKey, payload) = try Self.split(message, at: Self.sealedKeySize)
        let theirKey: [UInt8] = try noise.decrypt(theirSealedKey)
        try noise.mixKey(ephemeral.sharedSecret(with: theirKey))
        if let sharedKey { try noise.mixSharedKey(sharedKey) }
        let theirs: Hello = try Hello.read(
            sharedKey == nil ? noise.decrypt(payload) : noise.decrypt(payload, failure: Self.keysDiffer))
        let digits: String = try code.digits(theirNonce: theirs.codeShare, ownRole: .receiver)
        return try outcome(.receiver, theirs: theirs, key: theirKey, code: .withheld(digits: digits, ownNonce: nonce))
    }

    private func hello(_ codeShare: [UInt8]) -> [UInt8] {
        Hello(codeShare: codeShare, encryption: encryption, displayName: displayName).bytes
    }

    private func outcome(_ role: Role, theirs: Hello, key: [UInt8], code: CodeProgress) throws(SessionError) -> Outcome
    {
        let (fromInviter, fromReceiver) = try noise.split()
        return Outcome(
            peer: try theirs.peerID(publicKey: key), peerEncryption: theirs.encryption, code: code,
            sending: role == .inviter ? fromInviter : fromReceiver,
            receiving: role == .inviter ? fromReceiver : fromInviter)
    }

    private static func split(_ bytes: [UInt8], at index: Int) throws(SessionError) -> (head: [UInt8], rest: [UInt8]) {
        guard bytes.count >= index else { throw .violation("a handshake message is too short") }
        return (Array(bytes[..<index]), Array(bytes[index...]))
    }
}
