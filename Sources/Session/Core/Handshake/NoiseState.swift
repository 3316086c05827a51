/// The symmetric state of the Noise framework (§5.2 of its specification), for AES-GCM and SHA-256.
struct NoiseState {
    private(set) var hash: [UInt8]
    private var chainingKey: [UInt8]
    private var cipher: AESGCM?
    private var counter: UInt64 = 0
    private let usesSharedKey: Bool

    init(preamble: Preamble) throws(SessionError) {
        usesSharedKey = preamble.usesSharedKey
        let name: [UInt8] = Array("Noise_XX\(usesSharedKey ? "psk3" : "")_25519_AESGCM_SHA256".utf8)
        hash = name + [UInt8](repeating: 0, count: SHA256Hasher.digestSize - name.count)
        chainingKey = hash
        try mixHash(preamble.bytes)
    }

    mutating func mixEphemeral(_ publicKey: [UInt8]) throws(SessionError) {
        try mixHash(publicKey)
        if usesSharedKey { try mixKey(publicKey) }
    }

    mutating func mixKey(_ material: [UInt8]) throws(SessionError) {
        let outputs: [[UInt8]] = try derive(2, from: material)
        (chainingKey, cipher, counter) = (outputs[0], try AESGCM(key: outputs[1]), 0)
    }

    mutating func mixSharedKey(_ key: SharedKey) throws(SessionError) {
        let outputs: [[UInt8]] = try derive(3, from: key.bytes)
        try mixHash(outputs[1])
        (chainingKey, cipher, counter) = (outputs[0], try AESGCM(key: outputs[2]), 0)
    }

    mutating func encrypt(_ plaintext: [UInt8]) throws(SessionError) -> [UInt8] {
        let ciphertext: [UInt8] = try cipher?.sealed(plaintext, counter: counter, associatedData: hash) ?? plaintext
        counter += 1
        try mixHash(ciphertext)
        return ciphertext
    }

    /// Throws `failure` if the bytes are not authentic.
    mutating func decrypt(
        _ ciphertext: [UInt8], failure: SessionError = .violation("the handshake failed authentication")
    ) throws(SessionError) -> [UInt8] {
        let plaintext: [UInt8]? =
            if let cipher { cipher.opened(ciphertext, counter: counter, associatedData: hash) } else { ciphertext }
        guard let plaintext else { throw failure }
        counter += 1
        try mixHash(ciphertext)
        return plaintext
    }

    func split() throws(SessionError) -> (fromInviter: AESGCM, fromReceiver: AESGCM) {
        let keys: [[UInt8]] = try derive(2, from: [])
        return (try AESGCM(key: keys[0]), try AESGCM(key: keys[1]))
    }

    private mutating func mixHash(_ bytes: [UInt8]) throws(SessionError) {
        hash = try SHA256Hasher.hash(hash + bytes)
    }

    private func derive(_ count: UInt8, from material: [UInt8]) throws(SessionError) -> [[UInt8]] {
        let key: [UInt8] = try Cryptography.hmac(key: chainingKey, material)
        var outputs: [[UInt8]] = []
        for number in 1...count { outputs.append(try Cryptography.hmac(key: key, (outputs.last ?? []) + [number])) }
        return outputs
    }
}
