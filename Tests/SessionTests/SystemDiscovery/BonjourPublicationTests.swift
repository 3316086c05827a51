import Testing

@testable import Session

struct BonjourPublicationTests {
    var service: ServiceDescription

    init() throws { service = ServiceDescription(name: "Den", type: try ServiceType("demo"), port: 4000) }

    func start(refusing fault: BonjourFault? = nil) -> BonjourBench<BonjourPublication> {
        var bench = BonjourBench(BonjourPublication(service, generator: SeededGenerator(seed: 1)))
        bench.refusal = { _ in fault }
        bench.settle()
        return bench
    }

    @Test func eachNameIsReportedOnceAndThenNothingIsDue() {
        var bench = start()
        for name in ["Den", "Den", "Den (2)"] { bench.reply(.registered(name: name), to: .register(service)) }
        #expect(bench.takeNotices() == [.published(name: "Den"), .published(name: "Den (2)")])
        #expect(bench.attempts.count == 1)
        #expect(bench.rules.nextDeadline == nil)
    }

    @Test func aConflictOnThisMachineTakesTheNextNumber() {
        var bench = start()
        bench.reply(.failed(.nameConflict), to: .register(service))
        var renamed: ServiceDescription = service
        renamed.name = "Den (2)"
        #expect(bench.open == [.register(renamed)])
    }

    @Test func endlessConflictsBackOff() {
        var bench = start(refusing: .nameConflict)
        bench.wait(.seconds(60))
        #expect(bench.attempts.count < 60)
        #expect(bench.takeNotices().map(\.failureCode) == [.network])
    }

    @Test(arguments: [BonjourReply.registered(name: "Den #2"), .failed(.nameConflict)])
    mutating func aServiceThatMustKeepItsNameFails(reply: BonjourReply) {
        service.onConflict = .fail
        var bench = start()
        bench.reply(reply, to: .register(service))
        bench.wait(.seconds(60))
        #expect(bench.takeNotices().map(\.failureCode) == [.network])
        #expect(bench.open == [])
    }

    @Test func onlyTheLatestTXTRecordIsSent() {
        var bench = start()
        bench.rules.update(txt: ["a": "1"])
        bench.rules.update(txt: ["a": "2"])
        bench.wait(.seconds(60))
        #expect(bench.replacedTXT == [["a": "2"]])
    }

    @Test func anUpdateThatIsRefusedWhileTheAlertIsUpGoesIntoANewRegistration() {
        var bench = start()
        var latest: ServiceDescription = service
        for txt: TXTRecord in [["a": "1"], ["a": "2"]] {
            bench.rules.update(txt: txt)
            bench.settle()
            bench.reply(.failed(.badParam), to: .register(latest))
            latest.txt = txt
            #expect(bench.open == [.register(latest)])
        }
        bench.reply(.registered(name: "Den"), to: .register(latest))
        #expect(bench.takeNotices() == [.published(name: "Den")])
        #expect(bench.warnings.isEmpty)
    }

    @Test func aRecordThatIsRefusedInANewRegistrationTooIsAFailure() {
        var bench = start()
        bench.rules.update(txt: ["a": "1"])
        bench.settle()
        bench.refusal = { _ in .badParam }
        bench.reply(.failed(.badParam), to: .register(service))
        bench.wait(.seconds(60))
        #expect(bench.takeNotices().map(\.failureCode) == [.invalidArgument])
        #expect(bench.attempts.count == 2)
    }

    @Test func aRestartIsOneWarningAndKeepsTheWonNameAndTheLatestTXTRecord() {
        var bench = start()
        bench.reply(.registered(name: "Den (2)"), to: .register(service))
        bench.refusal = { _ in .serviceNotRunning }
        bench.reply(.failed(.defunctConnection), to: .register(service))
        bench.rules.update(txt: ["a": "1"])
        bench.wait(.seconds(30))
        bench.refusal = { _ in nil }
        bench.wait(.seconds(4))
        let again = ServiceDescription(name: "Den (2)", type: service.type, port: 4000, txt: ["a": "1"])
        bench.reply(.registered(name: "Den (2)"), to: .register(again))
        #expect(bench.takeNotices() == [.published(name: "Den (2)")])
        #expect(bench.warnings.count == 1)
    }

    @Test func aDaemonThatWasNeverThereIsOneFailureAndIsTriedLessAndLess() {
        var bench = start(refusing: .serviceNotRunning)
        bench.wait(.seconds(12))
        #expect(bench.takeNotices().map(\.failureCode) == [.network])
        #expect(bench.attempts.map(\.time) == [0, 125, 375, 875, 1_875, 3_875, 7_875, 11_875])
    }

    @Test func aDaemonThatAcceptsAndHangsUpIsBackedOffFromUntilItStays() {
        var bench = start()
        for wait in [125, 250, 500, 1_000] {
            bench.reply(.failed(.unknown), to: .register(service))
            #expect(bench.rules.nextDeadline == bench.now + .milliseconds(wait))
            bench.wait(.milliseconds(wait))
        }
        bench.wait(.seconds(10))
        bench.reply(.failed(.unknown), to: .register(service))
        #expect(bench.rules.nextDeadline == bench.now + .milliseconds(125))
    }

    @Test func aDenialIsReportedOnceAndSoIsTheRecovery() {
        var bench = start()
        bench.reply(.registered(name: "Den"), to: .register(service))
        _ = bench.takeNotices()
        for _ in 0..<5 {
            bench.reply(.failed(.policyDenied), to: .register(service))
            bench.wait(.seconds(4))
        }
        #expect(bench.takeNotices().map(\.failureCode) == [.permissionDenied])
        bench.reply(.registered(name: "Den"), to: .register(service))
        #expect(bench.takeNotices() == [.published(name: "Den")])
    }

    @Test func aRequestThatCanNeverWorkIsNotRepeated() {
        var bench = start(refusing: .badParam)
        bench.wait(.seconds(60))
        #expect(bench.takeNotices().map(\.failureCode) == [.invalidArgument])
        #expect(bench.attempts.count == 1)
    }
}
