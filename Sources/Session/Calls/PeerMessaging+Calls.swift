extension PeerMessaging {
    /// Answers a kind of call from now on, in place of any earlier handler for it, until the session closes.
    ///
    /// Each call runs in a task of its own, on the handler's actor if it has one. The task is cancelled when the caller
    /// cancels or its deadline passes. To tell the caller why it fails, throw a ``CallFailure``.
    @_disfavoredOverload
    public func handle<Call: PeerCall>(
        _ type: Call.Type,
        @_inheritActorContext _ handler:
            @escaping @isolated(any) @Sendable (Call, CallContext) async throws -> Call.Reply
    ) {
        session.setHandler(named: Call.name) { [driver = session.driver] call in
            await driver.run(call, on: handler.isolation, handler)
        }
    }

    /// Answers a kind of call that has no reply.
    public func handle<Call: PeerCall>(
        _ type: Call.Type,
        @_inheritActorContext _ handler: @escaping @isolated(any) @Sendable (Call, CallContext) async throws -> Void
    ) where Call.Reply == NoReply {
        session.setHandler(named: Call.name) { [driver = session.driver] call in
            await driver.run(call, on: handler.isolation) { (call: Call, context) in
                try await handler(call, context)
                return NoReply()
            }
        }
    }

    /// Has a peer, or the local one, run a call, and gives its reply. The call runs at most once, and waits through an
    /// outage until `timeout` is over.
    ///
    /// - Throws: `CancellationError`, or a ``CallError`` that says whether the call has run.
    @discardableResult
    public nonisolated(nonsending) func call<Call: PeerCall>(
        _ call: Call, to peer: PeerID, timeout: Duration = .seconds(30)
    ) async throws -> Call.Reply {
        let request: Body
        do { request = try Body(encoding: call) } catch {
            throw CallError(.notRun, .unreadable, "the call \(Call.name) could not be encoded: \(Body.explain(error))")
        }
        let reply = try await session.call(named: Call.name, request, to: peer, timeout: timeout)
        do { return try reply.decoded() } catch {
            let text = "the reply of \(peer.displayName) to \(Call.name) could not be read: \(Body.explain(error))"
            throw CallError(.failed, .unreadable, text)
        }
    }

    /// Publishes a value to the topic's subscribers. It never waits, and sends nothing to other peers.
    ///
    /// It throws if the value cannot be encoded or exceeds `maximumMessageSize`, or if the session is closed.
    public func publish<Value>(_ value: Value, on topic: PeerTopic<Value>) throws {
        try session.publish(Body(encoding: value), on: topic.name, isLatest: topic.delivery == .latest)
    }

    /// Subscribes to what the local peer and every other peer publish on a topic, now and when they connect later.
    public func subscribe<Value>(to topic: PeerTopic<Value>) -> TopicUpdates<Value> {
        TopicUpdates(of: topic, in: session)
    }
}

extension PeerSession {
    package typealias Handler = @Sendable (ArrivedCall) async -> CallReply

    package func setHandler(named name: String, _ handler: @escaping Handler) {
        loop.withLock {
            driver.exchanges.setHandler(handler, named: name, in: id)
            driver.handle(.setHandled(name: name), in: id)
        }
    }

    package nonisolated(nonsending) func call(named name: String, _ body: Body, to peer: PeerID, timeout: Duration)
        async throws -> Body
    {
        do { try Parcel.Head.check(name: name, of: "call") } catch {
            throw CallError(.notRun, .unreadable, error.message)
        }
        return try await loop.wait { (waiter: Waiter<Body>) in
            let call: CallID = driver.makeSerial()
            driver.exchanges.add(waiter, for: call)
            waiter.onCancel = { [driver, id] in driver.handle(.cancel(call), in: id) }
            let request = CallRequest(name: name, body: body)
            driver.handle(.call(request, to: peer, deadline: loop.now + TimeSpan(timeout), call), in: id)
        }
    }

    package func publish(_ body: Body, on topic: String, isLatest: Bool) throws(SessionError) {
        try Parcel.Head.check(name: topic, of: "topic")
        try loop.withLock { () throws(SessionError) in try driver.publish(body, on: topic, isLatest: isLatest, in: id) }
    }
}

extension SessionDriver {
    /// It runs on the handler's actor, so that a call which has waited for that actor past its deadline does not start.
    fileprivate func run<Call: PeerCall>(
        _ arrived: ArrivedCall, on actor: isolated (any Actor)?,
        _ handler: nonisolated(nonsending) (Call, CallContext) async throws -> Call.Reply
    ) async -> CallReply {
        let caller: PeerID = arrived.caller
        let call: Call
        do { call = try arrived.body.decoded() } catch { return CallReply(.unreadable, Body.explain(error)) }
        guard !Task.isCancelled, loop.now < arrived.deadline else { return CallReply(.late) }
        do { return CallReply(done: try Body(encoding: await handler(call, CallContext(peer: caller)))) } catch {
            if let failure = error as? CallFailure { return CallReply(.failed, failure.text) }
            guard !Task.isCancelled else { return CallReply(.stopped) }
            loop.withLock { log(.warning, "the handler of \(Call.name) has thrown for \(caller): \(error)") }
            return CallReply(.failed)
        }
    }
}
