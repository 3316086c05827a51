import Session

/// One TCP connection: bytes arrive in order, late, or not at all once it is cut.
package final class Wire {
    /// One side's socket, and what is on its way to it.
    package final class End {
        enum Segment {
            case bytes([UInt8])
            case finish
            case reset
        }

        package let machine: SimulatedMachine
        package let id: ConnectionID
        package let endpoint: Endpoint
        /// Where this side's datagrams are heard, if they are.
        package var hearsDatagrams: Bool = false
        /// When the latest datagram to this side was sent, and when it arrives.
        var lastDatagram: (departure: Instant, arrival: Instant)?
        package fileprivate(set) var isClosed: Bool = false
        package fileprivate(set) var writtenCount: Int = 0
        fileprivate var hasFinished: Bool = false
        fileprivate var isWaitingForRoom: Bool = false
        fileprivate var inbound: ArraySlice<(arrival: Instant, segment: Segment)> = []
        fileprivate var inboundCount: Int = 0
        fileprivate var lastArrival: Instant = .zero
        /// How many more bytes reach this side before the connection is reset.
        package var bytesUntilCut: Int?

        init(_ machine: SimulatedMachine, id: ConnectionID, endpoint: Endpoint) {
            self.machine = machine
            self.id = id
            self.endpoint = endpoint
        }

        /// A machine that has changed its address no longer hears what goes to the old one.
        package var isReachable: Bool { machine.isOnline && machine.address == endpoint.host.address }
    }

    package let dialler: End
    package let listener: End
    /// What both kernels would say of it.
    package var progress: LinkProgress?
    private unowned let links: SimulatedLinks
    private var stallEnd: Instant = .zero
    private var isCut: Bool = false

    init(from dialler: End, to listener: End, on links: SimulatedLinks) {
        self.dialler = dialler
        self.listener = listener
        self.links = links
    }

    package var isOpen: Bool { !dialler.isClosed || !listener.isClosed }
    var hasPath: Bool {
        dialler.isReachable && listener.isReachable && links.connects(dialler.machine, listener.machine)
    }
    var isPassable: Bool { hasPath && links.now >= stallEnd }
    /// What the two kernels hold of one direction.
    package var capacity: Int { links.quality(dialler.machine, listener.machine).bufferSize }

    package func joins(_ one: SimulatedMachine, _ other: SimulatedMachine) -> Bool {
        dialler.machine === one && listener.machine === other || dialler.machine === other && listener.machine === one
    }

    package func opposite(_ end: End) -> End { end === dialler ? listener : dialler }

    /// Nothing arrives for a while, as when TCP backs off.
    package func stall(for span: TimeSpan) {
        stallEnd = max(stallEnd, links.now + span)
        links.schedule(at: stallEnd, resume)
    }

    /// What is on its way is lost, and both sides get a reset, each in its own time.
    package func cut() {
        guard !isCut else { return }
        for end in [dialler, listener] {
            end.inbound = []
            end.lastArrival = links.now
            send(.reset, to: end)
        }
        isCut = true
    }

    package func resume() { for end in [dialler, listener] { deliver(to: end) } }

    package func write(_ bytes: UnsafeRawBufferPointer, from end: End) -> Int {
        let target = opposite(end)
        let count = min(bytes.count, max(capacity - target.inboundCount, 0))
        end.isWaitingForRoom = count < bytes.count
        end.writtenCount += count
        target.inboundCount += count
        var start = 0
        while start < count {
            let size = links.splitsWrites ? links.random(in: 1...count - start) : count
            send(.bytes(Array(bytes[start..<start + size])), to: target)
            start += size
        }
        return count
    }

    package func finish(from end: End) {
        if !end.hasFinished { send(.finish, to: opposite(end)) }
        end.hasFinished = true
    }

    package func close(_ end: End) {
        finish(from: end)
        end.isClosed = true
    }

    private func send(_ segment: End.Segment, to end: End) {
        guard !isCut else { return }
        let size = if case .bytes(let bytes) = segment { bytes.count } else { 0 }
        end.lastArrival = max(
            end.lastArrival, links.arrival(ofSegment: size, from: opposite(end).machine, to: end.machine))
        end.inbound.append((end.lastArrival, segment))
        links.schedule(at: end.lastArrival) { self.deliver(to: end) }
    }

    private func deliver(to end: End) {
        while isPassable, !end.machine.isFrozen, let (arrival, segment) = end.inbound.first, arrival <= links.now {
            _ = end.inbound.popFirst()
            switch segment {
            case .bytes(let bytes): receive(bytes, at: end)
            case .finish: if !end.isClosed { end.machine.report(.ended(end.id, cause: nil)) }
            case .reset: if !end.isClosed { end.machine.report(.ended(end.id, cause: "Connection reset by peer")) }
            }
        }
        guard end.isWaitingForRoom, !end.isClosed, !end.machine.isFrozen, opposite(end).inboundCount < capacity
        else { return }
        end.isWaitingForRoom = false
        end.machine.report(.writable(end.id))
    }

    private func receive(_ bytes: [UInt8], at end: End) {
        end.inboundCount -= bytes.count
        // A kernel answers bytes for a closed socket with a reset.
        guard !end.isClosed else { return send(.reset, to: opposite(end)) }
        var passed = Array(bytes.prefix(end.bytesUntilCut ?? .max))
        end.bytesUntilCut = end.bytesUntilCut.map { $0 - passed.count }
        if end.bytesUntilCut == 0 { cut() }
        if !passed.isEmpty { passed.withUnsafeMutableBytes { end.machine.report(.received(end.id, $0)) } }
        if opposite(end).isWaitingForRoom { links.schedule(after: .zero, resume) }
    }
}
