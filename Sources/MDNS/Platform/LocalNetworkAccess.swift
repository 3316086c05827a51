import VicinityLibc

/// What to tell a developer whose program the system keeps off the local network (Apple's TN3179).
package enum LocalNetworkAccess {
    /// For sockets that talk to one host.
    package static let unicastAdvice: String =
        "on Apple's systems, put NSLocalNetworkUsageDescription in the app's Info.plist, and allow the app under "
        + "Settings > Privacy & Security > Local Network"

    /// For our own multicast DNS.
    package static let multicastAdvice: String =
        unicastAdvice + "; iOS also needs the entitlement com.apple.developer.networking.multicast, unless the app "
        + "uses SystemDiscovery instead"

    /// How long to keep trying before a denial ends anything, so that the user has time to answer the alert.
    package static let patience: TimeSpan = .seconds(30)

    /// For the system's Bonjour.
    package static func advice(for serviceType: some CustomStringConvertible) -> String {
        "list \(serviceType) under NSBonjourServices; " + unicastAdvice
    }
}

extension SystemError {
    /// The system has taken the socket away, as Darwin does with those of a suspended app. Only a new one will work.
    package var isReclaimed: Bool { code == ENOTCONN || code == EBADF || code == EPIPE }

    /// What a send or a connect gives at once while Apple's permission alert is up, or after the user has said no.
    /// A firewall or a missing route can look the same.
    package var mayBeDenial: Bool { code == EHOSTUNREACH || code == EPERM || code == EACCES }

    /// `mayBeDenial` for a UDP socket, less what is known to have another cause: Linux reports a firewall with EPERM
    /// or EACCES, and a missing route from `connect`.
    package var isDenial: Bool {
        #if canImport(Darwin)
        mayBeDenial
        #else
        code == EHOSTUNREACH && call != "connect"
        #endif
    }
}
