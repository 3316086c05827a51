import MDNS
import VicinityLibc

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// A shell command in a process group of its own, with pipes for its input and output. Its calls block.
struct ChildProcess {
    enum Ending: Equatable {
        case exited(code: Int32)
        case killed(signal: Int32)
        /// The caller no longer wanted it, or refused its output.
        case abandoned
    }

    /// A child must not inherit another's pipe between its making and its close-on-exec flag.
    private static let spawning: Guarded<Void> = Guarded(())
    private static let timeToEnd: Duration = .seconds(1)
    private static let longestPollMilliseconds: Int32 = 20

    private let pid: pid_t
    private var input: Int32
    private var output: Int32
    private var ending: Ending?

    init(_ command: String, adding variables: [String: String]) throws(SystemError) {
        (pid, input, output) = try Self.spawning.withLock { _ throws(SystemError) in
            var (toChild, fromChild): ([Int32], [Int32]) = ([-1, -1], [-1, -1])
            defer { for end in [toChild[0], fromChild[1]] where end >= 0 { closeDescriptor(end) } }
            do throws(SystemError) {
                try systemCall("pipe") { pipe(&toChild) }
                try systemCall("pipe") { pipe(&fromChild) }
                for end in toChild + fromChild { _ = fcntl(end, F_SETFD, FD_CLOEXEC) }
                for end in [toChild[1], fromChild[0]] { _ = fcntl(end, F_SETFL, O_NONBLOCK) }
                let pid = try Self.spawn(command, adding: variables, input: toChild[0], output: fromChild[1])
                return (pid, toChild[1], fromChild[0])
            } catch {
                for end in [toChild[1], fromChild[0]] where end >= 0 { closeDescriptor(end) }
                throw error
            }
        }
    }

    /// Feeds it `bytes`, and hands what it prints to `take` until that gives `false`. Afterwards nothing is left of
    /// its process group.
    mutating func run(input bytes: [UInt8], while isWanted: () -> Bool, take: (ArraySlice<UInt8>) -> Bool) -> Ending {
        defer { end() }
        var (unwritten, buffer) = (bytes[...], [UInt8](repeating: 0, count: 1 << 16))
        var pause: Int32 = 1
        while isWanted() {
            // Before the read, so that all that it printed is in the pipe by then.
            reap()
            feed(&unwritten)
            let count = output < 0 ? -1 : read(output, &buffer, buffer.count)
            if count > 0 {
                guard take(buffer[..<count]) else { break }
                continue
            }
            if let ending { return ending }
            if count == 0 {
                Self.shut(&output)
                pause = 1
            }
            var pipes = [
                pollfd(fd: input, events: Int16(POLLOUT), revents: 0),
                pollfd(fd: output, events: Int16(POLLIN), revents: 0),
            ]
            poll(&pipes, 2, pause)
            pause = min(pause * 2, Self.longestPollMilliseconds)
        }
        return .abandoned
    }

    private mutating func feed(_ bytes: inout ArraySlice<UInt8>) {
        guard input >= 0 else { return }
        let count = bytes.withUnsafeBytes { write(input, $0.baseAddress, $0.count) }
        if count < 0, errno == EAGAIN || errno == EINTR { return }
        // A command need not read its input.
        bytes = count < 0 ? [] : bytes.dropFirst(count)
        if bytes.isEmpty { Self.shut(&input) }
    }

    private mutating func reap(waiting: Bool = false) {
        var status: Int32 = 0
        guard ending == nil, waitpid(pid, &status, waiting ? 0 : WNOHANG) == pid else { return }
        ending = status & 0x7f == 0 ? .exited(code: status >> 8 & 0xff) : .killed(signal: status & 0x7f)
    }

    private mutating func end() {
        let deadline: ContinuousClock.Instant = .now + Self.timeToEnd
        if ending == nil {
            kill(-pid, SIGTERM)
            while .now < deadline, kill(-pid, 0) == 0 {
                usleep(5000)
                reap()
            }
        }
        kill(-pid, SIGKILL)
        reap(waiting: true)
        // Only now, or it could take half of a request for the whole.
        Self.shut(&input)
        Self.shut(&output)
    }

    private static func shut(_ descriptor: inout Int32) {
        if descriptor >= 0 { closeDescriptor(descriptor) }
        descriptor = -1
    }

    private static func spawn(_ command: String, adding variables: [String: String], input: Int32, output: Int32)
        throws(SystemError) -> pid_t
    {
        #if canImport(Darwin)
        var (actions, attributes): (posix_spawn_file_actions_t?, posix_spawnattr_t?) = (nil, nil)
        #else
        var (actions, attributes) = (posix_spawn_file_actions_t(), posix_spawnattr_t())
        #endif
        posix_spawn_file_actions_init(&actions)
        posix_spawnattr_init(&attributes)
        defer {
            posix_spawn_file_actions_destroy(&actions)
            posix_spawnattr_destroy(&attributes)
        }
        posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO)
        posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO)
        // peertool blocks some signals and ignores others, and a child would inherit both.
        var (all, none) = (sigset_t(), sigset_t())
        sigfillset(&all)
        sigemptyset(&none)
        posix_spawnattr_setsigdefault(&attributes, &all)
        posix_spawnattr_setsigmask(&attributes, &none)
        posix_spawnattr_setflags(
            &attributes, Int16(POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK))
        let environment = ProcessInfo.processInfo.environment.merging(variables) { $1 }.map { "\($0)=\($1)" }
        let (words, settings) = (cStrings(["sh", "-c", command]), cStrings(environment))
        defer { for string in words + settings { free(string) } }
        var pid: pid_t = 0
        let code = posix_spawn(&pid, "/bin/sh", &actions, &attributes, words, settings)
        guard code == 0 else { throw SystemError(call: "posix_spawn", code: code) }
        return pid
    }

    private static func cStrings(_ strings: [String]) -> [UnsafeMutablePointer<CChar>?] {
        strings.map { strdup($0) } + [nil]
    }
}
