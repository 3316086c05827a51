import Session

/// Machines, the wires between them and a virtual clock. Everything that happens follows from the seed.
///
/// `TestNetwork` runs whole local peers on it. The package's own simulations extend it, and run bare cores.
package class SimulatedLinks {
    private static let packetSize: Int = 1460
    private static let retransmissionTimeout: TimeSpan = .milliseconds(200)
    private static let longestRetransmissionTimeout: TimeSpan = .seconds(120)

    let agenda: Agenda = Agenda()
    package var generator: SeededGenerator
    /// Between machines of which neither is in `ownQualities`.
    var quality: LinkQuality = LinkQuality(delay: TimeSpan.milliseconds(1)...TimeSpan.milliseconds(20))
    var ownQualities: [InternetAddress: LinkQuality] = [:]
    /// Delays lie this far apart, so that a coarse step makes bytes arrive together.
    var delayStep: TimeSpan = TimeSpan(nanoseconds: 1)
    /// Machines reach only those on their own side. Those without one are together.
    var sides: [InternetAddress: Int] = [:]
    /// Whether what is written arrives in pieces of any size.
    package var splitsWrites: Bool = false
    package var batchSize: Int = ProtocolLimits.outputBatchSize
    /// It comes on top of a link's loss, which TCP suffers too.
    package var datagramLoss: Double = 0
    /// Told of each new connection before its first byte.
    package var onWire: ((Wire) -> Void)?
    private(set) var machines: [SimulatedMachine] = []
    package private(set) var wires: [Wire] = []
    /// When each direction between two machines has carried all that it has been given.
    private var busyUntil: [[InternetAddress]: Instant] = [:]

    package init(seed: UInt64 = 1) { generator = SeededGenerator(seed: seed) }

    deinit { for machine in machines { machine.tearDown() } }

    package var now: Instant { agenda.now }

    package var delay: ClosedRange<TimeSpan> {
        get { quality.delay }
        set { quality.delay = newValue }
    }

    package func schedule(at time: Instant, _ work: @escaping () -> Void) { agenda.schedule(at: time, work) }
    package func schedule(after span: TimeSpan, _ work: @escaping () -> Void) { schedule(at: now + span, work) }

    // MARK: Machines and wires

    /// With an address, it takes over from the machine that has it.
    func addMachine(at address: InternetAddress? = nil) -> SimulatedMachine {
        let machine = SimulatedMachine(
            address ?? InternetAddress(ipv4: 0x0a00_0001 + UInt32(machines.count)), links: self)
        machines.append(machine)
        return machine
    }

    package func machine(at address: InternetAddress) -> SimulatedMachine? { machines.last { $0.address == address } }

    func insert(_ wire: Wire) {
        wires.append(wire)
        onWire?(wire)
    }

    /// Delivers what has been waiting for a path or a process.
    func resumeWires() { for wire in wires { wire.resume() } }

    func connects(_ one: SimulatedMachine, _ other: SimulatedMachine) -> Bool {
        one.isOnline && other.isOnline && (sides.isEmpty || sides[one.address] == sides[other.address])
            && quality(one, other).loss < 1
    }

    func quality(_ one: SimulatedMachine, _ other: SimulatedMachine) -> LinkQuality {
        guard !ownQualities.isEmpty else { return quality }
        let own = [one, other].compactMap { ownQualities[$0.address] }
        return own.first.map { own.reduce($0) { $0.combined(with: $1) } } ?? quality
    }

    // MARK: Chance

    package func random(in range: ClosedRange<Int>) -> Int { Int.random(in: range, using: &generator) }
    func happens(_ chance: Double) -> Bool { chance > 0 && Double.random(in: 0..<1, using: &generator) < chance }

    func randomDelay(_ quality: LinkQuality) -> TimeSpan {
        let steps = (quality.delay.upperBound - quality.delay.lowerBound).nanoseconds / delayStep.nanoseconds
        return quality.delay.lowerBound + delayStep * random(in: 0...Int(steps))
    }

    /// When bytes that TCP is given now reach the other machine. It repeats what is lost, ever more slowly.
    func arrival(ofSegment byteCount: Int, from source: SimulatedMachine, to target: SimulatedMachine) -> Instant {
        let quality = quality(source, target)
        var arrival = departure(of: byteCount, from: source, to: target) + randomDelay(quality)
        guard quality.loss > 0, quality.loss < 1,
            (0...byteCount / Self.packetSize).contains(where: { _ in happens(quality.loss) })
        else { return arrival }
        var timeout = Self.retransmissionTimeout
        repeat {
            arrival += timeout
            timeout = timeout * 2
        } while timeout < Self.longestRetransmissionTimeout && happens(quality.loss)
        return arrival
    }

    /// Gives `nil` for a datagram that is lost, as one is that finds the link's queue full.
    func arrival(ofDatagram byteCount: Int, from source: SimulatedMachine, to target: SimulatedMachine) -> Instant? {
        let quality = quality(source, target)
        let wait = busyUntil[[source.address, target.address], default: now] - now
        guard !happens(datagramLoss), !happens(quality.loss), wait <= quality.timeToCarry(quality.bufferSize * 2)
        else { return nil }
        return departure(of: byteCount, from: source, to: target) + randomDelay(quality)
    }

    private func departure(of byteCount: Int, from source: SimulatedMachine, to target: SimulatedMachine) -> Instant {
        let span = quality(source, target).timeToCarry(byteCount)
        guard span > .zero else { return now }
        let direction = [source.address, target.address]
        let end = max(busyUntil[direction] ?? now, now) + span
        busyUntil[direction] = end
        return end
    }
}

extension SeededGenerator {
    mutating func bytes(_ count: Int) -> [UInt8] { (0..<count).map { _ in UInt8(truncatingIfNeeded: next()) } }
}
