import Foundation

/// Where browsers and advertisers call their delegates, as Apple's do.
enum MainQueue {
    private static let patienceSeconds: Double = 3
    private static let isChecked: Locked<Bool> = Locked(false)

    static func run(_ work: @escaping @MainActor () -> Void) {
        DispatchQueue.main.async { MainActor.assumeIsolated { work() } }
    }

    /// A program that never runs the queue would otherwise find nobody, and not learn why.
    static func warnIfNeverServed() {
        guard !isChecked.update({ exchange(&$0, with: true) }) else { return }
        let isServed = Locked(false)
        run { isServed.update { $0 = true } }
        DispatchQueue(label: "VicinityMultipeer.check").asyncAfter(deadline: .now() + patienceSeconds) {
            guard !isServed.value else { return }
            warn(
                "browsers and advertisers call their delegates on the main queue, and this program is not running it. "
                    + "Call RunLoop.main.run() or dispatchMain(), and do blocking work on another thread")
        }
    }
}
