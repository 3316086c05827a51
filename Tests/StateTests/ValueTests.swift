import Foundation
import Testing

@testable import VicinityState

struct ValueTests {
    enum Phase: Codable, Equatable {
        case lobby
        case asking(question: String, limit: Double?)
    }

    struct Everything: Codable, Equatable {
        var flag: Bool = true
        var small: Int8 = .min
        var least: Int64 = .min
        var most: UInt64 = .max
        var ratio: Float = 0.1
        var far: Double = -.infinity
        var data: Data = Data([0, 255])
        var bytes: [UInt8] = [1, 2]
        var date: Date = Date(timeIntervalSince1970: 1.5)
        var link: URL? = URL(string: "https://example.org/a")
        var token: UUID = UUID()
        var price: Decimal = 1.25
        var pause: Duration = .milliseconds(5)
        var span: ClosedRange<Int> = 1...2
        var phase: Phase = .lobby
        var gaps: [Int?] = [nil, 1]
        var tags: Set<String> = ["a", "b"]
        var byName: [String: Int] = ["default": 1]
        var byPair: [[Int]: String] = [[1]: "one", [2]: "two"]
    }

    @Test func everyKindOfValueReadsBack() throws {
        let value = Everything()
        let node = try Node(wireBytes: NodeEncoder.encode(value).wireBytes)
        #expect(try NodeDecoder(node: node).decode(Everything.self) == value)
    }

    @Test func defaultsDoNotBringBackANilAKeyOrACase() throws {
        let value = Everything(link: nil, phase: .asking(question: "?", limit: nil), byName: [:])
        let decoder = NodeDecoder(node: try NodeEncoder.encode(value), defaults: try NodeEncoder.encode(Everything()))
        #expect(try decoder.decode(Everything.self) == value)
    }

    @Test func equalSetsAndDictionariesGiveEqualTrees() throws {
        var (roomy, pairs) = (Set<Int>(minimumCapacity: 5000), [[Int]: Int](minimumCapacity: 5000))
        roomy.formUnion(0..<100)
        for number in 0..<100 { pairs[[number]] = number }
        #expect(try NodeEncoder.encode(roomy) == NodeEncoder.encode(Set(0..<100)))
        #expect(try NodeEncoder.encode(pairs) == NodeEncoder.encode(Dictionary(pairs.map { ($0, $1) }) { $1 }))
    }

    @Test func aValueThatIsTooDeepIsRefusedByItsWriter() throws {
        struct Chain: Codable { var next: [Chain] }
        func chain(_ length: Int) -> Chain { (0..<length).reduce(Chain(next: [])) { rest, _ in Chain(next: [rest]) } }
        #expect(throws: Never.self) { try Node(wireBytes: NodeEncoder.encode(chain(31)).wireBytes) }
        #expect(throws: CodingFailure.self) { try NodeEncoder.encode(chain(32)) }
    }

    @Test func aSmallChangeToALargeValueIsASmallPatch() throws {
        struct Large: Codable {
            var rows: [[String: Int]] = (0..<2000).map { ["number": $0] }
            var text: String = String(repeating: "é", count: 50_000)
            var data: Data = Data(count: 100_000)
            var set: Set<Int> = Set(0..<2000)
        }
        let changes: [(inout Large) -> Void] = [
            { $0.rows[1000]["number"] = 0 }, { $0.rows.remove(at: 500) }, { $0.rows.insert([:], at: 0) },
            { $0.text = "è" + $0.text.dropFirst() }, { $0.data[70_000] = 1 }, { $0.set.insert(-1) },
        ]
        let old: Node = try NodeEncoder.encode(Large())
        for change in changes {
            var (value, patched) = (Large(), old)
            change(&value)
            let new: Node = try NodeEncoder.encode(value)
            let patch: Patch = try #require(Patch(from: old, to: new))
            patch.apply(to: &patched)
            #expect(patch.wireSize < 40)
            #expect(patched == new)
        }
    }

