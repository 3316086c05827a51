import Testing

@testable import Session

struct ConnectionLifeTests {
    @Test func anAnswerMayTakeAlmostTheWholeTimeout() throws {
        let pair = try ConnectionPair()
        pair.invite(timeout: .seconds(30))
        pair.run(for: .milliseconds(29_999))
        pair.accept()
        pair.exchange()
        pair.inviter.confirm()
        pair.run(for: .seconds(60))
        #expect(pair.inviter.isConnected && pair.receiver.isConnected)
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
        #expect(!(pair.inviter.events + pair.receiver.events).contains(.connection(.connected)))
    }

    @Test(arguments: [(CloseReason.cancelled, SessionError.Code.peerLeft), (.timedOut, .connectionLost)])
    func aGoodbyeThatCrossesConfirmEndsTheConversationAndNotAnInvitation(reason: CloseReason, code: SessionError.Code)
        throws
    {
        let pair = try ConnectionPair()
        pair.invite()
        pair.accept()
        pair.exchange()
        pair.inviter.confirm()
        pair.receiver.connection.close(reason, because: .disconnectedHere)
        pair.exchange()
        #expect(pair.inviter.events.contains(.connection(.connected)))
        #expect(pair.inviter.ending?.code == code)
    }

    @Test func aPeerCannotKeepAnInvitationOpenForMoreThanAnHour() throws {
        let pair = try ConnectionPair()
        pair.invite(timeout: .seconds(1_000_000))
        #expect(pair.receiver.events.contains(.connection(.invited(InviteRequest(timeout: .seconds(3600))))))
    }

    @Test func theLargestContextArrives() throws {
        let pair = try ConnectionPair()
        pair.invite(context: patternedBytes(60_000))
        #expect(pair.receiver.events.contains(.connection(.context(patternedBytes(60_000)))))
    }

    @Test(arguments: [Role.inviter, .receiver])
    func aPeerThatCannotResumeIsToldToUpgrade(role: Role) throws {
        let pair = try ConnectionPair()
        let terms = Terms(maximumMessageSize: 100)
        let (old, new) = role == .inviter ? (pair.inviter, pair.receiver) : (pair.receiver, pair.inviter)
        if role == .inviter { pair.exchange() } else { pair.invite() }
        old.connection.revealCode()
        old.connection.send(role == .inviter ? .invite(InviteRequest(timeout: .seconds(30)), terms) : .accept(terms))
        pair.exchange()
        #expect([old.ending?.code, new.ending?.code] == [.incompatible, .incompatible])
    }

    @Test func aListenerMayStateItsTermsBeforeItKnowsThatTheDiallerResumes() throws {
        let pair = try ConnectionPair()
        pair.exchange()
        let token = patternedBytes(ResumptionTerms.tokenSize)
        let resume = Resume(token: token, generation: 1, framesReceived: 0, addresses: [])
        pair.inviter.connection.sendResume(resume, awaitsAnswer: true)
        pair.receiver.connection.send(.resumable(ResumptionTerms(port: 1, token: token, instance: token)))
        pair.exchange()
        pair.receiver.connection.sendResume(resume, awaitsAnswer: false)
        pair.exchange()
        #expect(pair.inviter.ending == nil)
        #expect(pair.inviter.events.contains(.connection(.resume(resume))))
    }

    @Test func aRecordThatTakesLongerThanTheTimeoutOnASlowLinkArrives() throws {
        let pair = try ConnectionPair.connected()
        pair.inviter.sendMessage(patternedBytes(60_000))
        let record = pair.inviter.takeOutput()
        for start in stride(from: 0, to: record.count, by: 1500) {
            pair.now += .seconds(1)
            pair.receiver.advance()
            pair.receiver.feed(record[start...].prefix(1500))
        }
        #expect(pair.receiver.ending == nil && pair.receiver.messages.count == 1)
    }

    @Test func aPeerThatHoldsUpOthersIsDroppedOnlyOnceItTakesNothing() throws {
        let pair = try ConnectionPair.connected()
        for _ in 0..<3 { pair.inviter.sendMessage(patternedBytes(1 << 20)) }
        pair.run(for: .seconds(60))
        pair.inviter.holdUpOthers()
        pair.run(for: .seconds(9))
        pair.receiver.didConsumeMessage(size: 1 << 20)
        pair.exchange()
        pair.run(for: .seconds(9))
        #expect(pair.inviter.ending == nil)
        pair.run(for: .seconds(2))
        #expect([pair.inviter.ending?.code, pair.receiver.ending?.code] == [.tooSlow, .tooSlow])
    }

    @Test func aPeerThatReadsSlowlyIsNeitherTooSlowNorCutOffAtADisconnect() throws {
        let pair = try ConnectionPair.connected()
        for _ in 0..<1030 { pair.inviter.sendMessage(Array(repeating: 0, count: 1024 - 64)) }
        pair.inviter.holdUpOthers()
        pair.inviter.conversation?.drain()
        // The window holds 1,024 of them, and the message that was waiting goes too.
        for _ in 0..<7 {
            pair.run(for: .seconds(3))
            pair.receiver.didConsumeMessage(size: 1024 - 64)
        }
        pair.run(for: .seconds(1))
        #expect(pair.receiver.messages.count == 1031)
        #expect(pair.receiver.ending?.code == .peerLeft)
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
        for message in messages { pair.inviter.sendMessage(message) }
        pair.inviter.conversation?.drain()
        pair.exchange()
        #expect(pair.receiver.messages == messages)
        #expect([pair.inviter.ending?.code, pair.receiver.ending?.code] == [.disconnected, .peerLeft])
    }

    @Test func aReceiptComesWithoutWaitingForAHeartbeatOrWithTheGoodbye() throws {
        let pair = try ConnectionPair.connected()
        pair.inviter.sendMessage([1])
        pair.inviter.requestReceipt()
        pair.exchange()
        #expect(pair.inviter.events.count { $0 == .receipt } == 1)
        pair.inviter.sendMessage([2])
        pair.exchange()
        pair.inviter.requestReceipt()
        pair.receiver.conversation?.drain()
        pair.move(from: pair.receiver, to: pair.inviter)
        #expect(pair.inviter.events.count { $0 == .receipt } == 2)
    }

    @Test func creditThatTricklesInDoesNotKeepADisconnectWaiting() throws {
        let pair = try ConnectionPair.connected()
        let id = try pair.receiver.openChannel(.stream(name: "unread"))
        pair.receiver.write(patternedBytes(100_000), toChannel: id)
        pair.exchange()
        pair.receiver.conversation?.drain()
        pair.run(for: .seconds(29))
        pair.inject(.credit(channel: Frame.messageChannel, amount: 1))
        pair.run(for: .seconds(1))
        #expect(pair.receiver.ending?.code == .tooSlow)
    }
}
