import Session

/// `--pipe`: standard input goes to the stream, and the stream to standard output.
enum Pipe {
    static func prepare() {
        Console.sendDataToStandardError()
        System.enlargeStandardPipes()
        System.recycleLargeBuffers()
    }

    static func open(to peer: PeerID, in runner: SessionRunner) async throws {
        try await join(runner.session.openStream(named: "pipe", to: peer), in: runner)
    }

    /// Returns when both directions have ended, and the peer has written out all of ours. With `endsWithPeer`, the end of
    /// the peer's direction ends ours too.
    static func join(_ stream: PeerStream, in runner: SessionRunner, endsWithPeer: Bool = false) async throws {
        try await explainingResets(of: stream) {
            try await withThrowingTaskGroup(of: Void.self) { group in
                group.addTask { try await onNetworkThread { try await sendInput(to: stream) } }
                try await onNetworkThread { try await writeOutput(from: stream) }
                defer { group.cancelAll() }
                if endsWithPeer { return stream.finish() }
                group.addTask {
                    try await runner.progress.wait { !$0.isConnected(stream.peer) }
                    throw Failure(.connectionLost, "\(stream.peer.displayName) left before the input ended")
                }
                try await group.next()
            }
            try await stream.finishAndFlush()
        }
    }

    /// A loop that only passes buffers on can spare each buffer a thread hop.
    private static func onNetworkThread(_ loop: () async throws -> Void) async throws {
        guard #available(macOS 15, iOS 18, tvOS 18, visionOS 2, *) else { return try await loop() }
        try await withTaskExecutorPreference(PeerSession.networkExecutor, operation: loop)
    }

    private static func explainingResets(of stream: PeerStream, _ body: () async throws -> Void) async throws {
        do {
            try await body()
        } catch {
            // The peer must not take a broken stream for a whole one.
            stream.cancel()
            guard (error as? SessionError)?.code == .cancelled else { throw error }
            throw Failure(
                .connectionLost, "\(stream.peer.displayName) closed the pipe early, or was not started with --pipe")
        }
    }

    private static func writeOutput(from stream: PeerStream) async throws {
        while case let chunks = try await stream.readChunks(), !chunks.isEmpty {
            try await OutputFile.standardOutput.write(chunks: chunks)
        }
    }

    private static func sendInput(to stream: PeerStream) async throws {
        do {
            while let bytes = try await InputFile.standardInput.read() { try await stream.write(bytes) }
            stream.finish()
        } catch let error as FileError {
            Lifetime.stop(.failure(Failure(error)))
            throw error
        }
    }
}
