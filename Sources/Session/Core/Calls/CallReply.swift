/// A call as the app makes it.
struct CallRequest {
    let name: String
    let body: Body
}

/// A call as its handler gets it.
package struct ArrivedCall: Sendable {
    package let name: String
    package let body: Body
    package let caller: PeerID
    /// The handler must not start from then on. Its cancellation can come later, as after the process was suspended.
    package let deadline: Instant
}

/// How a call has ended at the side that was called.
package struct CallReply: Sendable {
    package enum Status: UInt64, Sendable {
        case done, failed, noHandler, unreadable, busy, late, stopped, forgotten, leaving
    }

    let status: Status
    /// The reply, or a text that says more about the status.
    let body: Body
    /// Whatever accounts for the body's memory. It is released once the reply has been written or dropped.
    private(set) var reservation: (any AnyObject & Sendable)?

    package init(done body: Body, reservation: (any AnyObject & Sendable)? = nil) {
        status = .done
        self.body = body
        self.reservation = reservation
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
            case .stopped: (.unknown, .timedOut, "was stopped, by its deadline or a goodbye, at")
            case .forgotten: (.unknown, .notConnected, "may have run, but is no longer known to")
            case .leaving: (.notRun, .notConnected, "came during the goodbye of")
            }
        let message = "the call \(name) \(what) \(peer.displayName)" + (text.isEmpty ? "" : ": \(text)")
        return .failure(
            CallError(outcome, cause, message, failureText: status == .failed && !text.isEmpty ? text : nil))
    }
}
