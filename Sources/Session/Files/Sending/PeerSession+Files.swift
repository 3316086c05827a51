extension PeerSession {
    /// Sends files and folders as one offer, and returns once the peer has all of them verified and on disk. Cancel the
    /// task to cancel.
    ///
    /// Modes, modification times, empty folders and links that stay inside their folder arrive too. What cannot be sent
    /// is left out while the rest arrives, so check the report's `isComplete`. Sending the same paths after an
    /// interruption resumes. The error's code is `declined`, `cancelled` or `timedOut` for the receiver's answer or
    /// lack of one, `transferFailed` if the receiver could not save, `file` if a path does not exist or no item can be
    /// sent, and `limitExceeded` for a tree beyond the limits. Calls beyond `maximumChannels` wait.
    ///
    /// - Parameters:
    ///   - paths: Files, folders and pipes. Each arrives under its last component.
    ///   - peer: A connected peer.
    ///   - progress: Called when the receiver has accepted, and after each piece, with the figures for the whole.
    @discardableResult
    public func sendFiles(
        at paths: [String], to peer: PeerID, progress: (@Sendable (TransferProgress) -> Void)? = nil
    ) async throws -> TransferReport {
        try await send(FileSelection(paths: paths), to: peer, progress: progress)
    }

    /// Sends an offer of one file, which the peer's app gets as `Event.file`. It ends and fails as `sendFiles` does.
    ///
    /// - Parameters:
    ///   - path: A file, or a pipe.
    ///   - name: What the receiver sees, in 1 to 255 bytes. The default is the last component of `path`.
    ///   - peer: A connected peer.
    ///   - progress: Called when the receiver has accepted, and after each piece.
    public func sendFile(
        at path: String, named name: String? = nil, to peer: PeerID,
        progress: (@Sendable (TransferProgress) -> Void)? = nil
    ) async throws {
        _ = try await transferLines.run(to: peer) {
            try await offer(FileSelection(file: path, named: name), to: peer, progress: progress)
        }
    }

    package func send(
        _ selection: FileSelection, to peer: PeerID, progress: (@Sendable (TransferProgress) -> Void)?
    ) async throws -> TransferReport {
        try await transferLines.run(to: peer) { try await offer(selection, to: peer, progress: progress) }
    }

    private func offer(
        _ selection: FileSelection, to peer: PeerID, progress: (@Sendable (TransferProgress) -> Void)?
    ) async throws -> TransferReport {
        try Task.checkCancellation()
        let stream = try openChannel(.offer(selection.summary), to: peer)
        do {
            var sending = OfferSending(selection, over: stream, progress: progress)
            return try await sending.run()
        } catch let problem as SourceProblem {
            stream.reset(.failed, "the sender cannot read a file: \(problem.failure.reason)")
            throw problem.error
        } catch {
            guard stream.peerResetReason != .declined else {
                throw SessionError(
                    .incompatible, "\(peer.displayName) takes no offers of files; upgrade Vicinity on that side")
            }
            stream.reset(after: error)
            throw error
        }
    }
}

extension PeerStream {
    /// Tells the peer why a transfer stops. It does nothing if the channel is already over.
    func reset(after error: any Error) {
        if let error = error as? SessionError { reset(.failed, error.message) } else { reset(.cancelled) }
    }
}
