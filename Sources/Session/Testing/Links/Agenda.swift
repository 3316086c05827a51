import Session

/// A virtual clock, and the work that is due on it. Only `now` may be used from several threads at once.
final class Agenda: VirtualTime {
    private struct Appointment {
        let time: Instant
        let work: () -> Void
    }

    private let nanoseconds: Guarded<Int64> = Guarded(0)
    /// The latest first, and among those of one time the one that was made last.
    private var appointments: [Appointment] = []

    var now: Instant { Instant(nanoseconds: nanoseconds.current) }

    func schedule(at time: Instant, _ work: @escaping () -> Void) {
        var (low, high) = (0, appointments.count)
        while low < high {
            let middle = (low + high) / 2
            if appointments[middle].time > time { low = middle + 1 } else { high = middle }
        }
        appointments.insert(Appointment(time: time, work: work), at: low)
    }

    /// Moves the clock to the next appointment and keeps it. If there is none by `end`, it moves there and gives `false`.
    func runNext(by end: Instant) -> Bool {
        guard let next = appointments.last, next.time <= end else {
            move(to: end)
            return false
        }
        appointments.removeLast()
        move(to: next.time)
        next.work()
        return true
    }

    /// Like `runNext`, for all that is due at that time.
    func runNextInstant(by end: Instant) -> Bool {
        guard runNext(by: end) else { return false }
        while runNext(by: now) {}
        return true
    }

    func clear() { appointments = [] }

    private func move(to time: Instant) { nanoseconds.set(max(now, time).nanoseconds) }
}
