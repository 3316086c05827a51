import MDNS

/// Follows the interfaces that `--interface` names, so that a deadline can blame one that never became usable.
enum AwaitedInterfaces {
    private struct State {
        var awaited: [String] = []
        var problems: [String] = []
    }

    private static let state: Guarded<State> = Guarded(State())

    /// Such as "the interface 'eht0' never appeared (this machine has lo and eth0)".
    static var complaint: String? { state.withLock { $0.problems.isEmpty ? nil : $0.problems.listed("and") } }

    static func follow(_ configuration: MDNSEngine.Configuration) throws(SystemError) {
        guard let names = configuration.interfaces else { return }
        state.withLock { $0.awaited = names }
        let loop: EventLoop = .discovery
        try loop.withLock { () throws(SystemError) in
            try loop.start()
            let watcher = InterfaceWatcher(on: loop, warnings: Warnings(to: nil, on: loop))
            watcher.start { interfaces, _ in if !stillAwaits(among: interfaces, configuration) { watcher.stop() } }
        }
    }

    /// For a command that would otherwise end well at its deadline.
    static func check() throws(Failure) {
        if complaint != nil { throw Failure(.notFound, "") }
    }

    /// Puts the likelier cause before the message of a search that came to nothing.
    static func blaming(_ error: any Error) -> any Error {
        guard let complaint, case let failure = Failure(error), failure.code == .notFound else { return error }
        return Failure(.notFound, failure.message.isEmpty ? complaint : "\(complaint); \(failure.message)")
    }

    private static func stillAwaits(among all: [NetworkInterface], _ configuration: MDNSEngine.Configuration) -> Bool {
        func problem(with name: String) -> String? {
            guard let interface = all.first(where: { $0.name == name }) else {
                return "the interface '\(name)' never appeared (this machine has \(all.map(\.name).listed("and")))"
            }
            return interface.whyUnusable(configuration).map { "the interface '\(name)' could never be used (\($0))" }
        }
        return state.withLock { state in
            state.awaited.removeAll { problem(with: $0) == nil }
            state.problems = state.awaited.compactMap(problem)
            return !state.awaited.isEmpty
        }
    }
}
