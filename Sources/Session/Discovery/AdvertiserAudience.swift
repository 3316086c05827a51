/// An advertiser's events. Those that the app has not taken go with their connection, which bounds the queue.
/// It belongs to the loop's lock.
final class AdvertiserAudience: PortAudience {
    let events: EventQueue<PeerAdvertiser.Event>
    /// The connections behind the `verifying` events.
    private var codes: [ConnectionID: PeerCredentials] = [:]

    init(driver: SessionDriver) {
        events = EventQueue(on: driver.loop)
        events.onTake = { [weak self] event in
            switch event {
            case .invitation(let invitation):
                driver.handle(.invitation(invitation.connection, .shown))
            case .verifying(let credentials):
                guard let id = self?.codes.first(where: { $0.value == credentials })?.key else { return }
                driver.handle(.invitation(id, .codeShown))
            case .published, .failed:
                break
            }
        }
    }

    func show(_ credentials: PeerCredentials, of id: ConnectionID) {
        codes[id] = credentials
        events.append(.verifying(credentials))
    }

    func show(_ invitation: Invitation) { events.append(.invitation(invitation)) }

    func invitationEnded(_ id: ConnectionID, outcome: InvitationOutcome) {
        let code = codes.removeValue(forKey: id)
        events.removeAll { event in
            switch event {
            case .invitation(let invitation): invitation.connection == id
            case .verifying(let credentials): credentials == code
            case .published, .failed: false
            }
        }
    }

    /// A closed port does not report the end of an invitation that the app still holds.
    func forgetCodes() { codes = [:] }

    func portFailed(_ error: SessionError) { show(.failed(error)) }

    func show(_ report: Publisher.Report) {
        // Another host can force rename after rename, so only the newest report waits to be read.
        events.removeAll { event in
            switch event {
            case .published, .failed: true
            case .invitation, .verifying: false
            }
        }
        switch report {
        case .published(let name, let port): events.append(.published(name: name, port: port))
        case .failed(let error): events.append(.failed(error))
        }
    }
}
