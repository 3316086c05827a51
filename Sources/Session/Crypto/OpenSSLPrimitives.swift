#if !canImport(CryptoKit)
extension Cryptography {
    /// Loads the library and names it.
    package static func version() throws(SessionError) -> String {
        try LibCrypto.shared.version(0).map { String(cString: $0) } ?? "OpenSSL"
    }

    static func hmac(key: [UInt8], _ message: [UInt8]) throws(SessionError) -> [UInt8] {
        let library: LibCrypto = try .shared
        var code: [UInt8] = Array(repeating: 0, count: SHA256Hasher.digestSize)
        guard library.hmac(library.sha256(), key, CInt(key.count), message, message.count, &code, nil) != nil else {
            throw .encryptionFailed
        }
        return code
    }
}

extension KeyPair {
    init(privateKey: [UInt8]) throws(SessionError) {
        let library: LibCrypto = try .shared
        let key: LibCrypto.Handle = library.newPrivateKey(LibCrypto.x25519, nil, privateKey, privateKey.count)
        defer { library.freeKey(key) }
        var publicKey: [UInt8] = Array(repeating: 0, count: Self.keySize)
        var size: Int = Self.keySize
        guard key != nil, library.rawPublicKey(key, &publicKey, &size) == 1 else { throw .encryptionFailed }
        self.init(privateKey: privateKey, publicKey: publicKey)
    }

    func sharedSecret(with peerKey: [UInt8]) throws(SessionError) -> [UInt8] {
        let library: LibCrypto = try .shared
        let ours: LibCrypto.Handle = library.newPrivateKey(LibCrypto.x25519, nil, privateKey, privateKey.count)
        let theirs: LibCrypto.Handle = library.newPublicKey(LibCrypto.x25519, nil, peerKey, peerKey.count)
        let agreement: LibCrypto.Handle = ours == nil ? nil : library.newAgreement(ours, nil)
        defer {
            library.freeAgreement(agreement)
            library.freeKey(theirs)
            library.freeKey(ours)
        }
        var secret: [UInt8] = Array(repeating: 0, count: Self.keySize)
        var size: Int = Self.keySize
        guard agreement != nil, theirs != nil, library.startAgreement(agreement) == 1,
            library.setAgreementPeer(agreement, theirs) == 1, library.finishAgreement(agreement, &secret, &size) == 1
        else {
            library.clearErrors()
            throw .unusablePublicKey
        }
        return secret
    }
}

/// A running SHA-256.
final class SHA256Hasher: Sendable {
    private let library: LibCrypto
    private let context: Guarded<LibCrypto.Handle> = Guarded(nil)

    init() throws(SessionError) {
        library = try .shared
        let hasStarted: Bool = context.withLock { context in
            context = library.newDigest()
            return context != nil && library.startDigest(context, library.sha256(), nil) == 1
        }
        guard hasStarted else { throw .encryptionFailed }
    }

    deinit { context.withLock { library.freeDigest($0) } }

    func update(_ bytes: UnsafeRawBufferPointer) {
        guard context.withLock({ library.updateDigest($0, bytes.baseAddress, bytes.count) }) == 1 else { outOfMemory() }
    }

    /// The hash of everything so far. More can follow.
    func digest() -> [UInt8] {
        var digest: [UInt8] = Array(repeating: 0, count: Self.digestSize)
        let copy: LibCrypto.Handle = library.newDigest()
        defer { library.freeDigest(copy) }
        guard copy != nil, context.withLock({ library.copyDigest(copy, $0) }) == 1,
            library.finishDigest(copy, &digest, nil) == 1
        else {
            outOfMemory()
        }
        return digest
    }

    /// A started digest fails only when memory runs out, which Swift treats as fatal everywhere else too.
    private func outOfMemory() -> Never { fatalError("libcrypto ran out of memory") }
}

/// AES-256-GCM under one key, in place. A box is the text followed by its tag. One thread uses it at a time.
final class AESGCM {
    private let library: LibCrypto
    private let context: LibCrypto.Handle

    /// `key` must hold 32 bytes.
    init(key: [UInt8]) throws(SessionError) {
        library = try .shared
        context = library.newCipher()
        guard context != nil, key.count == 32, library.startCipher(context, library.aes256GCM(), nil, key, nil, 1) == 1
        else { throw .encryptionFailed }
    }

    deinit { library.freeCipher(context) }

    func seal(_ box: UnsafeMutableRawBufferPointer, counter: UInt64, associatedData: [UInt8] = []) -> Bool {
        var written: CInt = 0
        guard let tag = transform(box, counter: counter, associatedData: associatedData, encrypts: true) else {
            return false
        }
        return library.finishCipher(context, tag, &written) == 1
            && library.controlCipher(context, LibCrypto.getTag, CInt(Self.tagSize), tag) == 1
    }

    func open(_ box: UnsafeMutableRawBufferPointer, counter: UInt64, associatedData: [UInt8] = []) -> Bool {
        var written: CInt = 0
        guard let tag = transform(box, counter: counter, associatedData: associatedData, encrypts: false) else {
            return false
        }
        return library.controlCipher(context, LibCrypto.setTag, CInt(Self.tagSize), tag) == 1
            && library.finishCipher(context, tag, &written) == 1
    }

    /// Encrypts or decrypts the text, and gives the place of the tag.
    private func transform(
        _ box: UnsafeMutableRawBufferPointer, counter: UInt64, associatedData: [UInt8], encrypts: Bool
    ) -> UnsafeMutableRawPointer? {
        guard box.count >= Self.tagSize, let text = box.baseAddress, let size = CInt(exactly: box.count - Self.tagSize)
        else { return nil }
        var written: CInt = 0
        let started: CInt = Self.withNonce(counter) {
            library.startCipher(context, nil, nil, nil, $0.baseAddress, encrypts ? 1 : 0)
        }
        guard started == 1,
            associatedData.isEmpty
                || library.updateCipher(context, nil, &written, associatedData, CInt(associatedData.count)) == 1,
            library.updateCipher(context, text, &written, text, size) == 1
        else { return nil }
        return text + Int(size)
    }
}
#endif
