import Session

/// Reads, applies and answers one kind of action. It throws what `apply` throws.
struct ActionRunner<Model: SharedModel>: Sendable {
    let run: @Sendable (_ body: [UInt8], _ sender: PeerID, _ model: inout Model) throws -> Outcome

    init<Kind: SharedAction<Model>>(_ type: Kind.Type) {
        run = { body, sender, model in
            let action: Kind
            do { action = try NodeDecoder(node: Node(wireBytes: body)).decode(Kind.self) } catch {
                return Outcome(.unreadable, text: "\(CodingFailure(error))")
            }
            let reply: Kind.Reply = try action.apply(to: &model, from: sender)
            let bytes: [UInt8]
            do { bytes = try NodeEncoder.encode(reply).wireBytes } catch {
                return Outcome(.unwritable, text: "the reply: \(CodingFailure(error))")
            }
            guard bytes.count > Limits.replySize else { return Outcome(.done, bytes) }
            return Outcome(
                .tooLarge, text: "the reply would have \(bytes.count) bytes, and may have \(Limits.replySize)")
        }
    }
}

extension SharedAction {
    func packed() throws(CallError) -> Action {
        let body: [UInt8]
        do { body = try NodeEncoder.encode(self).wireBytes } catch {
            throw CallError(.notRun, .unreadable, "\(Self.name) could not be encoded: \(CodingFailure(error))")
        }
        guard body.count <= Limits.actionSize else {
            throw CallError(
                .notRun, .limitExceeded, "\(Self.name) has \(body.count) bytes, and may have \(Limits.actionSize)")
        }
        return Action(name: Self.name, body: body)
    }
}

extension OwnCalls.Ending {
    func reply<Kind: SharedAction>(to kind: Kind.Type) throws(CallError) -> Kind.Reply {
        switch self {
        case .timedOut(wasSent: false):
            throw CallError(.notRun, .timedOut, "no host could be asked for \(Kind.name) in time")
        case .timedOut(wasSent: true):
            throw CallError(.unknown, .timedOut, "\(Kind.name) was not answered in time, and may yet be applied")
        case .abandoned(let wasSent):
            let text = "\(Kind.name) has no answer: the group is closed, or its state has lost to another"
            throw CallError(wasSent ? .unknown : .notRun, .notConnected, text)
        case .answered(let outcome, let wasRetried):
            if let error = outcome.error(of: Kind.name, wasRetried: wasRetried) { throw error }
            // A later version of the action may have begun to answer.
            if Kind.Reply.self == NoReply.self, let nothing = NoReply() as? Kind.Reply { return nothing }
            do { return try NodeDecoder(node: Node(wireBytes: outcome.body)).decode(Kind.Reply.self) } catch {
                let text = "\(Kind.name) was applied, but its reply cannot be read: \(CodingFailure(error))"
                throw CallError(.failed, .unreadable, text)
            }
        }
    }
}

extension Outcome {
    fileprivate func error(of name: String, wasRetried: Bool) -> CallError? {
        var text: String { String(decoding: body, as: UTF8.self) }
        // An earlier host may have run what this one refuses.
        let refused: CallError.Outcome = wasRetried ? .unknown : .notRun
        return switch kind {
        case .done: nil
        case .threw: CallError(.failed, .handlerThrew, "\(name) has thrown at the host")
        case .threwText: CallError(.failed, .handlerThrew, "\(name) has failed: \(text)", failureText: text)
        case .unwritable: CallError(.failed, .unreadable, "\(name) has changed nothing; the host cannot encode \(text)")
        case .tooLarge: CallError(.failed, .limitExceeded, "\(name) has changed nothing, since \(text)")
        case .unknownAction: CallError(refused, .noHandler, "the host does not know the action \(name)")
        case .unreadable: CallError(refused, .unreadable, "the host cannot read \(name): \(text)")
        case .noCapableHost: CallError(refused, .incompatible, "no member in reach is new enough to run \(name)")
        case .forgotten: CallError(.unknown, .limitExceeded, "the group no longer knows whether \(name) was applied")
        }
    }
}
