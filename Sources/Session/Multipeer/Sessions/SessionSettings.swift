import Session

extension PeerSession.Configuration {
    static let multipeerChannels: Int = 1024

    /// Apple's framework states few limits and its apps handle none, so these are wide.
    init(multipeerEncryption preference: MCEncryptionPreference) {
        self.init()
        maximumMessageSize = 256 << 20
        maximumQueuedBytes = 256 << 20
        maximumChannels = Self.multipeerChannels
        // A resource waits in line, and any stream or resource for a delegate that is busy.
        offerTimeout = .seconds(3600)
        encryption =
            switch preference {
            case .optional: .optional
            case .required: .required
            case .none: .none
            }
    }
}

extension MCError {
    static let securityIdentity: MCError = MCError(
        .unsupported,
        message:
            "this session will not connect, because it cannot present its securityIdentity: peers prove keys here, "
            + "not certificates. Pass nil, and check the fingerprint in didReceiveCertificate")
}
