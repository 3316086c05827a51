/// A session core's way to its peers. Every call needs the loop's lock, and none calls the client back before it returns.
package protocol SessionTransport: AnyObject {
    /// Gives the port's number, which the system chooses for 0.
    func listen(_ port: PortID, number: UInt16, for client: any TransportClient) throws(SessionError) -> UInt16
    func stopListening(_ port: PortID)
    /// The port at each address that takes connections now, loopback last.
    func endpoints(ofPort number: UInt16) -> [Endpoint]

    /// Ends in `opened` or `dialFailed`.
    func dial(_ id: ConnectionID, _ routes: [Route], until deadline: Instant, for client: any TransportClient)
        throws(SessionError)
    /// Has a dial try again every quarter of a second, where TCP would wait a second or more.
    func insist(on id: ConnectionID)
    /// How many bytes are worth encoding now. After 0, `writable` follows.
    func batchSize(for id: ConnectionID, at pace: WritePace) -> Int
    /// Gives the count of bytes taken. If that is not all of them, `writable` or `ended` follows.
    func write(_ bytes: UnsafeRawBufferPointer, to id: ConnectionID) -> Int
    /// A message has had to overtake a stream or file, and more may follow, so little should wait in the socket.
    func noteMessageBesideBulk(on id: ConnectionID)
    func finishWriting(_ id: ConnectionID)
    func measureProgress(_ id: ConnectionID) -> LinkProgress?
    /// Sends as much of `lastBytes` as goes at once. No input for the connection follows.
    func close(_ id: ConnectionID, lastBytes: [UInt8])

    /// Gives the port for datagrams beside the connection, or `nil` if there can be none.
    func openDatagrams(_ id: ConnectionID) -> UInt16?
    func connectDatagrams(_ id: ConnectionID, port: UInt16) throws(SystemError)
    func sendDatagram(_ bytes: [UInt8], on id: ConnectionID) throws(SystemError)
}

/// Hears from a transport, with the loop's lock held. The transport keeps it alive while anything is open.
package protocol TransportClient: AnyObject {
    func makeConnectionID() -> ConnectionID
    func handle(_ input: TransportInput)
    func log(_ level: LogEntry.Level, _ message: String)
}

/// How long a transport may hold a write back, so that more shares it.
package enum WritePace {
    case atOnce
    /// Until the loop's next pass, if it comes on the heels of another write.
    case batched
    /// For up to a millisecond, since more is about to follow. The core asks again when it has.
    case gathered
}

/// What the core asks of a transport. Each case stands for the method of that name.
enum TransportAction {
    /// Answer with `listening` before anything else.
    case listen(PortID)
    case stopListening(PortID)
    case dial(ConnectionID, [Route], deadline: Instant)
    case insist(on: ConnectionID)
    /// Call the core's `write` if the connection is writable. Until then, or `writable`, the core does not ask again.
    case write(ConnectionID, WritePace)
    case noteMessageBesideBulk(on: ConnectionID)
    case finishWriting(ConnectionID)
    case measureProgress(ConnectionID)
    case close(ConnectionID, lastBytes: [UInt8])
    case openDatagrams(ConnectionID)
    case connectDatagrams(ConnectionID, port: UInt16)
    case sendDatagram(ConnectionID, [UInt8])
}

/// What a transport tells the core.
package enum TransportInput {
    case listening(PortID, Result<UInt16, SessionError>)
    /// The port takes no connections for now.
    case portFailed(PortID, SessionError)
    /// A connection waits at the port, and the process has no descriptor left for it.
    case outOfDescriptors(PortID)
    case accepted(ConnectionID, on: PortID, OpenRoute)
    case opened(ConnectionID, OpenRoute)
    /// The machine at one of a dial's routes says that nothing listens there.
    case refused(ConnectionID, Route)
    case dialFailed(ConnectionID, SessionError)
    /// The bytes are decrypted where they lie, so the buffer's content is lost.
    case received(ConnectionID, UnsafeMutableRawBufferPointer)
    case writable(ConnectionID)
    case progress(ConnectionID, LinkProgress)
    /// This machine no longer has the address, or the link, that the connection uses.
    case routeLost(ConnectionID)
    /// `cause` is the system's word for it, if it gave one.
    case ended(ConnectionID, cause: String?)
    case datagramsOpened(ConnectionID, port: UInt16)
    case datagramReceived(ConnectionID, UnsafeRawBufferPointer)
    case datagramFailed(ConnectionID)
}

/// What a transport can tell of a connection on which nothing arrives.
package struct LinkProgress {
    /// If bytes are getting through all the same: the time of the earlier look, after which some did.
    let movedSince: Instant?
    /// Whether they include ours.
    let isSending: Bool
    let roundTripTime: TimeSpan
}
