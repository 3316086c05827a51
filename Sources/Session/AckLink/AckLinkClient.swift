import MDNS

/// The remote control's end of an ``AckLink``. It starts to connect when it is created, and serves for one link.
///
///     let link = try AckLinkClient(name: "Remote")
///     try await link.send("volume up")
///     await link.close()
public final class AckLinkClient: Sendable {
    private let driver: AckLinkClientDriver
    private let discovery: Task<Void, Never>?

    /// Starts to look for a server of `type`, and connects to the first one, or to the one called `serverName`.
    ///
    /// `name` is what the server will call this device.
    public init(
        name: String, type: ServiceType = AckLink.defaultServiceType, serverName: String? = nil,
        configuration: Configuration = Configuration()
    ) throws(AckLinkError) {
        driver = try AckLinkClientDriver(machine: AckLinkClientMachine(name: name, configuration: configuration))
        discovery = Task { [driver] in
            let search = AckLinkSearch(type: type, name: serverName, configuration: configuration)
            let result: Result<[Endpoint], AckLinkError> = await search.endpoints()
            driver.loop.withLock {
                switch result {
                case .success(let endpoints): driver.dial(endpoints)
                case .failure(let error): driver.update { $0.fail(error) }
                }
            }
        }
    }

    /// Starts to connect to the server at `endpoint`, without discovery.
    public convenience init(
        name: String, endpoint: Endpoint, configuration: Configuration = Configuration()
    ) throws(AckLinkError) {
        try self.init(name: name, endpoints: [endpoint], configuration: configuration)
    }

    package init(name: String, endpoints: [Endpoint], configuration: Configuration) throws(AckLinkError) {
        guard !endpoints.isEmpty, endpoints.allSatisfy({ $0.port != 0 }) else {
            throw AckLinkError(.invalidConfiguration, "the server's address needs a port from 1 to 65535")
        }
        driver = try AckLinkClientDriver(machine: AckLinkClientMachine(name: name, configuration: configuration))
        discovery = nil
        driver.loop.withLock { driver.dial(endpoints) }
    }

    /// Every state from `connecting` on, each strength, and the server's texts. It ends after the final state.
    ///
    /// Reading it is optional. At 1,024 unread events the unread strengths are dropped, and then any further texts.
    public var events: EventSequence<Event> { driver.events.sequence }

    /// The present state.
    public var state: State { driver.loop.withLock { driver.machine.state } }

    /// The percentage of the latest messages that were acknowledged; 0 unless connected.
    public var strength: Int { driver.loop.withLock { driver.machine.strength } }

    /// The address that the server answers from, while connected.
    public var server: Endpoint? { driver.loop.withLock { driver.machine.server } }

    /// Whether the latest message has had no ack so far. After `flush()`, none will come.
    package var isLastMessageUnacknowledged: Bool { driver.loop.withLock { driver.machine.unacknowledgedLast != nil } }

    /// Returns once the handshake is done. Throws the ``AckLinkError`` that ended the link, or `CancellationError`.
    public func waitUntilConnected() async throws {
        try await driver.loop.wait { driver.observe(needsOutcomes: false, resuming: $0) }
    }

    /// Sends `text` once. It waits for the handshake, and up to 5 ms for the ack of the message before.
    ///
    /// Text that is too long or contains a keyword throws an ``AckLinkError`` and leaves the link as it is.
    public func send(_ text: String) async throws {
        try await driver.loop.wait { try driver.send(text, resuming: $0) }
    }

    /// Returns once every message so far has been acknowledged or missed, which takes at most 2 s after the last.
    public func flush() async throws {
        try await driver.loop.wait { driver.observe(needsOutcomes: true, resuming: $0) }
    }

    /// Ends the link, or the attempt to make one. Calling it again does nothing.
    ///
    /// Discoverable's own server exits when it gets a goodbye; pass `sayingGoodbye: false` to leave it running.
    public func close(sayingGoodbye: Bool = true) async {
        driver.loop.withLock { driver.update { $0.close(sayingGoodbye: sayingGoodbye) } }
        discovery?.cancel()
        await discovery?.value
    }
}
