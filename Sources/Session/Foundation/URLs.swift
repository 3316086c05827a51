#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

extension PeerSession {
    /// Offers the file at a file URL to a peer, as the method that takes a path does.
    public func sendFile(
        at url: URL, named name: String? = nil, to peer: PeerID, progress: (@Sendable (TransferProgress) -> Void)? = nil
    ) async throws {
        try await sendFile(at: url.localPath(), named: name, to: peer, progress: progress)
    }

    /// Offers the files and folders at file URLs to a peer, as the method that takes paths does.
    @discardableResult
    public func sendFiles(
        at urls: [URL], to peer: PeerID, progress: (@Sendable (TransferProgress) -> Void)? = nil
    ) async throws -> TransferReport {
        try await sendFiles(at: urls.map { try $0.localPath() }, to: peer, progress: progress)
    }
}

extension IncomingOffer {
    /// Receives everything into the folder at a file URL, as the method that takes a path does.
    @discardableResult
    public func save(
        in folder: URL, history: FolderHistory? = nil, progress: (@Sendable (TransferProgress) -> Void)? = nil
    ) async throws -> TransferReport {
        try await save(in: folder.localPath(), history: history, progress: progress)
    }
}

extension IncomingFile {
    /// Receives the file into the folder at a file URL, as the method that takes a path does.
    @discardableResult
    public func save(in folder: URL, progress: (@Sendable (TransferProgress) -> Void)? = nil) async throws -> URL {
        URL(filePath: try await save(in: folder.localPath(), progress: progress), directoryHint: .notDirectory)
    }
}

extension PeerIdentity {
    /// Reads the identity at a file URL.
    public static func load(from url: URL) throws(SessionError) -> PeerIdentity { try load(from: url.localPath()) }

    /// Reads the identity at a file URL, or makes and stores one if there is no such file.
    public static func loadOrCreate(at url: URL, displayName: String) throws(SessionError) -> PeerIdentity {
        try loadOrCreate(at: url.localPath(), displayName: displayName)
    }

    /// Stores the identity at a file URL.
    public func save(to url: URL) throws(SessionError) { try save(to: url.localPath()) }
}

extension TrustStore {
    /// Opens the store at a file URL.
    public static func load(from url: URL) throws(SessionError) -> TrustStore { try load(from: url.localPath()) }

    /// Opens the store at a file URL, or makes an empty one if there is no such file.
    public static func loadOrCreate(at url: URL) throws(SessionError) -> TrustStore {
        try loadOrCreate(at: url.localPath())
    }
}

extension URL {
    fileprivate func localPath() throws(SessionError) -> String {
        guard isFileURL else {
            throw SessionError(.invalidArgument, "\(absoluteString) is not a file URL; make one with URL(filePath:)")
        }
        return path(percentEncoded: false)
    }
}
