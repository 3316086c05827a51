enum Role: Equatable { case inviter, receiver }

/// The three Noise messages of pattern XX, with or without a shared key.
struct Handshake {
    /// The random values of one handshake.
    struct Secrets {
        var ephemeralKey: [UInt8] = Cryptography.randomBytes(KeyPair.keySize)
        var nonce: [UInt8] = Cryptography.randomBytes(Hello.nonceSize)
    }

    struct Outcome {
        var peer: PeerID
        var peerEncryption: SecurityPolicy.Encryption
        var comparisonCode: String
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
    private let hello: Hello
    private let sharedKey: SharedKey?
    private let ephemeralKey: [UInt8]
    private var noise: NoiseState
    private var step: Step = .awaitingFirst

    init(identity: PeerIdentity, policy: SecurityPolicy, secrets: Secrets) throws(SessionError) {
        keys = identity.keys
        hello = Hello(
            nonce: secrets.nonce, encryption: policy.effectiveEncryption, displayName: identity.peerID.displayName)
        sharedKey = policy.sharedKey
        ephemeralKey = secrets.ephemeralKey
        noise = try NoiseState(preamble: Preamble(usesSharedKey: sharedKey != nil))
    }

    /// Makes this side the inviter, and gives message 1.
    mutating func begin() throws(SessionError) -> [UInt8] {
        let ephemeral: KeyPair = try KeyPair(privateKey: ephemeralKey)
        try noise.mixEphemeral(ephemeral.publicKey)
        step = .awaitingSecond(ephemeral: ephemeral)
        return ephemeral.publicKey + (try noise.encrypt(ComparisonCode.commitment(to: hello.nonce)))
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
        return ephemeral.publicKey + sealedKey + (try noise.encrypt(hello.bytes))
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
        let code: String = try ComparisonCode.derive(
            handshakeHash: noise.hash, inviterNonce: hello.nonce, receiverNonce: theirs.nonce)

        let sealedKey: [UInt8] = try noise.encrypt(keys.publicKey)
        try noise.mixKey(keys.sharedSecret(with: theirEphemeral))
        if let sharedKey { try noise.mixSharedKey(sharedKey) }
        let reply: [UInt8] = sealedKey + (try noise.encrypt(hello.bytes))
        return (reply, try outcome(.inviter, theirs: theirs, key: theirKey, code: code))
    }

    private mutating func readThird(_ message: [UInt8], ephemeral: KeyPair, commitment: [UInt8]) throws(SessionError)
        -> Outcome
    {
        // The code must not depend on message 3, whose sender already knows both nonces.
        let hashAfterSecond: [UInt8] = noise.hash
        let (theirSealedKey, payload) = try Self.split(message, at: Self.sealedKeySize)
        let theirKey: [UInt8] = try noise.decrypt(theirSealedKey)
        try noise.mixKey(ephemeral.sharedSecret(with: theirKey))
        if let sharedKey { try noise.mixSharedKey(sharedKey) }
        let theirs: Hello = try Hello.read(
            sharedKey == nil ? noise.decrypt(payload) : noise.decrypt(payload, failure: Self.keysDiffer))
        guard try ComparisonCode.commitment(to: theirs.nonce) == commitment else {
            throw .violation("the peer's nonce is not the one that it committed to")
        }
        let code: String = try ComparisonCode.derive(
            handshakeHash: hashAfterSecond, inviterNonce: theirs.nonce, receiverNonce: hello.nonce)
        return try outcome(.receiver, theirs: theirs, key: theirKey, code: code)
    }

    private func outcome(_ role: Role, theirs: Hello, key: [UInt8], code: String) throws(SessionError) -> Outcome {
        let (fromInviter, fromReceiver) = try noise.split()
        return Outcome(
            peer: try theirs.peerID(publicKey: key), peerEncryption: theirs.encryption, comparisonCode: code,
            sending: role == .inviter ? fromInviter : fromReceiver,
            receiving: role == .inviter ? fromReceiver : fromInviter)
    }

    private static func split(_ bytes: [UInt8], at index: Int) throws(SessionError) -> (head: [UInt8], rest: [UInt8]) {
        guard bytes.count >= index else { throw .violation("a handshake message is too short") }
        return (Array(bytes[..<index]), Array(bytes[index...]))
    }
}
