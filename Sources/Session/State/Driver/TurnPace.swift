/// Judges whether a model and its actions are quick enough to run on the sockets' thread.
///
/// Waking another thread for each message takes longer than all the work on a small model. A large one, or a slow
/// `apply`, would hold up every connection.
struct TurnPace {
    private static let longestBriefTurn: Time = 2 * Timing.millisecond
    private static let quickChangesNeeded: Int = 8

    private var quickChanges: Int = 0
    private var lastValueSerial: UInt64 = 0

    var isBrief: Bool { quickChanges == Self.quickChangesNeeded }

    /// A turn in which the value stays the same is quick for any model, and so proves nothing.
    mutating func noteTurn(lasting duration: Time, valueSerial: UInt64) {
        if duration > Self.longestBriefTurn {
            quickChanges = 0
        } else if valueSerial != lastValueSerial {
            quickChanges = min(quickChanges + 1, Self.quickChangesNeeded)
        }
        lastValueSerial = valueSerial
    }
}
