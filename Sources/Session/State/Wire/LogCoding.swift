// Entries and snapshots as bytes. docs/reference/state-protocol.md gives the format.

extension Term {
    init(from reader: inout Reader) throws { self.init(round: try reader.number(), owner: try reader.word()) }

    func write(to writer: inout ByteWriter) {
        writer.number(round)
        writer.word(owner)
    }
}

extension Position {
    init(from reader: inout Reader) throws { self.init(term: try Term(from: &reader), index: try reader.number()) }

    func write(to writer: inout ByteWriter) {
        term.write(to: &writer)
        writer.number(index)
    }
}

extension Member {
    fileprivate init(from reader: inout Reader) throws {
        self.init(device: try reader.word(), incarnation: try reader.word())
    }

    fileprivate func write(to writer: inout ByteWriter) {
        writer.word(device)
        writer.word(incarnation)
    }
}

extension CallID {
    init(from reader: inout Reader) throws { self.init(caller: try reader.word(), number: try reader.number()) }

    func write(to writer: inout ByteWriter) {
        writer.word(caller)
        writer.number(number)
    }
}

extension Outcome {
    fileprivate init(from reader: inout Reader) throws {
        self.init(Kind(rawValue: try reader.byte()) ?? .forgotten, try reader.counted())
    }

    fileprivate func write(to writer: inout ByteWriter) {
        writer.byte(kind.rawValue)
        writer.counted(body)
    }
}

extension Entry {
    init(from reader: inout Reader) throws {
        self.init(
            term: try Term(from: &reader), members: try reader.optional { try $0.list(Member.init) },
            answers: try reader.list {
                Answer(call: try CallID(from: &$0), floor: try $0.number(), outcome: try Outcome(from: &$0))
            }, patch: try reader.optional { try Patch(from: &$0) })
    }

    func write(to writer: inout ByteWriter) {
        term.write(to: &writer)
        writer.optional(members) { $0.list($1) { $1.write(to: &$0) } }
        writer.list(answers) { writer, answer in
            answer.call.write(to: &writer)
            writer.number(answer.floor)
            answer.outcome.write(to: &writer)
        }
        writer.optional(patch) { $1.write(to: &$0) }
    }
}

extension History {
    init(from reader: inout Reader) throws {
        self.init(
            origin: try reader.word(), earlierTerms: try reader.list(Position.init), head: try Position(from: &reader),
            lastChange: try Position(from: &reader), actionCount: try reader.number())
    }

    func write(to writer: inout ByteWriter) {
        writer.word(origin)
        writer.list(earlierTerms) { $1.write(to: &$0) }
        head.write(to: &writer)
        lastChange.write(to: &writer)
        writer.number(actionCount)
    }
}

extension Snapshot {
    init(from reader: inout Reader) throws {
        self.init(
            history: try History(from: &reader), members: try reader.list(Member.init),
            calls: try CallRecord(from: &reader), value: try Node(from: &reader))
    }

    func write(to writer: inout ByteWriter) {
        history.write(to: &writer)
        writer.list(members) { $1.write(to: &$0) }
        calls.write(to: &writer)
        value.write(to: &writer)
    }
}

extension CallRecord {
    fileprivate init(from reader: inout Reader) throws {
        let callers: [Caller] = try reader.list { reader in
            Caller(
                id: try reader.word(), floor: try reader.number(),
                lastIndex: try reader.number(),
                outcomes: try reader.list { Caller.Kept(number: try $0.number(), outcome: try Outcome(from: &$0)) })
        }
        self.init(callers: callers, forgottenThrough: try reader.number())
    }

    fileprivate func write(to writer: inout ByteWriter) {
        writer.list(callers) { writer, caller in
            writer.word(caller.id)
            writer.number(caller.floor)
            writer.number(caller.lastIndex)
            writer.list(caller.outcomes) { writer, kept in
                writer.number(kept.number)
                kept.outcome.write(to: &writer)
            }
        }
        writer.number(forgottenThrough)
    }
}
