/// The next step in sharing a search's places among its services, which it names by index.
///
/// Services that are new or in doubt come first, and then those that have waited longest. One that never resolves
/// holds its place for seconds only, so a few of them cannot hide the real peers.
struct ShiftPlan {
    private(set) var ending: [Int] = []
    private(set) var beginning: [Int] = []
    /// When there is no step to take yet, the time of the next.
    private(set) var nextChange: Instant?

    init(_ services: [ListedService], places: Int, now: Instant) {
        let followed: [Int] = services.indices.filter { services[$0].shiftStart != nil }
        guard followed.count <= places else {
            ending = Array(followed.dropFirst(places))
            return
        }
        func rank(_ index: Int) -> Int64 { services[index].lastShiftEnd?.nanoseconds ?? .min }
        guard let next = services.indices.filter({ services[$0].isWaiting }).min(by: { rank($0) < rank($1) }) else {
            return
        }
        guard followed.count == places else {
            beginning = [next]
            return
        }
        let isUrgent: Bool = services[next].lastShiftEnd == nil
        let ends: [(index: Int, time: Instant)] = followed.compactMap { index in
            services[index].shiftEnd(forUrgent: isUrgent).map { (index, $0) }
        }
        guard let first = ends.min(by: { $0.time < $1.time }) else { return }
        if first.time <= now {
            ending = [first.index]
            beginning = [next]
        } else {
            nextChange = first.time
        }
    }
}
