import Foundation

/// Takes a stream's events to its delegate, on the run loops where it is scheduled.
final class StreamEvents: Sendable {
    private struct Place {
        let runLoop: RunLoop
        let mode: RunLoop.Mode
        /// It never fires. As any scheduled stream does, it keeps the run loop running and the stream alive.
        let anchor: Timer
        /// It fires at once, which is how another thread wakes a run loop.
        var alarm: Timer?
    }

    private struct State {
        weak var stream: Stream?
        weak var delegate: (any StreamDelegate)?
        var places: [Place] = []
        var pending: Stream.Event = []
        var isOpen: Bool = false
    }

    private static let order: [Stream.Event] = [
        .openCompleted, .hasBytesAvailable, .hasSpaceAvailable, .errorOccurred, .endEncountered,
    ]

    private let state: Locked<State> = Locked(State())

    var delegate: (any StreamDelegate)? {
        get { state.update { $0.delegate } }
        set { change { $0.delegate = newValue } }
    }

    func post(_ event: Stream.Event) { change { $0.pending.insert(event) } }

    func open() {
        change { state in
            state.isOpen = true
            state.pending.insert(.openCompleted)
        }
    }

    func close() {
        state.update { $0.isOpen = false }
        remove { _ in true }
    }

    func schedule(_ stream: Stream, in runLoop: RunLoop, mode: RunLoop.Mode) {
        nonisolated(unsafe) let stream = stream
        change { state in
            guard !state.places.contains(where: { $0.runLoop === runLoop && $0.mode == mode }) else { return }
            let anchor = Timer(fire: .distantFuture, interval: 0, repeats: false) { _ in withExtendedLifetime(stream) {}
            }
            runLoop.add(anchor, forMode: mode)
            state.stream = stream
            state.places.append(Place(runLoop: runLoop, mode: mode, anchor: anchor))
        }
    }

    func remove(from runLoop: RunLoop, mode: RunLoop.Mode) { remove { $0.runLoop === runLoop && $0.mode == mode } }

    private func remove(where isMeant: (Place) -> Bool) {
        let removed = state.update { state in
            defer { state.places.removeAll(where: isMeant) }
            return state.places.filter(isMeant)
        }
        // This can release the stream, which then closes, so the lock must be free.
        for timer in removed.flatMap({ [$0.alarm, $0.anchor] }) { timer?.invalidate() }
    }

    private func change(_ body: (inout State) -> Void) {
        state.update { state in
            body(&state)
            guard state.isOpen, !state.pending.isEmpty, state.delegate != nil else { return }
            for (index, place) in state.places.enumerated() where place.alarm == nil {
                let alarm = Timer(timeInterval: 0, repeats: false) { _ in self.deliver() }
                state.places[index].alarm = alarm
                place.runLoop.add(alarm, forMode: place.mode)
                // Under `dispatchMain()` or an async `main`, only the main queue runs.
                if place.runLoop === RunLoop.main, [.default, .common].contains(place.mode) {
                    DispatchQueue.main.async { self.deliver() }
                }
            }
        }
    }

    private func deliver() {
        let (stream, events) = state.update { state in
            for index in state.places.indices { state.places[index].alarm.take()?.invalidate() }
            return (state.stream, state.places.isEmpty ? [] : exchange(&state.pending, with: []))
        }
        guard let stream else { return }
        for event in Self.order where events.contains(event) && state.value.isOpen && Self.holds(event, for: stream) {
            // The method is optional in Objective-C, and this spelling suits both.
            let handle: ((Stream, Stream.Event) -> Void)? = delegate?.stream(_:handle:)
            handle?(stream, event)
        }
        if !events.isDisjoint(with: [.errorOccurred, .endEncountered]) { remove { _ in true } }
    }

    /// The app may have read or written since, and would then block.
    private static func holds(_ event: Stream.Event, for stream: Stream) -> Bool {
        switch event {
        case .hasBytesAvailable: (stream as? InputStream)?.hasBytesAvailable == true
        case .hasSpaceAvailable: (stream as? OutputStream)?.hasSpaceAvailable == true
        default: true
        }
    }
}

#if canImport(Darwin)
typealias StreamProperty = Any
#else
typealias StreamProperty = AnyObject
#endif
