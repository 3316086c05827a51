#if !canImport(CryptoKit)
/// The functions of OpenSSL 3 or 4 that we call, looked up on first use so that the package needs no headers to build.
final class LibCrypto: Sendable {
    typealias Handle = OpaquePointer?
    typealias Input = UnsafeRawPointer?
    typealias Output = UnsafeMutableRawPointer?

    static let names: [String] = ["libcrypto.so.4", "libcrypto.so.3"]

    static let x25519: CInt = 1034
    static let getTag: CInt = 0x10
    static let setTag: CInt = 0x11

    private static let loaded: Result<LibCrypto, SessionError> = Result { () throws(SessionError) in
        try LibCrypto(libraryNames: names)
    }

    static var shared: LibCrypto {
        get throws(SessionError) { try loaded.get() }
    }

    let version: @convention(c) (CInt) -> UnsafePointer<CChar>?
    let clearErrors: @convention(c) () -> Void

    let sha256: @convention(c) () -> Handle
    let newDigest: @convention(c) () -> Handle
    let freeDigest: @convention(c) (Handle) -> Void
    let startDigest: @convention(c) (Handle, Handle, Handle) -> CInt
    let updateDigest: @convention(c) (Handle, Input, Int) -> CInt
    let copyDigest: @convention(c) (Handle, Handle) -> CInt
    let finishDigest: @convention(c) (Handle, Output, Output) -> CInt
    let hmac: @convention(c) (Handle, Input, CInt, Input, Int, Output, Output) -> Output

    let aes256GCM: @convention(c) () -> Handle
    let newCipher: @convention(c) () -> Handle
    let freeCipher: @convention(c) (Handle) -> Void
    let startCipher: @convention(c) (Handle, Handle, Handle, Input, Input, CInt) -> CInt
    let updateCipher: @convention(c) (Handle, Output, UnsafeMutablePointer<CInt>, Input, CInt) -> CInt
    let finishCipher: @convention(c) (Handle, Output, UnsafeMutablePointer<CInt>) -> CInt
    let controlCipher: @convention(c) (Handle, CInt, CInt, Output) -> CInt

    let newPrivateKey: @convention(c) (CInt, Handle, Input, Int) -> Handle
    let newPublicKey: @convention(c) (CInt, Handle, Input, Int) -> Handle
    let freeKey: @convention(c) (Handle) -> Void
    let rawPublicKey: @convention(c) (Handle, Output, UnsafeMutablePointer<Int>) -> CInt
    let newAgreement: @convention(c) (Handle, Handle) -> Handle
    let freeAgreement: @convention(c) (Handle) -> Void
    let startAgreement: @convention(c) (Handle) -> CInt
    let setAgreementPeer: @convention(c) (Handle, Handle) -> CInt
    let finishAgreement: @convention(c) (Handle, Output, UnsafeMutablePointer<Int>) -> CInt

    /// Uses the first of the libraries that opens.
    init(libraryNames: [String]) throws(SessionError) {
        let library = try SharedLibrary(libraryNames, failure: Self.unavailable)
        // OpenSSL's exit handler would free its state under threads that are still running.
        let initialise: @convention(c) (UInt64, Input) -> CInt = try library.function("OPENSSL_init_crypto")
        let noExitHandler: UInt64 = 0x0008_0000
        guard initialise(noExitHandler, nil) == 1 else { throw .encryptionFailed }

        version = try library.function("OpenSSL_version")
        clearErrors = try library.function("ERR_clear_error")
        sha256 = try library.function("EVP_sha256")
        newDigest = try library.function("EVP_MD_CTX_new")
        freeDigest = try library.function("EVP_MD_CTX_free")
        startDigest = try library.function("EVP_DigestInit_ex")
        updateDigest = try library.function("EVP_DigestUpdate")
        copyDigest = try library.function("EVP_MD_CTX_copy_ex")
        finishDigest = try library.function("EVP_DigestFinal_ex")
        hmac = try library.function("HMAC")
        aes256GCM = try library.function("EVP_aes_256_gcm")
        newCipher = try library.function("EVP_CIPHER_CTX_new")
        freeCipher = try library.function("EVP_CIPHER_CTX_free")
        startCipher = try library.function("EVP_CipherInit_ex")
        updateCipher = try library.function("EVP_CipherUpdate")
        finishCipher = try library.function("EVP_CipherFinal_ex")
        controlCipher = try library.function("EVP_CIPHER_CTX_ctrl")
        newPrivateKey = try library.function("EVP_PKEY_new_raw_private_key")
        newPublicKey = try library.function("EVP_PKEY_new_raw_public_key")
        freeKey = try library.function("EVP_PKEY_free")
        rawPublicKey = try library.function("EVP_PKEY_get_raw_public_key")
        newAgreement = try library.function("EVP_PKEY_CTX_new")
        freeAgreement = try library.function("EVP_PKEY_CTX_free")
        startAgreement = try library.function("EVP_PKEY_derive_init")
        setAgreementPeer = try library.function("EVP_PKEY_derive_set_peer")
        finishAgreement = try library.function("EVP_PKEY_derive")
    }

    private static func unavailable(_ reason: String) -> SessionError {
        SessionError(
            .cryptographyUnavailable,
            "sessions need OpenSSL 3 or 4 (\(reason)); install libssl3 on Debian or Ubuntu, or openssl-libs on Fedora")
    }
}
#endif
