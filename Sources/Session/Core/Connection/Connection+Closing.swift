extension SessionError {
    static let disconnectedHere: SessionError = SessionError(.disconnected, "this side ended the connection")
}

extension Connection {
    /// Closes in good order, after what is queued has gone or the peer has stopped taking it.
    mutating func drain(now: Instant) {
        guard phase != .draining else { return }
        guard phase == .connected else { return close(.leaving, because: .disconnectedHere) }
        (phase, phaseDeadline) = (.draining, now + ProtocolLimits.drainTimeout)
    }

    /// Tells the peer why, if there is a channel to tell it on, and drops queued payload.
    mutating func close(_ reason: CloseReason, because error: SessionError) {
        guard phase != .ended else { return }
        if phase != .handshaking {
            let text: String = reason == .violation ? error.message : ""
            let frame: Frame = .close(reason, messagesReceived: receivedMessageCount, text: text)
            // A `confirm` or `reset` that is still queued belongs before the goodbye. A context need not go out any more.
            control.removeAll { if case .context = $0 { true } else { false } }
            writeRecord { connection, limit in
                connection.writeControlFrames(limit: limit - frame.controlSizeBound)
                frame.write(to: &connection.output)
            }
            hasWrittenClose = true
        }
        end(because: error)
    }

    /// The socket has ended or failed. `cause` is the system's word for it, if it gave one.
    mutating func transportEnded(cause: String?) {
        let when: String = phase == .handshaking ? " during the handshake" : ""
        let text: String = "the connection to \(peerName) broke\(when) (\(cause ?? "closed without a goodbye"))"
        end(because: SessionError(.connectionLost, text))
    }

    mutating func end(because error: SessionError) {
        guard phase != .ended else { return }
        (phase, phaseDeadline, opening) = (.ended, nil, nil)
        (control, messageReceiver, splitter) = (Queue(), MessageReceiver(), RecordSplitter())
        (messageSender, channels) = (MessageSender(), ChannelTable(role: role))
        events.append(.ended(error))
    }

    mutating func phaseTimedOut() {
        switch phase {
        case .handshaking:
            end(
                because: SessionError(
                    .unreachable, "the other end took the connection but did not finish the handshake"))
        case .draining: close(.leaving, because: .disconnectedHere)
        default: close(.timedOut, because: .invitationTimedOut)
        }
    }
}
