import Foundation
import Session

/// What Apple's initialisers have no parameters for. Tests replace it, to stay off the network and out of the user's
/// folders.
struct Surroundings: Sendable {
    static let shared: Locked<Surroundings> = Locked(Surroundings())
    static var current: Surroundings { shared.value }

    var discovery: (any PeerDiscovery)?
    var keyStore: KeyStore = KeyStore(folder: KeyStore.standardFolder)
    /// The tmp of Linux is shared between users.
    var resourceFolder: URL = FileManager.default.temporaryDirectory.appending(path: "vicinity-resources-\(getuid())")
    var namesOnlyLoopback: Bool = false
    var notifications: NotificationCenter = .default
    /// Without them, callbacks take the way that they do before iOS 18.
    var usesTaskExecutors: Bool = true
    /// Discovery drops a service that has not answered a reconfirmation after 10 s.
    var reconfirmationTime: Duration = .seconds(12)
    /// A peer that has just started can invite before it has finished probing for its name, which takes a second.
    var timeToBeFound: Duration = .seconds(2)
    /// How far behind a failed invitation one from the other side may be and still count as crossing it.
    var crossingTime: Duration = .milliseconds(500)
    /// A process that has stood still for this long has been asleep.
    var shortestSleep: Duration = .seconds(2)
    /// A slow disk, or a peer that holds back the end of a file, must not hold up the session's events for longer.
    var resourcePatience: Duration = .seconds(1)
    var log: @Sendable (String) -> Void = { NSLog("%@", $0) }

    /// Each session has a wish of its own about encryption, so the policy leaves that open.
    func makeLocalPeer(_ identity: PeerIdentity) -> LocalPeer {
        let policy = SecurityPolicy(encryption: .optional)
        guard let discovery else { return LocalPeer(identity: identity, security: policy) }
        return LocalPeer(identity: identity, security: policy, discovery: discovery)
    }
}
