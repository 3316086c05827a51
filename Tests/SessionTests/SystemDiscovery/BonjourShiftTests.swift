import Testing

@testable import Session

struct BonjourShiftTests {
    var bench: BonjourBench<BonjourSearch>

    init() throws { bench = try BonjourBench() }

    mutating func addResolved(_ count: Int) throws {
        for number in 0..<count {
            bench.list("peer\(number)")
            try bench.resolve("peer\(number)")
        }
    }

    @Test mutating func aCrowdIsFoundWithoutWaitingAndWithin65Connections() throws {
        try addResolved(40)
        #expect(bench.takeSightings() == (try (0..<40).map { try sighting("peer\($0)") }))
        #expect(bench.mostOpen == 65)
    }

    @Test mutating func servicesThatAllHaveAPlaceNeedNoTimer() throws {
        try addResolved(16)
        #expect(bench.rules.nextDeadline == nil)
    }

    @Test mutating func aChangeToAWaitingServiceIsSeenAtItsNextShift() throws {
        try addResolved(17)
        _ = bench.takeNotices()
        try #require(try !bench.isFollowing("peer0"))
        bench.wait(.seconds(10))
        try bench.locate("peer0")
        try bench.answer("peer0", address: "192.0.2.9")
        bench.wait(.seconds(1))
        #expect(bench.takeSightings() == [try sighting("peer0", at: ["192.0.2.9:4000"])])
    }

    @Test mutating func aWaitingServiceInDoubtGetsAShiftAtOnce() throws {
        try addResolved(17)
        try #require(try !bench.isFollowing("peer0"))
        bench.rules.reconfirm(instanceName: "peer0", now: bench.now)
        bench.settle()
        #expect(try bench.isFollowing("peer0"))
    }

    @Test mutating func servicesThatNeverResolveMakeWay() throws {
        for number in 0..<32 { bench.list("junk\(number)") }
        bench.list("den")
        bench.wait(.seconds(6))
        #expect(try bench.isFollowing("den"))
    }

    @Test mutating func aSearchGivesUpPlacesToAnother() throws {
        try addResolved(16)
        bench.rules.places = 8
        bench.settle()
        #expect(bench.open.count == 1 + 8 * 4)
    }

    @Test mutating func servicesBeyondTheLimitWaitWithOneWarning() throws {
        for number in 0..<520 { bench.list("junk\(number)") }
        for number in 0..<519 { bench.list("junk\(number)", isAdded: false) }
        #expect(bench.open == [bench.browse, try bench.query("junk519", .srv), try bench.query("junk519", .txt)])
        #expect(bench.warnings.count == 1)
    }
}
