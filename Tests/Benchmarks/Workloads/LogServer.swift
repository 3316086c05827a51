import Session

private struct Write: PeerCall {
    static let name: String = "write"
    var count: Int
}

private let log: PeerTopic<String> = PeerTopic("log", delivery: .reliable)

/// Accepts everyone until the process is stopped. Each call publishes so many numbered lines of 10,000 digits.
func serveLog(port: UInt16) async throws -> KeyValuePairs<String, Double> {
    let session = PeerSession(try LocalPeer(displayName: "log"))
    session.handle(Write.self) { write, _ in
        for digits in (0..<max(write.count, 0)).map(String.init) {
            try session.publish(String(repeating: "0", count: 10_000 - digits.count) + digits, on: log)
        }
    }
    let advertiser = try PeerAdvertiser(session.localPeer, type: ServiceType("bench"), port: port)
    try advertiser.start()
    for await case .invitation(let invitation) in advertiser.events { try await invitation.accept(into: session) }
    return [:]
}
