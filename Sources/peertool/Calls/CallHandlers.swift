import Session
import VicinityLibc

/// `--handle NAME COMMAND`: answers each call by running a command. The limits hold for all peers together.
final class CallHandlers: Sendable {
    struct Limits {
        var commands: Int = 32
        /// As large as a message can be.
        var replyBytes: Int = 16 << 20
        var outputBytes: Int = 64 << 20
    }

    /// One command's part of all output. It counts until the reply has left, which a caller can put off.
    private final class Share: Sendable {
        private let total: Guarded<Int>
        private let own: Guarded<Int> = Guarded(0)

        init(of total: Guarded<Int>) { self.total = total }

        deinit { _ = add(-own.current) }

        /// Gives the new total.
        func add(_ count: Int) -> Int {
            own.withLock { $0 += count }
            return total.withLock { total in
                total += count
                return total
            }
        }
    }

    static let option: Option = Option(
        "--handle", value: "NAME COMMAND",
        "Answer the call NAME with a shell command, which reads the request and prints the reply", repeats: true)

    private let commands: [String: String]
    private let limits: Limits
    private let runningCount: Watched<Int> = Watched(0)
    private let outputBytes: Guarded<Int> = Guarded(0)
    private let isStopping: Guarded<Bool> = Guarded(false)

    /// In `words`, names and commands alternate.
    init(_ words: [String], limits: Limits = Limits()) throws(Failure) {
        var commands: [String: String] = [:]
        for (name, command) in stride(from: 0, to: words.count, by: 2).map({ (words[$0], words[$0 + 1]) }) {
            try Exchange.check(name: name)
            guard commands.updateValue(command, forKey: name) == nil else {
                throw .usage("--handle is given twice for '\(name)'")
            }
        }
        self.commands = commands
        self.limits = limits
        // Whoever started us may have ignored it, and then no child leaves an exit code.
        if !commands.isEmpty { signal(SIGCHLD, SIG_DFL) }
    }

    func install(in session: PeerSession) {
        for name in commands.keys { session.setHandler(named: name) { await self.answer($0) } }
    }

    /// Returns once no command runs any more, even in a cancelled task.
    func stop() async {
        isStopping.set(true)
        await Task { try? await runningCount.wait { $0 == 0 } }.value
    }

    func answer(_ call: ArrivedCall) async -> CallReply {
        guard let command = commands[call.name] else { return CallReply(.noHandler) }
        let hasRoom = runningCount.update { count in
            guard count < limits.commands else { return false }
            count += 1
            return true
        }
        guard hasRoom else { return CallReply(.busy) }
        defer { runningCount.update { $0 -= 1 } }
        let isCancelled = Guarded(false)
        return await withTaskCancellationHandler {
            await BlockingWork.run { self.run(command, for: call, unless: isCancelled) }
        } onCancel: {
            isCancelled.set(true)
        }
    }

    private func run(_ command: String, for call: ArrivedCall, unless isCancelled: Guarded<Bool>) -> CallReply {
        let (name, caller) = (call.name, call.caller)
        func isWanted() -> Bool { !isCancelled.current && !isStopping.current && SystemClock.now < call.deadline }
        func failure(_ text: String) -> CallReply {
            Console.warn("the call \(name) from \(caller.displayName) has failed: \(text)")
            return CallReply(.failed, text)
        }
        guard isWanted() else { return CallReply(.late) }
        var child: ChildProcess
        do {
            let variables = [
                "PEERTOOL_PEER": caller.displayName.escaped, "PEERTOOL_ID": caller.fingerprint.description,
            ]
            child = try ChildProcess(command, adding: variables)
        } catch {
            Console.warn("cannot run the command for \(name): \(error.reason)")
            return CallReply(.busy, "its command could not be started")
        }
        var output: [UInt8] = []
        let share = Share(of: outputBytes)
        let ending = child.run(input: call.body.bytes, while: isWanted) { bytes in
            output += bytes
            return share.add(bytes.count) <= limits.outputBytes && output.count <= limits.replyBytes
        }
        return switch ending {
        case .exited(code: 0): CallReply(done: Exchange.reply(printedAs: output), reservation: share)
        case .exited(let code): failure("its command exited with \(code)")
        case .killed(let signal): failure("its command was ended by signal \(signal)")
        case .abandoned: isWanted() ? failure("its command printed more than there is room for") : CallReply(.stopped)
        }
    }
}
