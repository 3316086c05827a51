import Session
import VicinityLibc

/// Whose work a job is. The jobs that it enqueues inherit that.
final class Lineage: Sendable {
    /// A guess can be wrong, and another test's endless task must not hold a network up for good.
    private static let generationsOfGuess: Int = 1000
    private static let key: pthread_key_t = {
        var key = pthread_key_t()
        pthread_key_create(&key, nil)
        return key
    }()

    let activities: [Activity]
    /// `nil` if the jobs are known to be the activities' own.
    private let generationsLeft: Int?
    /// It was left on a thread in the middle of a job whose end will not be seen.
    private let isLeftOnThread: Bool

    convenience init(of activities: [Activity]) { self.init(activities, generationsLeft: nil, isLeftOnThread: false) }

    convenience init(guessing activities: [Activity], isLeftOnThread: Bool = false) {
        self.init(activities, generationsLeft: Self.generationsOfGuess, isLeftOnThread: isLeftOnThread)
    }

    private init(_ activities: [Activity], generationsLeft: Int?, isLeftOnThread: Bool) {
        self.activities = activities
        self.generationsLeft = generationsLeft
        self.isLeftOnThread = isLeftOnThread
    }

    /// That of the job which the calling thread is running.
    static var current: Lineage? {
        get { pthread_getspecific(key).map { Unmanaged<Lineage>.fromOpaque($0).takeUnretainedValue() } }
        set {
            let earlier = pthread_getspecific(key)
            pthread_setspecific(key, newValue.map { Unmanaged.passRetained($0).toOpaque() })
            if let earlier { Unmanaged<Lineage>.fromOpaque(earlier).release() }
        }
    }

    var isCertain: Bool { generationsLeft == nil }

    /// The lineage of the jobs that this one enqueues, for the activities that still care.
    func next(among live: [Activity]) -> Lineage? {
        // A task that has advanced its network has been suspended, so that job has ended.
        let heirs = activities.filter { activity in
            live.contains { $0 === activity } && !(isLeftOnThread && activity.hasStepped)
        }
        guard !heirs.isEmpty, generationsLeft != 0 else { return nil }
        if isCertain, heirs.count == activities.count { return self }
        return Lineage(heirs, generationsLeft: generationsLeft.map { $0 - 1 }, isLeftOnThread: false)
    }
}
