extension GroupDriver {
    private static let maximumUnreadCodes: Int = 64

    func receive(_ events: EventSequence<PeerAdvertiser.Event>) async {
        for await event in events { handle(event) }
    }

    /// Turns an invitation away for now, without the lasting effect of declining it.
    func putOff(_ invitation: Invitation, as reason: CloseReason = .busy) {
        loop.withLock { answers[ObjectIdentifier(invitation)] = nil }
        invitation.refuse(reason)
    }

    func handle(_ event: PeerAdvertiser.Event) {
        switch event {
        case .published(let name, let port): setStatus(.published(name: name, port: port))
        case .failed(let error): setStatus(.failed(error))
        case .verifying(let credentials):
            update { now in
                roster.noteVerifying(credentials.peer, now: now)
                if events.count >= Self.maximumUnreadCodes {
                    events.removeAll { if case .verifying = $0 { true } else { false } }
                }
                events.append(.verifying(credentials))
            }
        case .invitation(let invitation):
            let crossed: Task<Void, Never>? = update { now in
                roster.beginAnswering(invitation.peer, now: now)
                answers[ObjectIdentifier(invitation)] = invitation
                return crossedAttempt(for: invitation.peer)
            }
            Task { await follow(invitation, after: crossed) }
        }
    }

    private func setStatus(_ status: PeerGroup.Event) {
        loop.withLock {
            events.removeAll {
                switch $0 {
                case .published, .failed: true
                case .invitation, .verifying: false
                }
            }
            events.append(status)
        }
    }

    private func follow(_ invitation: Invitation, after crossed: Task<Void, Never>?) async {
        let answering: Task<Void, Never> = Task { await answer(invitation, after: crossed) }
        _ = await invitation.waitUntilEnded()
        let (state, wasPutOff) = loop.withLock { (invitation.state, answers[ObjectIdentifier(invitation)] == nil) }
        // Cancelling an accept that is under way would undo it.
        if state != .accepted { answering.cancel() }
        if state == .declined, !wasPutOff, session.state(of: invitation.peer) != .connected { dismiss(invitation.peer) }
        update { now in
            roster.endAnswering(invitation.peer, now: now)
            answers[ObjectIdentifier(invitation)] = nil
            shownInvitations.removeAll { $0 === invitation }
            events.removeAll { if case .invitation(let unread) = $0 { unread === invitation } else { false } }
        }
    }

    private func answer(_ invitation: Invitation, after crossed: Task<Void, Never>?) async {
        let peer: PeerID = invitation.peer
        if let crossed {
            await crossed.value
            if loop.withLock({ roster.records[peer]?.hold }) == .untilConnected { return invitation.decline() }
        }
        guard invitation.isPending else { return }
        let (isSuspended, isMember) = loop.withLock { (roster.isSuspended, roster.records[peer]?.isMember == true) }
        if isSuspended { return putOff(invitation) }
        // There is no point in asking anyone about a peer that cannot be let in.
        guard loop.withLock({ session.driver.roster.hasRoom(for: peer.fingerprint) }) else {
            return putOff(invitation, as: .full)
        }
        switch isMember ? .everyone : configuration.accepting.kind {
        case .everyone:
            try? await invitation.accept(into: session)
        case .deciding(let decide):
            if await decide(invitation) { try? await invitation.accept(into: session) } else { invitation.decline() }
        case .ask:
            update { _ in
                guard answers[ObjectIdentifier(invitation)] != nil else { return }
                shownInvitations.append(invitation)
                events.append(.invitation(invitation))
            }
        }
    }

    /// When invitations cross, only the peer with the higher fingerprint is asked. The other waits for that answer.
    private func crossedAttempt(for peer: PeerID) -> Task<Void, Never>? {
        if case .everyone = configuration.accepting.kind { return nil }
        guard session.localPeer.id.fingerprint < peer.fingerprint else { return nil }
        return roster.records[peer]?.isMember == true ? nil : attempts[peer]
    }
}