    @Test func aPatchTurnsAnyTreeIntoAnyOther() throws {
        var dice = Dice(state: 1)
        for _ in 0..<2000 {
            var (old, writer) = (Self.tree(&dice), ByteWriter())
            let new: Node = Self.tree(&dice)
            if let patch = Patch(from: old, to: new) {
                patch.write(to: &writer)
                var reader = Reader(writer.bytes[...])
                try Patch(from: &reader).apply(to: &old)
            }
            #expect(old == new)
        }
    }

    @Test func damagedMessagesAreRefusedOrTakenWithoutATrap() throws {
        var dice = Dice(state: 2)
        let member = Member(device: 1, incarnation: 1)
        let term = Term(round: 1, owner: 1)
        var refusedCount = 0
        for _ in 0..<2000 {
            let snapshot: Snapshot = .first(Self.tree(&dice), by: member, in: term)
            let answer = Answer(call: CallID(caller: 1, number: 1), floor: 1, outcome: Outcome(.done))
            let patch = Patch(from: snapshot.value, to: Self.tree(&dice))
            let append = Append(
                term: term, attempt: 0, previous: snapshot.history.head,
                entries: [Entry(term: term, members: [member], answers: [answer], patch: patch)], commitIndex: 2,
                time: 0, wantsReceipt: true, seeksSuccessor: false, grantedLeave: 0)
            let standing = Standing(incarnation: 1, version: 1, role: .hosting, leave: 0, history: snapshot.history)
            var (writer, splitter) = (ByteWriter(), FrameSplitter())
            for message in [.hello, .standing(standing), .snapshot(snapshot), Message.append(append)] {
                writer.frame(message)
            }
            writer.bytes[dice.roll(writer.bytes.count)] = UInt8(dice.roll(256))
            let replica: Replica = SimulatedProcess(on: 2, seed: 1, canHost: true, limits: Limits()).replica
            replica.linkBegan(to: 1)
            do { for message in try splitter.take(writer.bytes) { replica.receive(message, from: 1) } } catch {
                refusedCount += 1
            }
            replica.settle()
        }
        #expect((100..<1900).contains(refusedCount))
    }

    @Test func aLogKeepsABoundedTailAndOnlyTheAnswersThatAreAwaited() {
        let term = Term(round: 1, owner: 1)
        let log = Log(.first(.null, by: Member(device: 1, incarnation: 1), in: term), limits: Limits())
        for number in 1...10_000 as ClosedRange<UInt64> {
            let answer = Answer(call: CallID(caller: 1, number: number), floor: number, outcome: Outcome(.done))
            log.append(Entry(term: term, answers: [answer]))
            log.commit(to: log.last.index)
        }
        #expect(log.position(at: 6000) == nil)
        #expect(log.position(at: 9000) != nil)
        #expect(log.committed.calls.callers.map(\.outcomes.count) == [1])
    }

    private static func tree(_ dice: inout Dice, depth: Int = 0) -> Node {
        switch depth == 0 ? 4 + dice.roll(2) : dice.roll(depth < 3 ? 6 : 4) {
        case 0: return [.null, .bool(true), .number(.nan)][dice.roll(3)]
        case 1: return .integer(Int64(dice.roll(3)) - 1)
        case 2: return .text((0..<30 + dice.roll(6)).map { _ in dice.chance(95) ? "é" : "è" }.joined())
        case 3: return .bytes((0..<dice.roll(5)).map { _ in UInt8(dice.roll(2)) })
        case 4: return .list((0..<dice.roll(4)).map { _ in tree(&dice, depth: depth + 1) })
        default:
            let names: [String] = ["a", "b", "c"].filter { _ in dice.chance(70) }
            return .record(Dictionary(uniqueKeysWithValues: names.map { ($0, tree(&dice, depth: depth + 1)) }))
        }
    }
}
