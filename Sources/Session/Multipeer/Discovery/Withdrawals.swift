import Foundation
import Session

/// Closes advertisers, and does so at `exit` too. Apple's daemon says goodbye for a process that has ended, and apps
/// rely on that, but our own multicast DNS ends with the process.
enum Withdrawals {
    private static let longestWaitSeconds: Double = 0.5
    private static let unclosed: Locked<[PeerAdvertiser]> = {
        atexit { Withdrawals.closeAll() }
        return Locked([])
    }()

    static func closeAtExit(_ advertiser: PeerAdvertiser) { unclosed.update { $0.append(advertiser) } }

    /// It has stopped when this returns, and the goodbye follows.
    static func close(_ advertiser: PeerAdvertiser, then finish: @escaping @Sendable () -> Void = {}) {
        advertiser.stopNow()
        Task.detached {
            await advertiser.close()
            unclosed.update { $0.removeAll { $0 === advertiser } }
            finish()
        }
    }

    private static func closeAll() {
        let (advertisers, closed) = (unclosed.value, DispatchSemaphore(value: 0))
        for advertiser in advertisers { close(advertiser) { closed.signal() } }
        let deadline: DispatchTime = .now() + longestWaitSeconds
        for _ in advertisers { _ = closed.wait(timeout: deadline) }
    }
}
