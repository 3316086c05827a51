extension SessionDriver {
    /// Ends every connection that `isAffected` picks, and gives the links that are still saying goodbye.
    func disconnect(where isAffected: (Candidate) -> Bool) -> [Link] {
        let affected: [Candidate] = candidates.values.filter(isAffected).sorted { $0.id < $1.id }
        // The roster forgets the peers first, or it would let a parked connection take the place of each closed one.
        for peer in affected.compactMap(\.peer) { roster.remove(peer.fingerprint, because: .disconnectedHere) }
        for candidate in affected { settle(candidate, because: .disconnectedHere) }
        let links: [Link] = affected.compactMap(\.link)
        for link in links {
            if link.connection.role == .inviter, link.connection.phase != .connected {
                link.connection.close(.cancelled, because: .disconnectedHere)
            }
            link.connection.drain(now: SystemClock.now)
            link.pump()
        }
        departing = (departing + links).filter { $0.watch != nil }
        return links
    }

    func dismiss(_ peer: Fingerprint) {
        dismissals.insert(peer)
        mesh?.turnAway(peer)
    }

    func disconnect(_ peer: Fingerprint) -> [Link] {
        dismiss(peer)
        return disconnect { $0.peer?.fingerprint == peer || $0.request?.expected == peer }
    }

    func disconnectAll() -> [Link] {
        mesh.take()?.close()
        _ = disconnect { _ in true }
        return departing
    }

    func close() -> [Link] {
        isClosed = true
        let links: [Link] = disconnectAll()
        observers = []
        inbox.finish()
        return links
    }
}

extension [Link] {
    /// Waits until each link has closed its socket. A cancelled task waits too, but only long enough for a goodbye to a
    /// live peer: queued payload is then dropped.
    func waitUntilClosed() async {
        do { return try await allClosed() } catch {}
        let loop: EventLoop = .connections
        loop.withLock {
            for link in self {
                link.close(.leaving, because: .disconnectedHere)
                link.writing.lingerLimit = nil
                link.timer?.deadline = SystemClock.now + ProtocolLimits.hurriedGoodbye
            }
        }
        try? await Task { try await allClosed() }.value
    }

    private func allClosed() async throws {
        for link in self {
            try await link.loop.wait { (waiter: Waiter<Void>) in
                if link.watch == nil { waiter.resume(returning: ()) } else { link.closeWaiters.enlist(waiter) }
            }
        }
    }
}
