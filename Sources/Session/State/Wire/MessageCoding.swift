// Messages as bytes. docs/reference/state-protocol.md gives the format.

extension Message {
    /// Gives `nil` for a kind that a later version added. Bytes after the last field are left for such a version too.
    init?(from reader: inout Reader) throws {
        switch try reader.byte() {
        case 1: self = .hello
        case 2: self = .standing(try Standing(from: &reader))
        case 3: self = .snapshot(try Snapshot(from: &reader))
        case 4: self = .fetch
        case 5: self = .pulse
        case 6: self = .append(try Append(from: &reader))
        case 7:
            self = .receipt(
                Receipt(
                    term: try Term(from: &reader), attempt: try reader.number(), isAccepted: try reader.flag(),
                    index: try reader.number(), volunteers: try reader.flag()))
        case 8: self = .ballot(try Term(from: &reader), last: try Position(from: &reader), isTrial: try reader.flag())
        case 9: self = .vote(try Term(from: &reader), isTrial: try reader.flag())
        case 10: self = .outdated(try Term(from: &reader))
        case 11: self = .takeOver(try Term(from: &reader))
        case 12: self = .request(try Request(from: &reader))
        default: return nil
        }
    }

    func write(to writer: inout ByteWriter) {
        switch self {
        case .hello: writer.byte(1)
        case .standing(let standing):
            writer.byte(2)
            standing.write(to: &writer)
        case .snapshot(let snapshot):
            writer.byte(3)
            snapshot.write(to: &writer)
        case .fetch: writer.byte(4)
        case .pulse: writer.byte(5)
        case .append(let append):
            writer.byte(6)
            append.write(to: &writer)
        case .receipt(let receipt):
            writer.byte(7)
            receipt.term.write(to: &writer)
            writer.number(receipt.attempt)
            writer.flag(receipt.isAccepted)
            writer.number(receipt.index)
            writer.flag(receipt.volunteers)
        case .ballot(let term, let last, let isTrial):
            writer.byte(8)
            term.write(to: &writer)
            last.write(to: &writer)
            writer.flag(isTrial)
        case .vote(let term, let isTrial):
            writer.byte(9)
            term.write(to: &writer)
            writer.flag(isTrial)
        case .outdated(let term):
            writer.byte(10)
            term.write(to: &writer)
        case .takeOver(let term):
            writer.byte(11)
            term.write(to: &writer)
        case .request(let request):
            writer.byte(12)
            request.write(to: &writer)
        }
    }
}

extension Standing {
    fileprivate init(from reader: inout Reader) throws {
        self.init(
            incarnation: try reader.word(), version: try reader.number(),
            role: Role(rawValue: try reader.byte()) ?? .adrift, leave: try reader.number(),
            history: try reader.optional(History.init))
    }

    fileprivate func write(to writer: inout ByteWriter) {
        writer.word(incarnation)
        writer.number(version)
        writer.byte(role.rawValue)
        writer.number(leave)
        writer.optional(history) { $1.write(to: &$0) }
    }
}

extension Append {
    fileprivate init(from reader: inout Reader) throws {
        self.init(
            term: try Term(from: &reader), attempt: try reader.number(), previous: try Position(from: &reader),
            entries: try reader.list(Entry.init), commitIndex: try reader.number(), time: Time(try reader.number()),
            wantsReceipt: try reader.flag(), seeksSuccessor: try reader.flag(), grantedLeave: try reader.number())
    }

    fileprivate func write(to writer: inout ByteWriter) {
        term.write(to: &writer)
        writer.number(attempt)
        previous.write(to: &writer)
        writer.list(entries) { $1.write(to: &$0) }
        writer.number(commitIndex)
        writer.number(time)
        writer.flag(wantsReceipt)
        writer.flag(seeksSuccessor)
        writer.number(grantedLeave)
    }
}

extension Request {
    fileprivate init(from reader: inout Reader) throws {
        self.init(
            term: try Term(from: &reader), call: try CallID(from: &reader), floor: try reader.number(),
            since: try reader.number(), deadline: Time(try reader.number()),
            action: Action(name: try reader.text(), body: try reader.counted()))
    }

    fileprivate func write(to writer: inout ByteWriter) {
        term.write(to: &writer)
        call.write(to: &writer)
        writer.number(floor)
        writer.number(since)
        writer.number(deadline)
        writer.counted(action.name.utf8)
        writer.counted(action.body)
    }
}
