import Foundation
import Session

/// The resources that one session sends. A few go to each peer at once, and the rest wait in order.
final class ResourceSender: Sendable {
    static let transfersAtOnce: Int = 8

    private let lines: WeakTable<PeerID, WaitingLine> = WeakTable()

    func send(
        _ url: URL, named name: String, to peer: PeerID, in session: PeerSession,
        finish: @escaping @Sendable (MCError?) -> Void
    ) throws -> Progress {
        guard url.isFileURL else {
            throw MCError(.unsupported, message: "\(url.absoluteString) is not a file URL; download it first")
        }
        let name = try ChannelName.encode(name)
        let attributes = try FileManager.default.attributesOfItem(atPath: url.resolvingSymlinksInPath().filePath)
        let progress = ResourceProgress(size: attributes[.size] as? UInt64 ?? 0)
        let held = HeldFile(url)
        let line = lines.value(for: peer) { WaitingLine(width: Self.transfersAtOnce) }
        let place = line.join()
        progress.run {
            defer { withExtendedLifetime(held) { line.leave(place) } }
            do {
                try await place.waitUntilAdmitted()
                try await session.sendFile(
                    at: held?.path ?? url.filePath, named: name, to: peer, progress: progress.note)
                progress.complete()
                finish(nil)
            } catch {
                finish(MCError(restating: error))
            }
        }
        return progress
    }
}
