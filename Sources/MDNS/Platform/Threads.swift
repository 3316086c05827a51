import VicinityLibc

#if canImport(Darwin)
import ObjectiveC
#endif

private final class ThreadBody {
    let run: @Sendable () -> Void

    init(_ run: @escaping @Sendable () -> Void) { self.run = run }

    static func enter(_ pointer: UnsafeMutableRawPointer?) {
        // Signals belong to the app's own threads. One that stays blocked here turns into an error code instead.
        var signals: sigset_t = sigset_t()
        sigemptyset(&signals)
        for number in [SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGWINCH, SIGXFSZ] { sigaddset(&signals, number) }
        pthread_sigmask(SIG_BLOCK, &signals, nil)
        if let pointer { Unmanaged<ThreadBody>.fromOpaque(pointer).takeRetainedValue().run() }
    }
}

/// Starts a detached thread.
package func startThread(_ body: @escaping @Sendable () -> Void) throws(SystemError) {
    let box: Unmanaged<ThreadBody> = .passRetained(ThreadBody(body))
    #if canImport(Darwin)
    var thread: pthread_t?
    #else
    var thread: pthread_t = pthread_t()
    #endif
    let code: CInt = pthread_create(
        &thread, nil,
        {
            ThreadBody.enter($0)
            return nil
        }, box.toOpaque())
    guard code == 0 else {
        box.release()
        throw SystemError(call: "pthread_create", code: code)
    }
    #if canImport(Darwin)
    if let thread { pthread_detach(thread) }
    #else
    pthread_detach(thread)
    #endif
}

/// On Apple's systems, Foundation leaves objects to a pool, and a thread without one keeps them until it ends.
@inline(__always)
func withAutoreleasePool(_ body: () -> Void) {
    #if canImport(Darwin)
    autoreleasepool(invoking: body)
    #else
    body()
    #endif
}

/// A plain mutex. `Mutex` needs iOS 18. On Linux it inherits priority, which makes every contended unlock a hand-off
/// through the kernel, and Thread Sanitizer cannot see it.
package final class ThreadLock: @unchecked Sendable {
    private let mutex: UnsafeMutablePointer<pthread_mutex_t> = .allocate(capacity: 1)

    package init() { pthread_mutex_init(mutex, nil) }

    deinit {
        pthread_mutex_destroy(mutex)
        mutex.deallocate()
    }

    package func lock() { pthread_mutex_lock(mutex) }
    func tryLock() -> Bool { pthread_mutex_trylock(mutex) == 0 }
    package func unlock() { pthread_mutex_unlock(mutex) }

    package func withLock<Value, Failure: Error>(_ body: () throws(Failure) -> Value) throws(Failure) -> Value {
        lock()
        defer { unlock() }
        return try body()
    }
}
