import Observation
import Session

/// One value that the members of a group agree on, and that outlives its host. `PeerGroup.share(_:actions:)` makes it.
///
/// An action that was answered has been applied exactly once, and is not lost. From iOS 17 and macOS 14 on, the
/// properties are `Observable`.
@MainActor
public final class SharedState<Model: SharedModel> {
    /// How far `value` can be relied on.
    public enum Status: String, Hashable, Sendable {
        /// There is no state yet, and `value` is `Model()`.
        case waiting
        /// This member follows a working host, or is one.
        case current
        /// This member is cut off, or too few are left. `value` is the last that it knows.
        case stale
        /// A later release has written a value that this one cannot read, or cannot host while nobody else does.
        case needsUpdate
    }

    /// The properties of a shared state at one moment.
    public struct Change: Sendable {
        /// The value.
        public internal(set) var value: Model
        /// The member that runs the actions.
        public internal(set) var host: PeerID?
        /// How far `value` can be relied on.
        public internal(set) var status: Status
        /// A value that has lost to another state.
        public internal(set) var lostValue: Model?
    }

    private let driver: StateDriver<Model>
    private let observers: Observers = Observers()
    private var shown: StateView<Model>
    private var readers: [AsyncStream<Change>.Continuation] = []
    private var isClosed: Bool = false

    nonisolated init(_ driver: StateDriver<Model>) {
        self.driver = driver
        shown = StateView()
        Task { @MainActor in
            for await view in driver.views { self.show(view) }
            self.finish()
        }
    }

    /// The value, with every action that this member knows to be answered and none that could still be undone.
    public var value: Model {
        observers.noteAccess(to: \.value, of: self)
        return shown.change.value
    }

    /// The member that runs the actions. It is `nil` while this member has none.
    public var host: PeerID? {
        observers.noteAccess(to: \.host, of: self)
        return shown.change.host
    }

    /// How far ``value`` can be relied on.
    public var status: Status {
        observers.noteAccess(to: \.status, of: self)
        return shown.change.status
    }

    /// What ``value`` was when this member's state last lost to another, after two `create`s or a split of the group.
    ///
    /// Set it to `nil` once the app has dealt with it.
    public var lostValue: Model? {
        get {
            observers.noteAccess(to: \.lostValue, of: self)
            return shown.change.lostValue
        }
        set { observers.change(\.lostValue, of: self) { shown.change.lostValue = newValue } }
    }

    /// How things stand now, and then after each change until the group closes. A slow loop skips to the newest.
    public nonisolated var changes: AsyncStream<Change> {
        let (stream, reader) = AsyncStream<Change>.makeStream(bufferingPolicy: .bufferingNewest(1))
        Task { @MainActor in
            reader.yield(shown.change)
            if isClosed { reader.finish() } else { readers.append(reader) }
        }
        return stream
    }

    /// Starts the group's state, with this member as its host.
    ///
    /// It waits up to a second for a peer that has only just connected to say whether it has one.
    ///
    /// - Throws: A ``SharedStateError``, with the code `alreadyExists` if the group has a state.
    public nonisolated(nonsending) func create(_ value: Model) async throws {
        await show(try await driver.create(value))
    }

    /// Has the host apply an action, and gives its reply once a majority holds it. ``value`` then shows the action.
    ///
    /// The call waits through an outage or a change of host until `timeout` is over, and is applied at most once.
    ///
    /// - Throws: `CancellationError`, or a `CallError` that says whether the action may have been applied.
    @discardableResult
    public nonisolated(nonsending) func call<Action: SharedAction>(_ action: Action, timeout: Duration = .seconds(30))
        async throws -> Action.Reply where Action.Model == Model
    {
        let (ending, view) = try await driver.call(action.packed(), timeout: timeout)
        await show(view)
        return try ending.reply(to: Action.self)
    }

    /// Goes on without the members that are out of reach, when too few are left. While there is a host, it does nothing.
    ///
    /// This can lose an answered action: one that only the missing members hold, or all that one side does from now on if
    /// the others go on too.
    ///
    /// - Throws: A ``SharedStateError`` if there is no state, or the group is closed.
    public nonisolated(nonsending) func continueWithoutMissing() async throws {
        await show(try await driver.continueAlone())
    }

    /// A view comes both with an answer and by itself, in either order.
    private func show(_ view: StateView<Model>) {
        guard view.serial > shown.serial else { return }
        let new: Change = view.change
        shown.serial = view.serial
        if view.valueSerial != shown.valueSerial {
            shown.valueSerial = view.valueSerial
            observers.change(\.value, of: self) { shown.change.value = new.value }
        }
        if new.host != shown.change.host { observers.change(\.host, of: self) { shown.change.host = new.host } }
        if new.status != shown.change.status {
            observers.change(\.status, of: self) { shown.change.status = new.status }
        }
        if view.lossCount != shown.lossCount {
            shown.lossCount = view.lossCount
            lostValue = new.lostValue
        }
        readers.removeAll { if case .terminated = $0.yield(shown.change) { true } else { false } }
    }

    private func finish() {
        isClosed = true
        for reader in readers { reader.finish() }
        readers = []
    }
}

@available(iOS 17, macOS 14, tvOS 17, *)
extension SharedState: Observable {}
