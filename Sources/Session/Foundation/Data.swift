#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

extension Data: PeerPayload {
    /// A copy of the bytes.
    public var payloadBytes: [UInt8] { Array(self) }
}

extension PeerMessage {
    /// A copy of the content.
    public var data: Data { Data(bytes) }
}

extension SharedKey {
    /// Creates a key from exactly 32 bytes.
    public init(data: Data) throws(SessionError) { try self.init(bytes: Array(data)) }
}

extension PeerIdentity {
    /// What ``exported`` gives, as a keychain takes it.
    public var exportedData: Data { Data(exported) }

    /// Restores an identity from ``exportedData``.
    public init(exportedData: Data) throws(SessionError) { try self.init(exported: Array(exportedData)) }
}

extension TrustStore {
    /// The whole store, for a keychain. It holds no secret, but whoever can change it decides who gets in.
    public func exportedData() throws(SessionError) -> Data { Data(try exported()) }

    /// Restores a store without a file from ``exportedData()``.
    public convenience init(exportedData: Data) throws(SessionError) { try self.init(exported: Array(exportedData)) }
}
