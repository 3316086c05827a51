extension Connection {
    /// What is needed only until the handshake ends. Dropping it drops the ephemeral key.
    struct Opening {
        let preamble: Preamble
        let ownFingerprint: Fingerprint
        let policy: SecurityPolicy
        let expected: Fingerprint?
        var handshake: Handshake
        var theirPreamble: [UInt8] = []

        init(identity: PeerIdentity, policy: SecurityPolicy, expected: Fingerprint?, secrets: Handshake.Secrets)
            throws(SessionError)
        {
            preamble = Preamble(usesSharedKey: policy.sharedKey != nil)
            ownFingerprint = identity.peerID.fingerprint
            self.policy = policy
            self.expected = expected
            handshake = try Handshake(identity: identity, policy: policy, secrets: secrets)
        }

        func judge(_ peer: PeerID) throws(SessionError) {
            guard peer.fingerprint != ownFingerprint else {
                throw SessionError(.wrongPeer, "the other end has this peer's own identity")
            }
            guard expected == nil || expected == peer.fingerprint else {
                throw SessionError(.wrongPeer, "the address leads to \(peer), not to the peer that was invited")
            }
            guard policy.pinnedFingerprints?.contains(peer.fingerprint) ?? true else { throw .untrusted(peer) }
        }
    }

    /// Gives whether the whole preamble has arrived.
    mutating func receivePreamble(from input: inout UnsafeMutableRawBufferPointer) throws(SessionError) -> Bool {
        guard let preamble = opening?.preamble, var theirs = opening?.theirPreamble, theirs.count < Preamble.size else {
            return true
        }
        theirs += input.takeFirst(Preamble.size - theirs.count)
        opening?.theirPreamble = theirs
        // Ours goes out before the check, so that the inviter can name the cause of a mismatch too.
        if role == .receiver, theirs.count == Preamble.size { output += preamble.bytes }
        try preamble.check(theirs)
        return theirs.count == Preamble.size
    }

    mutating func receiveHandshakeMessage(_ message: [UInt8], now: Instant) throws(SessionError) {
        guard var opening else { return }
        let step: (reply: [UInt8]?, outcome: Handshake.Outcome?)
        do { step = try opening.handshake.handle(message) } catch {
            if error == Handshake.keysDiffer { writeBareRecord([]) }
            throw error
        }
        self.opening = opening
        // An inviter that has reached the wrong key stops before message 3 reveals its own.
        if role == .inviter, let outcome = step.outcome { try opening.judge(outcome.peer) }
        if let reply = step.reply { writeBareRecord(reply) }
        if let outcome = step.outcome { try completeHandshake(outcome, opening: opening, now: now) }
    }

    private mutating func completeHandshake(_ outcome: Handshake.Outcome, opening: Opening, now: Instant)
        throws(SessionError)
    {
        let isEncrypted: Bool = try opening.policy.effectiveEncryption.combined(
            with: outcome.peerEncryption, of: outcome.peer)
        self.opening = nil
        remote = Remote(peer: outcome.peer, code: outcome.code, isEncrypted: isEncrypted)
        sending = RecordCipher(cipher: isEncrypted ? outcome.sending : nil)
        receiving = RecordCipher(cipher: isEncrypted ? outcome.receiving : nil)
        awaitsProofOfSharedKey = role == .inviter && opening.preamble.usesSharedKey
        heartbeat = Heartbeat(now: now)
        phase = role == .inviter ? .readyToInvite : .awaitingInvite
        do { try opening.judge(outcome.peer) } catch { return close(.untrusted, because: error) }
        events.append(.handshakeCompleted)
    }

    mutating func writeBareRecord(_ body: [UInt8]) {
        let start: Int = output.beginLength()
        output += body
        output.endLength(from: start)
    }
}
