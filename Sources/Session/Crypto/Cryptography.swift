/// The system's cryptography. Each platform supplies `version`, `hmac`, `KeyPair`'s operations, `SHA256Hasher` and
/// `AESGCM`; no primitive is written here.
package enum Cryptography {
    /// Bytes from the system's secure generator.
    static func randomBytes(_ count: Int) -> [UInt8] {
        var generator: SystemRandomNumberGenerator = SystemRandomNumberGenerator()
        let words: [UInt64] = (0..<(count + 7) / 8).map { _ in generator.next() }
        return words.withUnsafeBytes { Array($0.prefix(count)) }
    }
}

/// An X25519 key pair.
struct KeyPair: Sendable {
    static let keySize: Int = 32

    let privateKey: [UInt8]
    let publicKey: [UInt8]
}

extension SHA256Hasher {
    static let digestSize: Int = 32

    static func hash(_ bytes: [UInt8]) throws(SessionError) -> [UInt8] {
        let hasher: SHA256Hasher = try SHA256Hasher()
        hasher.update(bytes)
        return hasher.digest()
    }

    func update(_ bytes: [UInt8]) { bytes.withUnsafeBytes { update($0) } }
}

extension AESGCM {
    static let tagSize: Int = 16

    /// Noise's nonce for AES-GCM: four zero bytes, then the counter in big-endian order.
    static func withNonce<Value>(_ counter: UInt64, _ body: (UnsafeRawBufferPointer) -> Value) -> Value {
        let words: (UInt32, UInt32, UInt32) = (
            0, UInt32(counter >> 32).bigEndian, UInt32(counter & 0xffff_ffff).bigEndian
        )
        return withUnsafeBytes(of: words, body)
    }

    func sealed(_ plaintext: [UInt8], counter: UInt64, associatedData: [UInt8] = []) throws(SessionError) -> [UInt8] {
        var box: [UInt8] = plaintext + [UInt8](repeating: 0, count: Self.tagSize)
        guard box.withUnsafeMutableBytes({ seal($0, counter: counter, associatedData: associatedData) }) else {
            throw .encryptionFailed
        }
        return box
    }

    /// Gives `nil` if the box is not authentic.
    func opened(_ box: [UInt8], counter: UInt64, associatedData: [UInt8] = []) -> [UInt8]? {
        var box: [UInt8] = box
        guard box.withUnsafeMutableBytes({ open($0, counter: counter, associatedData: associatedData) }) else {
            return nil
        }
        box.removeLast(Self.tagSize)
        return box
    }
}

extension SessionError {
    static let encryptionFailed: SessionError = SessionError(
        .cryptographyUnavailable,
        "the system's cryptography refused an operation (X25519, SHA-256 and AES-GCM are needed)")
    static let unusablePublicKey: SessionError = .violation("the peer sent an unusable public key")
}
