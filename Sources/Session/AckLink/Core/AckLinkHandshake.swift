import MDNS

/// Decides when to greet each of a server's addresses, and when and why to give up.
struct AckLinkHandshake {
    /// Why one address is hopeless.
    enum Fault: Equatable {
        case portClosed
        case turnedAway
        case unreachable(reason: String)
    }

    private struct Path {
        let endpoint: Endpoint
        var nextGreeting: Instant
        var lastGreeting: Instant?
        var fault: Fault?
    }

    private var paths: [Path]
    private let deadline: Instant
    private var hasHeardAck: Bool = false

    init(endpoints: [Endpoint], now: Instant) {
        paths = endpoints.enumerated().map { Path(endpoint: $1, nextGreeting: now + AckLinkTiming.addressStagger * $0) }
        deadline = now + AckLinkTiming.handshakeTimeout
    }

    var nextDeadline: Instant { paths.filter { $0.fault == nil }.map(\.nextGreeting).reduce(deadline, min) }

    func lastGreeting(on path: Int) -> Instant? { paths[path].lastGreeting }

    /// The paths whose greeting is due.
    mutating func takeDueGreetings(now: Instant) -> [Int] {
        let due: [Int] = paths.indices.filter { paths[$0].fault == nil && paths[$0].nextGreeting <= now }
        for path in due {
            paths[path].lastGreeting = now
            while paths[path].nextGreeting <= now { paths[path].nextGreeting += AckLinkTiming.greetingInterval }
        }
        return due
    }

    mutating func noteAck() {
        hasHeardAck = true
    }

    mutating func note(_ fault: Fault, on path: Int, now: Instant) {
        paths[path].fault = fault
        guard let next = paths.firstIndex(where: { $0.fault == nil && $0.lastGreeting == nil }) else { return }
        paths[next].nextGreeting = min(now, paths[next].nextGreeting)
    }

    func failure(now: Instant) -> AckLinkError? {
        let silent: [String] = paths.filter { $0.fault == nil }.map(\.endpoint.description)
        guard silent.isEmpty || now >= deadline else { return nil }
        // A refusal shows that the host is there, which says more than silence on its other addresses.
        if let path = paths.first(where: { $0.fault == .turnedAway }) {
            return AckLinkError(.refused, "the server at \(path.endpoint) refused the link; it may be full")
        }
        if !hasHeardAck, let path = paths.first(where: { $0.fault == .portClosed }) {
            return AckLinkError(.refused, "\(path.endpoint) refused the link: no server listens on that port")
        }
        if silent.isEmpty, let path = paths.first, case .unreachable(let reason) = path.fault {
            return AckLinkError(.unreachable, "\(path.endpoint) is unreachable: \(reason)")
        }
        let addresses: String = paths.map(\.endpoint.description).joined(separator: " or ")
        let hint: String =
            hasHeardAck
            ? "it acknowledged the greeting but sent no shake" : "check the port, the keyword prefix and any firewall"
        return AckLinkError(.noHandshake, "no handshake from \(addresses) in 12 s; \(hint)")
    }
}
