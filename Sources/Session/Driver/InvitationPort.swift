/// Hears, with the loop's lock held, of what arrives at a port. It must not call the driver from there.
protocol PortAudience: AnyObject {
    /// An inviter holds its context back while people compare the code.
    func show(_ credentials: PeerCredentials, of id: ConnectionID)
    func show(_ invitation: Invitation)
    func invitationEnded(_ id: ConnectionID, outcome: InvitationOutcome)
    func portFailed(_ error: SessionError)
}

/// The port of an advertiser or a group, across its stops and starts. It belongs to the loop's lock.
struct InvitationPort {
    private let driver: SessionDriver
    /// The app's choice, or 0 for any.
    private let chosenNumber: UInt16
    private var lastNumber: UInt16
    private var id: PortID?

    init(number: UInt16, driver: SessionDriver) {
        self.driver = driver
        chosenNumber = number
        lastNumber = number
    }

    /// It is `nil` while the port is closed.
    var number: UInt16? {
        driver.loop.assertLocked()
        return id == nil ? nil : lastNumber
    }

    mutating func open(owner: PortOwner, audience: any PortAudience) throws(SessionError) -> UInt16 {
        // Keeping the number of the last run lets peers that remember it get through without discovery.
        let again =
            lastNumber == chosenNumber
            ? nil : try? driver.openPort(number: lastNumber, owner: owner, audience: audience)
        if let again {
            (id, lastNumber) = again
        } else {
            (id, lastNumber) = try driver.openPort(number: chosenNumber, owner: owner, audience: audience)
        }
        return lastNumber
    }

    mutating func close() {
        driver.loop.assertLocked()
        if let id = id.take() { driver.closePort(id) }
    }
}
