/// Lists the system's interfaces whenever they may have changed. It needs the loop's lock.
package final class InterfaceWatcher {
    /// `interrupted` names the interfaces that have been down since the last call.
    package typealias Handler = (_ interfaces: [NetworkInterface], _ interrupted: Set<UInt32>) -> Void

    /// Darwin reports neither a carrier nor the end of duplicate-address detection, both of which follow what it does
    /// report. So each notification is followed by a listing after each of these.
    private static let settlingDelays: [TimeSpan] = [.seconds(1), .seconds(3)]
    /// Notifications come in bursts, and a listing holds the lock for many system calls.
    private static let shortestPause: TimeSpan = .milliseconds(50)
    private static let retryDelay: TimeSpan = .seconds(1)

    private let loop: EventLoop
    private let warnings: Warnings
    private let followsPrefixes: Bool
    private var handler: Handler?
    private var monitor: (source: InterfaceMonitor, watch: DescriptorWatch)?
    private var reopenTimer: ReopenTimer?
    private var listTimer: LoopTimer?
    private var laterListings: [Instant] = []
    private var lastListing: Instant?
    private var interrupted: Set<LinkID> = []
    /// Whether notifications have been lost since the last listing, so that any interface may have been down.
    private var hasMissedNews: Bool = false

    package init(on loop: EventLoop, warnings: Warnings, followsPrefixes: Bool = false) {
        self.loop = loop
        self.followsPrefixes = followsPrefixes
        self.warnings = warnings
    }

    /// Calls the handler at once, unless the interfaces cannot be listed.
    package func start(_ handler: @escaping Handler) {
        self.handler = handler
        listTimer = LoopTimer(on: loop) { self.list() }
        reopenTimer = ReopenTimer(on: loop) {
            if !self.openMonitor() { self.reopenTimer?.request() }
            self.listNowAndLater()
        }
        _ = openMonitor()
        listNowAndLater()
    }

    package func stop() {
        closeMonitor()
        reopenTimer.take()?.cancel()
        listTimer.take()?.deadline = nil
        handler = nil
        lastListing = nil
    }

    /// Lists the interfaces, and has these count as interrupted.
    func list(interrupting links: [LinkID] = []) {
        interrupted.formUnion(links)
        let now: Instant = SystemClock.now
        lastListing = now
        laterListings.removeAll { $0 <= now }
        let interfaces: [NetworkInterface]
        do { interfaces = try NetworkInterface.all(withPrefixes: followsPrefixes) } catch {
            // The notification is used up, so nothing else would bring us back here.
            listTimer?.deadline = now + Self.retryDelay
            return warnings.raise("list", "cannot list the interfaces: \(error)")
        }
        warnings.clear("list")
        listTimer?.deadline = laterListings.first
        if hasMissedNews { interrupted.formUnion(interfaces.map(\.index)) }
        hasMissedNews = false
        handler?(interfaces, interrupted)
        interrupted = []
    }

    private func listNowAndLater() {
        let now: Instant = SystemClock.now
        laterListings = Self.settlingDelays.map { now + $0 }
        guard let lastListing, now < lastListing + Self.shortestPause else { return list() }
        listTimer?.deadline = lastListing + Self.shortestPause
    }

    private func openMonitor() -> Bool {
        do {
            let source = try InterfaceMonitor(followsPrefixes: followsPrefixes)
            monitor = (source, DescriptorWatch(source.descriptor, for: .readable, on: loop) { _ in self.read(source) })
            warnings.clear("monitor")
            return true
        } catch {
            warnings.raise("monitor", "cannot follow changes of interfaces: \(error)")
            return false
        }
    }

    private func closeMonitor() {
        guard let (source, watch) = monitor.take() else { return }
        watch.cancel()
        source.close()
    }

    private func read(_ source: InterfaceMonitor) {
        do {
            guard try source.drain(noting: &interrupted) else { return }
        } catch {
            if error.isReclaimed {
                closeMonitor()
                reopenTimer?.request()
                return
            }
            // ENOBUFS: the socket has overflowed (netlink(7)).
            hasMissedNews = true
        }
        listNowAndLater()
    }
}
