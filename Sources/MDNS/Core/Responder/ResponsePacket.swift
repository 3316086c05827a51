/// As many answers as fit in one datagram, each with its additional records.
struct ResponsePacket {
    private struct Entry {
        let handle: RecordHandle
        let records: [ResourceRecord]
        var isAnswer: Bool
    }

    private let view: ZoneView
    private var entries: [Entry] = []
    private var positions: [RecordHandle: Int] = [:]
    private var accompaniedHost: ClaimID?
    /// Takes the records in the order that they come, only to measure them: compression saves the same in any order.
    private var gauge: DNSMessageWriter
    /// Set when one answer is too large to share a datagram.
    private var isOversized: Bool = false

    init(_ view: ZoneView) {
        self.view = view
        gauge = DNSMessageWriter(flags: .response, budget: view.link.messageBudget)
    }

    var isEmpty: Bool { entries.isEmpty }
    var handles: some Sequence<RecordHandle> { entries.lazy.map(\.handle) }

    /// Adds an answer and those of its additionals that `mayAdd` allows. An empty packet never refuses.
    mutating func add(_ answer: RecordHandle, mayAdd: (RecordHandle) -> Bool) -> Bool {
        if let position = positions[answer] {
            entries[position].isAnswer = true
            return true
        }
        guard !isOversized else { return false }
        let (count, checkpoint): (Int, DNSMessageWriter.Checkpoint) = (entries.count, gauge.checkpoint)
        guard append(answer, isAnswer: true) else {
            guard isEmpty else { return false }
            entries = [Entry(handle: answer, records: view.records(for: answer), isAnswer: true)]
            isOversized = true
            return true
        }
        var additionals: [RecordHandle] = view.additionals(for: answer)
        let host: ClaimID? = view.host(accompanying: answer)
        if let host, host != accompaniedHost { additionals += view.addressHandles(of: host) }
        for handle in additionals where positions[handle] == nil && mayAdd(handle) {
            // The first answer keeps what fits. A later one moves to the next packet whole.
            if append(handle, isAnswer: false) || count == 0 { continue }
            for entry in entries[count...] { positions[entry.handle] = nil }
            entries.removeSubrange(count...)
            gauge.rollBack(to: checkpoint)
            return false
        }
        accompaniedHost = host ?? accompaniedHost
        return true
    }

    /// One datagram, unless a single set of records needs more (RFC 6762 §10.2, §17).
    func encoded(id: UInt16 = 0) -> [[UInt8]] {
        if isOversized {
            let message: DNSMessage = DNSMessage(id: id, flags: .response, answers: entries[0].records)
            return (try? message.encoded(budget: view.link.messageBudget)) ?? []
        }
        if id == 0, entries.allSatisfy(\.isAnswer) { return [gauge.bytes] }
        var writer: DNSMessageWriter = DNSMessageWriter(id: id, flags: .response, budget: gauge.budget)
        for section in [DNSMessage.Section.answer, .additional] {
            for entry in entries where entry.isAnswer == (section == .answer) {
                for record in entry.records { _ = writer.append(record, to: section) }
            }
        }
        return [writer.bytes]
    }

    private mutating func append(_ handle: RecordHandle, isAnswer: Bool) -> Bool {
        let records: [ResourceRecord] = view.records(for: handle)
        guard !records.isEmpty else { return true }
        guard gauge.append(whole: records, to: .answer) else { return false }
        positions[handle] = entries.count
        entries.append(Entry(handle: handle, records: records, isAnswer: isAnswer))
        return true
    }
}

extension DNSMessageWriter {
    /// Appends all of the records or none.
    mutating func append(whole records: [ResourceRecord], to section: DNSMessage.Section) -> Bool {
        let start: Checkpoint = checkpoint
        if records.allSatisfy({ append($0, to: section) }) { return true }
        rollBack(to: start)
        return false
    }
}
