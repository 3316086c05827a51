import Testing

@testable import Session

struct ConnectionLifeTests {
    @Test func anAnswerMayTakeAlmostTheWholeTimeout() throws {
        let pair = try ConnectionPair()
        pair.invite(timeout: .seconds(30))
        pair.run(for: .milliseconds(29_999))
        pair.accept()
        pair.exchange()
        pair.inviter.connection.confirm(now: pair.now)
        pair.run(for: .seconds(60))
        #expect([pair.inviter.connection.phase, pair.receiver.connection.phase] == [.connected, .connected])
    }

    @Test func anUnansweredInvitationTimesOutOnBothSides() throws {
        let pair = try ConnectionPair()
        pair.invite(timeout: .seconds(30))
        pair.run(for: .seconds(30))
        #expect([pair.inviter.ending?.code, pair.receiver.ending?.code] == [.timedOut, .timedOut])
    }

    @Test(arguments: [(CloseReason.timedOut, SessionError.Code.timedOut), (.cancelled, .cancelled)])
    func anAnswerThatCrossesTheInvitersGoodbyeConnectsNobody(reason: CloseReason, code: SessionError.Code) throws {
        let pair = try ConnectionPair()
        pair.invite()
        pair.accept()
        pair.inviter.connection.close(reason, because: .disconnectedHere)
        pair.exchange()
        #expect(pair.receiver.ending?.code == code)
        #expect(!(pair.inviter.events + pair.receiver.events).contains(.connected))
    }

    @Test func aPeerCannotKeepAnInvitationOpenForMoreThanAnHour() throws {
        let pair = try ConnectionPair()
        pair.invite(timeout: .seconds(1_000_000))
        #expect(pair.receiver.events.contains(.invited(InviteRequest(timeout: .seconds(3600)))))
    }

    @Test func theLargestContextArrives() throws {
        let pair = try ConnectionPair()
        pair.invite(context: patternedBytes(60_000))
        #expect(pair.receiver.events.contains(.context(patternedBytes(60_000))))
    }

    @Test(arguments: [0, 400, 999])
    func anUnpluggedPeerIsReportedWithinFiveSeconds(offset: Int) throws {
        let pair = try ConnectionPair.connected()
        pair.run(for: .seconds(20) + .milliseconds(offset))
        pair.run(for: .seconds(3), unplugged: true)
        #expect(pair.inviter.ending == nil)
        pair.run(for: .seconds(2), unplugged: true)
        #expect([pair.inviter.ending?.code, pair.receiver.ending?.code] == [.connectionLost, .connectionLost])
    }

    @Test func aRecordThatTakesLongerThanTheTimeoutOnASlowLinkArrives() throws {
        let pair = try ConnectionPair.connected()
        pair.inviter.connection.sendMessage(patternedBytes(60_000))
        let record = pair.inviter.takeOutput(at: pair.now)
        for start in stride(from: 0, to: record.count, by: 1500) {
            pair.now += .seconds(1)
            pair.receiver.connection.advance(to: pair.now)
            pair.receiver.feed(record[start...].prefix(1500), at: pair.now)
        }
        #expect(pair.receiver.ending == nil && pair.receiver.messages.count == 1)
    }

    @Test func aPeerThatHoldsUpOthersIsDroppedOnlyOnceItTakesNothing() throws {
        let pair = try ConnectionPair.connected()
        for _ in 0..<3 { pair.inviter.connection.sendMessage(patternedBytes(1 << 20)) }
        pair.run(for: .seconds(60))
        pair.inviter.connection.setHoldsUpOthers(true, now: pair.now)
        pair.run(for: .seconds(9))
        pair.receiver.connection.didConsumeMessage(size: 1 << 20)
        pair.exchange()
        pair.run(for: .seconds(9))
        #expect(pair.inviter.ending == nil)
        pair.run(for: .seconds(1))
        #expect([pair.inviter.ending?.code, pair.receiver.ending?.code] == [.tooSlow, .tooSlow])
    }

    @Test func aPeerThatReadsSlowlyIsNeitherTooSlowNorCutOffAtADisconnect() throws {
        let pair = try ConnectionPair.connected()
        for _ in 0..<1030 { pair.inviter.connection.sendMessage(Array(repeating: 0, count: 1024 - 64)) }
        pair.inviter.connection.setHoldsUpOthers(true, now: pair.now)
        pair.inviter.connection.drain(now: pair.now)
        for _ in 0..<6 {
            pair.run(for: .seconds(3))
            pair.receiver.connection.didConsumeMessage(size: 1024 - 64)
        }
        pair.run(for: .seconds(1))
        #expect(pair.receiver.messages.count == 1030 && pair.receiver.ending?.code == .peerLeft)
    }

    @Test func heartbeatsMeasureTheRoundTrip() {
        var heartbeat = Heartbeat(now: .zero)
        let token = heartbeat.nextToken(at: .zero + .seconds(1))
        #expect(heartbeat.notePong(token: token + 1, at: .zero + .seconds(2)) == false)
        #expect(heartbeat.notePong(token: token, at: .zero + .milliseconds(1030)) == true)
        #expect(heartbeat.roundTripTime == .milliseconds(30))
    }

    @Test func leavingDeliversWhatWasQueued() throws {
        let pair = try ConnectionPair.connected()
        let messages = (0..<5).map { patternedBytes(100_000, seed: $0) }
        for message in messages { pair.inviter.connection.sendMessage(message) }
        pair.inviter.connection.drain(now: pair.now)
        pair.exchange()
        #expect(pair.receiver.messages == messages)
        #expect([pair.inviter.ending?.code, pair.receiver.ending?.code] == [.disconnected, .peerLeft])
    }

    @Test func leavingGivesUpOnAPeerThatTakesNothing() throws {
        let pair = try ConnectionPair.connected()
        for _ in 0..<2 { pair.inviter.connection.sendMessage(patternedBytes(1 << 20)) }
        pair.inviter.connection.drain(now: pair.now)
        pair.exchange()
        pair.run(for: .milliseconds(4999))
        #expect(pair.inviter.ending == nil)
        pair.run(for: .milliseconds(1))
        #expect(pair.receiver.ending?.code == .peerLeft && pair.receiver.messages.count == 1)
    }

    @Test func aReceiptComesWithoutWaitingForAHeartbeatOrWithTheGoodbye() throws {
        let pair = try ConnectionPair.connected()
        pair.inviter.connection.sendMessage([1])
        #expect(pair.inviter.connection.requestReceipt() == 1)
        pair.exchange()
        #expect(pair.inviter.connection.deliveredMessageCount == 1)
        pair.inviter.connection.sendMessage([2])
        pair.exchange()
        pair.receiver.connection.drain(now: pair.now)
        pair.exchange()
        #expect(pair.inviter.connection.deliveredMessageCount == 2)
    }
}
