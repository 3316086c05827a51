import Foundation

@testable import Session

typealias Reports = (sent: TransferReport, saved: TransferReport)

extension FilePair {
    func send(
        all paths: [String], progress: (@Sendable (TransferProgress) -> Void)? = nil
    ) -> Task<TransferReport, any Error> {
        Task { try await sender.sendFiles(at: paths, to: receiver.localPeer.id, progress: progress) }
    }

    func nextOfferOfSeveral() async throws -> IncomingOffer {
        for await case .offer(let offer) in receiver.events { return offer }
        throw CancellationError()
    }

    @discardableResult
    func transfer(all paths: [String], to folder: String) async throws -> Reports {
        let sending = send(all: paths)
        let saved = try await nextOfferOfSeveral().save(in: folder)
        return (try await sending.value, saved)
    }
}

extension ScratchFolder {
    /// Each path below a folder with its kind, mode, time and content, as Foundation sees them.
    func snapshot(_ folder: String) throws -> [String: String] {
        let paths = try [""] + FileManager.default.subpathsOfDirectory(atPath: self[folder])
        return try paths.reduce(into: [:]) { result, path in
            let attributes = try FileManager.default.attributesOfItem(atPath: self[folder] + "/" + path)
            let isFile = attributes[.type] as? FileAttributeType == .typeRegular
            let content = isFile ? try Data(contentsOf: URL(fileURLWithPath: self[folder] + "/" + path)) : nil
            let time = (attributes[.modificationDate] as? Date)?.timeIntervalSince1970
            result[path] = "\(attributes[.posixPermissions] ?? 0) \(time ?? 0) \(content?.base64EncodedString() ?? "/")"
        }
    }

    func mode(of name: String) throws -> Int {
        try FileManager.default.attributesOfItem(atPath: self[name])[.posixPermissions] as? Int ?? -1
    }

    func setModified(_ seconds: Double, of name: String) throws {
        let date = Date(timeIntervalSince1970: seconds)
        try FileManager.default.setAttributes([.modificationDate: date], ofItemAtPath: self[name])
    }
}

extension OfferEntry {
    static let plain = EntryAttributes(modified: FileTime(seconds: 0, nanoseconds: 0), mode: 0o755)

    static func folder(_ depth: Int, _ name: String = "d") -> OfferEntry {
        OfferEntry(depth: depth, name: name, kind: .folder, attributes: plain)
    }

    static func file(_ depth: Int, _ name: String = "f", size: UInt64 = 0) -> OfferEntry {
        let head = [UInt8](repeating: 0, count: depth == 0 ? 32 : 0)
        var entry = OfferEntry(depth: depth, name: name, kind: .file(headDigest: head), attributes: plain)
        entry.attributes.size = size
        return entry
    }
}
