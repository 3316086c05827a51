#if canImport(CryptoKit)
import CryptoKit
import Foundation

extension Cryptography {
    /// Names the library.
    package static func version() throws(SessionError) -> String { "CryptoKit" }

    static func hmac(key: [UInt8], _ message: [UInt8]) throws(SessionError) -> [UInt8] {
        Array(HMAC<SHA256>.authenticationCode(for: message, using: SymmetricKey(data: key)))
    }
}

extension KeyPair {
    init(privateKey: [UInt8]) throws(SessionError) {
        guard let key = try? Curve25519.KeyAgreement.PrivateKey(rawRepresentation: privateKey) else {
            throw .encryptionFailed
        }
        self.init(privateKey: privateKey, publicKey: Array(key.publicKey.rawRepresentation))
    }

    func sharedSecret(with peerKey: [UInt8]) throws(SessionError) -> [UInt8] {
        guard let ours = try? Curve25519.KeyAgreement.PrivateKey(rawRepresentation: privateKey),
            let theirs = try? Curve25519.KeyAgreement.PublicKey(rawRepresentation: peerKey),
            let secret = try? ours.sharedSecretFromKeyAgreement(with: theirs).withUnsafeBytes({ [UInt8]($0) }),
            secret.reduce(0, |) != 0
        else { throw .unusablePublicKey }
        return secret
    }
}

/// A running SHA-256.
final class SHA256Hasher: Sendable {
    private let state: Guarded<SHA256> = Guarded(SHA256())

    init() throws(SessionError) {}

    func update(_ bytes: UnsafeRawBufferPointer) { state.withLock { $0.update(bufferPointer: bytes) } }

    /// The hash of everything so far. More can follow.
    func digest() -> [UInt8] { state.withLock { Array($0.finalize()) } }
}

/// AES-256-GCM under one key, in place. A box is the text followed by its tag.
final class AESGCM {
    private let key: SymmetricKey

    init(key: [UInt8]) throws(SessionError) { self.key = SymmetricKey(data: key) }

    func seal(_ box: UnsafeMutableRawBufferPointer, counter: UInt64, associatedData: [UInt8] = []) -> Bool {
        guard box.count >= Self.tagSize, let nonce = Self.nonce(counter),
            let sealed = try? AES.GCM.seal(
                Data(box.dropLast(Self.tagSize)), using: key, nonce: nonce, authenticating: associatedData)
        else { return false }
        box.copyBytes(from: sealed.ciphertext + sealed.tag)
        return true
    }

    func open(_ box: UnsafeMutableRawBufferPointer, counter: UInt64, associatedData: [UInt8] = []) -> Bool {
        guard box.count >= Self.tagSize, let nonce = Self.nonce(counter),
            let sealed = try? AES.GCM.SealedBox(
                nonce: nonce, ciphertext: Data(box.dropLast(Self.tagSize)), tag: Data(box.suffix(Self.tagSize))),
            let text = try? AES.GCM.open(sealed, using: key, authenticating: associatedData)
        else { return false }
        box.copyBytes(from: text)
        return true
    }

    private static func nonce(_ counter: UInt64) -> AES.GCM.Nonce? {
        withNonce(counter) { try? AES.GCM.Nonce(data: Data($0)) }
    }
}
#endif
