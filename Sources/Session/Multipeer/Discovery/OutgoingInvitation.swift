import Session

/// One call of `invitePeer`. Apple's framework looks a peer up when it is invited, so an app may invite one that it
/// found long ago, and that has another port by now.
struct OutgoingInvitation: Sendable {
    private static let lookInterval: Duration = .milliseconds(50)
    private static let redialPause: Duration = .seconds(2)

    let peer: PeerID
    let sighting: NearbyPeer?
    let type: ServiceType?
    let context: [UInt8]
    let timeout: Duration
    let device: LocalDevice

    func send(from session: PeerSession) async throws {
        guard sighting != nil || isKnownAsInviter else {
            try await session.invite(peer, context: context, timeout: timeout)
            return
        }
        let finder = type.map { PeerBrowser(session.localPeer, type: $0) }
        if let finder { Closing.closeAtExit(finder) }
        defer { if let finder { Closing.close(finder) } }
        try await send(from: session, following: finder)
    }

    private var isKnownAsInviter: Bool {
        device.hasOpenInvitation(from: peer) || device.runningBrowsers.contains { $0.hasReported(peer) }
    }

    private func send(from session: PeerSession, following finder: PeerBrowser?) async throws {
        let deadline = ContinuousClock.now + timeout
        var failure = SessionError(.unreachable, "it does not advertise, so it cannot be invited")
        var (latest, nextDial, isFirstRound) = (sighting, ContinuousClock.now, true)
        repeat {
            if let fresh = finder?.peers.first(where: { $0.id == peer }), fresh.endpoints != latest?.endpoints {
                (latest, nextDial) = (fresh, .now)
            }
            // In this order, since an invitation that is accepted enters the session as it ends.
            let (isCrossed, state) = (device.hasOpenInvitation(from: peer), session.state(of: peer))
            if state == .connected { return }
            if latest == nil, !isCrossed, state == nil { break }
            if let latest, nextDial <= .now, isFirstRound || state == nil {
                do {
                    try await session.invite(latest, context: context, timeout: max(deadline - .now, .milliseconds(1)))
                    return
                } catch {
                    guard let error = error as? SessionError, [.unreachable, .wrongPeer].contains(error.code) else {
                        throw error
                    }
                    (failure, nextDial) = (error, .now + Self.redialPause)
                }
            }
            // Without it, the addresses that are known are still worth trying.
            if exchange(&isFirstRound, with: false) { try? finder?.start() }
            try await Task.sleep(for: Self.lookInterval)
        } while .now < deadline
        throw failure
    }
}
