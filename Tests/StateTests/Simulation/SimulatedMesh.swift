@testable import VicinityState

/// What a group gives its layer: links that keep their order, wait through an outage, and end at each side by itself.
final class SimulatedMesh {
    private final class End {
        let process: SimulatedProcess
        var isOpen: Bool = true
        var arriving: ArraySlice<(time: Time, message: Message)> = []

        init(_ process: SimulatedProcess) { self.process = process }
    }

    private final class Link {
        let ends: [End]
        var blockedSince: Time?
        /// A death is seen only on a link that has worked until then.
        var mayShowDeath: Bool = true

        init(_ first: SimulatedProcess, _ second: SimulatedProcess) { ends = [End(first), End(second)] }

        func joins(_ first: Device, _ second: Device) -> Bool {
            ends.contains { $0.process.device == first } && ends.contains { $0.process.device == second }
        }
    }

    var now: Time = 0
    /// Devices reach only those on their side.
    var sides: [Device: Int] = [:] { didSet { noteBlocks() } }
    var blockedPairs: [Set<Device>] = [] { didSet { noteBlocks() } }
    private var dice: Dice
    private var links: [Link] = []
    private let longestDelay: Int
    private let timeout: Time
    private let usesBytes: Bool

    init(seed: UInt64) {
        dice = Dice(state: seed)
        longestDelay = [2, 10, 40, 150][dice.roll(4)]
        timeout = [3, 8, 30][dice.roll(3)] * 1000 * Timing.millisecond
        usesBytes = dice.chance(20)
    }

    var nextArrival: Time? {
        var earliest: Time?
        for link in links where link.blockedSince == nil {
            for end in link.ends {
                guard let time = end.arriving.first?.time else { continue }
                earliest = min(earliest ?? .max, max(time, end.process.frozenUntil))
            }
        }
        return earliest
    }

    func send(_ message: Message, from process: SimulatedProcess, to device: Device) throws {
        guard let (link, own) = openEnd(of: process, to: device), link.ends[1 - own].isOpen else { return }
        if usesBytes {
            var (writer, splitter) = (ByteWriter(), FrameSplitter())
            writer.frame(message)
            try require(splitter.take(writer.bytes) == [message], "a message reads back as it was written")
        }
        link.ends[1 - own].arriving.append((now + dice.milliseconds(upTo: longestDelay), message))
    }

    func deliver() {
        for link in links where link.blockedSince == nil {
            for (place, end) in link.ends.enumerated() where end.process.frozenUntil <= now {
                while let (time, message) = end.arriving.first, time <= now {
                    end.arriving.removeFirst()
                    input(to: end.process) { $0.receive(message, from: link.ends[1 - place].process.device) }
                }
            }
        }
    }

    /// Some of what a process has sent arrives after its end. Only a kill can be seen.
    func endLinks(of process: SimulatedProcess, isKilled: Bool) {
        for link in links {
            guard let own = link.ends.firstIndex(where: { $0.process === process }), link.ends[own].isOpen else {
                continue
            }
            link.mayShowDeath = isKilled && link.blockedSince == nil && dice.chance(90)
            let other: End = link.ends[1 - own]
            if isKilled { other.arriving = other.arriving.prefix(dice.roll(other.arriving.count + 1)) }
            close(link, at: own)
        }
    }

    /// Ends one side of a link as if the other's process had died.
    func mistakeForDead(_ victim: SimulatedProcess, by judge: SimulatedProcess) {
        guard let (link, own) = openEnd(of: judge, to: victim.device) else { return }
        input(to: judge) { $0.noteDeath(of: victim.device) }
        close(link, at: own)
    }

    func breakSomeLink() {
        if let link = dice.pick(links) { close(link, at: dice.roll(2)) }
    }

    /// Ends the links that have timed out or lost their other side, and makes those that are missing.
    func tend(among processes: [SimulatedProcess]) {
        for link in links {
            for (place, end) in link.ends.enumerated() where end.isOpen && dice.chance(40) {
                let other: End = link.ends[1 - place]
                if let since = link.blockedSince {
                    if now - since > timeout { close(link, at: place) }
                } else if !other.isOpen, end.arriving.isEmpty {
                    let isSeen: Bool = link.mayShowDeath && !other.process.isAlive
                    if isSeen { input(to: end.process) { $0.noteDeath(of: other.process.device) } }
                    close(link, at: place)
                }
            }
        }
        links.removeAll { $0.ends.allSatisfy { !$0.isOpen } }
        for (place, first) in processes.enumerated() where first.isActive {
            for second in processes[(place + 1)...] where second.isActive && reaches(first.device, second.device) {
                guard !links.contains(where: { $0.joins(first.device, second.device) }), dice.chance(30) else {
                    continue
                }
                links.append(Link(first, second))
                input(to: first) { $0.linkBegan(to: second.device) }
                input(to: second) { $0.linkBegan(to: first.device) }
            }
        }
    }

    func input(to process: SimulatedProcess, _ feed: (Replica) -> Void) {
        guard process.isAlive else { return }
        process.replica.now = now
        feed(process.replica)
        process.nextTurn = now
    }

    private func close(_ link: Link, at place: Int) {
        let end: End = link.ends[place]
        guard end.isOpen else { return }
        (end.isOpen, end.arriving) = (false, [])
        input(to: end.process) { $0.linkEnded(to: link.ends[1 - place].process.device) }
    }

    private func openEnd(of process: SimulatedProcess, to device: Device) -> (link: Link, place: Int)? {
        for link in links {
            for place in 0...1 where link.ends[place].process === process && link.ends[place].isOpen {
                if link.ends[1 - place].process.device == device { return (link, place) }
            }
        }
        return nil
    }

    private func reaches(_ first: Device, _ second: Device) -> Bool {
        sides[first, default: 0] == sides[second, default: 0] && !blockedPairs.contains([first, second])
    }

    private func noteBlocks() {
        for link in links {
            let isOpen: Bool = reaches(link.ends[0].process.device, link.ends[1].process.device)
            link.blockedSince = isOpen ? nil : link.blockedSince ?? now
        }
    }
}
