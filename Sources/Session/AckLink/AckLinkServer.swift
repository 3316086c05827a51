import MDNS

/// The serving end of an ``AckLink``, for many clients at once.
///
///     let server = try AckLinkServer()
///     for await case .message(let text, let client) in server.events { print(client.id, text.debugDescription) }
///     await server.close()
public final class AckLinkServer: Sendable {
    private let driver: AckLinkServerDriver
    /// Withdraws the service when it is cancelled.
    private let advertising: Task<Void, Never>?

    /// Opens the port, starts to serve, and advertises the server unless the configuration has no type.
    public init(configuration: Configuration = Configuration()) throws(AckLinkError) {
        let driver: AckLinkServerDriver = try AckLinkServerDriver(configuration: configuration)
        self.driver = driver
        do throws(AckLinkError) {
            advertising = try AckLinkAdvertising(driver: driver).start(configuration)
        } catch {
            driver.loop.withLock { driver.close() }
            throw error
        }
    }

    /// The UDP port, which the system chose if the configuration's was 0.
    public var port: UInt16 { driver.port }

    /// What clients do, in order. It ends after ``close()``.
    ///
    /// Keep reading it: with 1,024 events unread, the server stops acknowledging until there is room again.
    public var events: EventSequence<Event> { driver.events.sequence }

    /// The connected clients.
    public var clients: [Client] { driver.loop.withLock { driver.machine.clients } }

    /// Sends `text` to one client, once. Clients do not acknowledge.
    public func send(_ text: String, to client: Client) throws(AckLinkError) {
        try update { (machine) throws(AckLinkError) in try machine.send(text, to: client.id) }
    }

    /// Sends `text` to every connected client, once.
    public func sendToAll(_ text: String) throws(AckLinkError) {
        try update { (machine) throws(AckLinkError) in try machine.sendToAll(text) }
    }

    /// Says goodbye to one client and forgets it.
    public func disconnect(_ client: Client) {
        update { $0.disconnect(client.id) }
    }

    /// Says goodbye to every client, withdraws the service and frees the port. Calling it again does nothing.
    public func close() async {
        driver.loop.withLock { driver.close() }
        advertising?.cancel()
        await advertising?.value
        await driver.loop.nextPoll()
    }

    private func update<Failure: Error>(_ change: (inout AckLinkServerMachine) throws(Failure) -> Void) throws(Failure)
    {
        try driver.loop.withLock { () throws(Failure) in try driver.update(change) }
    }
}
