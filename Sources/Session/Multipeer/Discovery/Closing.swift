import Foundation
import Session

/// A `PeerAdvertiser` or a `PeerBrowser`.
protocol DiscoveryUser: AnyObject, Sendable {
    func stopNow()
    func close() async
}

extension PeerAdvertiser: DiscoveryUser {}
extension PeerBrowser: DiscoveryUser {}

/// Closes advertisers and browsers, and does so at `exit` too.
///
/// Apple's daemon says goodbye for a process that has ended, and apps rely on that. Our own multicast DNS ends with the
/// process, and is sure to have sent its goodbyes only once its last user has closed.
enum Closing {
    /// A goodbye can be held back for a second after an announcement.
    private static let longestWaitSeconds: Double = 1.5
    private static let unclosed: Locked<[any DiscoveryUser]> = {
        atexit { Closing.closeAll() }
        return Locked([])
    }()

    static func closeAtExit(_ user: any DiscoveryUser) { unclosed.update { $0.append(user) } }

    /// It has stopped when this returns, and the rest follows.
    static func close(_ user: any DiscoveryUser, then finish: @escaping @Sendable () -> Void = {}) {
        user.stopNow()
        Task.detached {
            await user.close()
            unclosed.update { $0.removeAll { $0 === user } }
            finish()
        }
    }

    private static func closeAll() {
        let (users, closed) = (unclosed.value, DispatchSemaphore(value: 0))
        for user in users { close(user) { closed.signal() } }
        let deadline: DispatchTime = .now() + longestWaitSeconds
        for _ in users { _ = closed.wait(timeout: deadline) }
    }
}
