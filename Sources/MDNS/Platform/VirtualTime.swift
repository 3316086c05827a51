/// A clock that stands in for an event loop's thread: whoever moves it runs the loop's timers.
package protocol VirtualTime: AnyObject {
    /// Any thread may read it, with or without the loop's lock.
    var now: Instant { get }
    /// Has `work` run with the loop's lock held once the clock reaches `time`. Call with the lock held.
    func schedule(at time: Instant, _ work: @escaping () -> Void)
}
