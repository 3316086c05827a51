import DNSWire
import Testing

struct PropertyTests {
    @Test(arguments: 1...4 as ClosedRange<UInt64>)
    func anyMessageSurvivesARoundTrip(seed: UInt64) throws {
        var random = Seeded(state: seed)
        for _ in 0..<75 {
            let message = random.message()
            let bytes = try message.encoded()
            #expect(try DNSMessage(decoding: bytes) == message)
            #expect(Invariants.broken(byMessage: bytes) == nil, "\(bytes)")
        }
    }

    @Test func everyTruncationIsAnErrorWithinTheBytesThatRemain() {
        for bytes in Fixture.payloads {
            let accepted = (0..<bytes.count).filter { length in
                do throws(DNSDecodingError) {
                    _ = try DNSMessage(decoding: bytes[..<length])
                    return true
                } catch {
                    return error.offset > length
                }
            }
            #expect(accepted.isEmpty, "\(bytes)")
        }
    }

    @Test(arguments: 1...4 as ClosedRange<UInt64>)
    func aMutatedMessageIsRefusedOrWrittenBackExactly(seed: UInt64) throws {
        var random = Seeded(state: seed)
        var readable = 0
        for round in 0..<400 {
            let original = round.isMultiple(of: 2) ? random.pick(Fixture.payloads) : try random.message().encoded()
            let bytes = random.mutate(original)
            #expect(Invariants.broken(byMessage: bytes) == nil, "\(bytes)")
            if (try? DNSMessage(decoding: bytes)) != nil { readable += 1 }
        }
        #expect((50...350).contains(readable), "the mutations should reach both outcomes")
    }

    @Test(arguments: Fixture.all)
    func aCaptureCutAnywhereGivesWhatCameBefore(fixture: Fixture) throws {
        let bytes = Array(try fixture.bytes().prefix(1200))
        let whole = Reading(bytes).datagrams
        try #require(!whole.isEmpty)
        var counts: [Int] = []
        for length in 4...bytes.count {
            let reading = Reading(Array(bytes[..<length]))
            #expect(reading.error == nil && whole.starts(with: reading.datagrams))
            counts.append(reading.datagrams.count)
        }
        #expect(counts == counts.sorted() && Set(counts).count == whole.count + 1)
    }

    @Test(arguments: Fixture.all)
    func aMutatedCaptureReadsTheSameInPiecesOfAnySize(fixture: Fixture) throws {
        var random = Seeded(state: 1)
        let original = try fixture.bytes()
        for _ in 0..<150 {
            let bytes = random.mutate(Array(original.prefix(200 + random.below(4000))))
            #expect(Invariants.broken(byCapture: bytes) == nil, "\(bytes)")
        }
    }
}
