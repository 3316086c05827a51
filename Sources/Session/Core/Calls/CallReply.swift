/// A call as the app makes it, and as a handler gets it.
struct CallRequest {
    let name: String
    let body: Body
}

/// How a call has ended at the side that was called.
package struct CallReply: Sendable {
    package enum Status: UInt64, Sendable {
        case done, failed, noHandler, unreadable, busy, late, stopped, forgotten, leaving
    }

    let status: Status
    /// The reply, or a text that says more about the status.
    let body: Body

    package init(done body: Body) {
        status = .done
        self.body = body
    }

    package init(_ status: Status, _ text: String = "") {
        self.status = status
        body = Body(Array(text.utf8.prefix(ProtocolLimits.reasonTextSize)), isRaw: true)
    }

    init(_ parcel: Parcel) {
        // Nothing can be assumed of a status that a later version added.
        status = Status(rawValue: parcel.head.amount) ?? .forgotten
        body = parcel.body
    }

    func parcel(for call: UInt64) -> Parcel { Parcel(.reply, call, amount: status.rawValue, body: body) }

    /// What the caller's app gets.
    func result(of name: String, by peer: PeerID) -> Result<Body, CallError> {
        guard status != .done else { return .success(body) }
        let text = String(decoding: body.bytes.prefix(ProtocolLimits.reasonTextSize), as: UTF8.self)
        let (outcome, cause, what): (CallError.Outcome, CallError.Cause, String) =
            switch status {
            case .done, .failed: (.failed, .handlerThrew, "failed at")
            case .noHandler: (.notRun, .noHandler, "has no handler at")
            case .unreadable: (.notRun, .unreadable, "could not be read by")
            case .busy: (.notRun, .limitExceeded, "found too many calls running at")
            case .late: (.notRun, .timedOut, "came too late to")
            case .stopped: (.unknown, .timedOut, "ran out of time at")
            case .forgotten: (.unknown, .notConnected, "may have run, but is no longer known to")
            case .leaving: (.notRun, .notConnected, "came during the goodbye of")
            }
        let message = "the call \(name) \(what) \(peer.displayName)" + (text.isEmpty ? "" : ": \(text)")
        return .failure(
            CallError(outcome, cause, message, failureText: status == .failed && !text.isEmpty ? text : nil))
    }
}
