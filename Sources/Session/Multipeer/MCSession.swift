import Foundation
import Session

/// A set of connected peers, and the means to talk to them. Any thread may call it. Releasing it disconnects.
open class MCSession: NSObject, @unchecked Sendable {
    // The compiler cannot check a class that is open. Every stored property is a constant, or `Locked`.

    private struct WeakDelegate {
        weak var object: (any MCSessionDelegate)?
    }

    let relay: SessionRelay
    private let localID: MCPeerID
    private let identity: [Any]?
    private let preference: MCEncryptionPreference
    private let manualConnections: ManualConnections
    private let resources: ResourceSender = ResourceSender()
    private let streams: StreamOpener = StreamOpener()
    private let weakDelegate: Locked<WeakDelegate> = Locked(WeakDelegate())

    /// Creates a placeholder, with a local peer of its own.
    public override convenience init() { self.init(peer: MCPeerID()) }

    /// Creates a session that requires encryption.
    public convenience init(peer myPeerID: MCPeerID) {
        self.init(peer: myPeerID, securityIdentity: nil, encryptionPreference: .required)
    }

    /// Creates a session. Peers prove keys here, not certificates, so one with a `securityIdentity` never connects.
    public init(
        peer myPeerID: MCPeerID, securityIdentity identity: [Any]?, encryptionPreference: MCEncryptionPreference
    ) {
        (localID, self.identity, preference) = (myPeerID, identity, encryptionPreference)
        relay = SessionRelay(
            on: LocalDevice.of(myPeerID), encryption: encryptionPreference,
            hasSecurityIdentity: identity?.isEmpty == false)
        manualConnections = ManualConnections(into: relay)
        super.init()
        relay.start(for: self)
    }

    deinit {
        manualConnections.close()
        relay.close()
    }

    /// Who hears what happens. It is held weakly.
    open weak var delegate: (any MCSessionDelegate)? {
        get { weakDelegate.update { $0.object } }
        set { weakDelegate.update { $0.object = newValue } }
    }

    /// The local peer.
    open var myPeerID: MCPeerID { localID }
    /// What the initialiser was given.
    open var securityIdentity: [Any]? { identity }
    /// What the initialiser was given.
    open var encryptionPreference: MCEncryptionPreference { preference }
    /// The connected peers, as the delegate has been told or is being told of them.
    open var connectedPeers: [MCPeerID] { relay.connectedPeers }

    /// The session of the async API underneath, or `nil` if this one can never connect.
    ///
    /// Use all of it but `events`, which feeds the delegate.
    public var peerSession: PeerSession? { try? relay.session.get() }

    /// Six digits that are the same on both devices unless someone sits in the middle.
    ///
    /// Read it in `didReceiveCertificate`, or while the peer is connected. At other times it is `nil`.
    public func comparisonCode(forPeer peerID: MCPeerID) -> String? {
        relay.certificates.comparisonCode(for: peerID.peerID)
            ?? peerSession?.credentials(of: peerID.peerID)?.comparisonCode
    }

    /// Queues a message without waiting. Reliable messages arrive in the order of the calls.
    ///
    /// It throws, and sends nothing, if a peer is not connected or has 256 MiB waiting for it already.
    open func send(_ data: Data, toPeers peerIDs: [MCPeerID], with mode: MCSessionSendDataMode) throws {
        do {
            try relay.send(
                [UInt8](data), to: peerIDs.map(\.peerID), delivery: mode == .reliable ? .reliable : .bestEffort)
        } catch {
            throw MCError(restating: error)
        }
    }

    /// Sends a local file. After an interruption, sending it again under the same name resumes it.
    ///
    /// The handler is called once the peer has the verified file, or with the error. The result is `nil` if the
    /// transfer could not start. The file may be deleted as soon as this returns.
    @discardableResult
    open func sendResource(
        at resourceURL: URL, withName resourceName: String, toPeer peerID: MCPeerID,
        withCompletionHandler completionHandler: (((any Error)?) -> Void)? = nil
    ) -> Progress? {
        nonisolated(unsafe) let completionHandler = completionHandler
        let finish: @Sendable (MCError?) -> Void = { [queue = relay.device.queue] error in
            queue.run { completionHandler?(error) }
        }
        do {
            let session = try relay.session(with: peerID.peerID)
            return try resources.send(resourceURL, named: resourceName, to: peerID.peerID, in: session, finish: finish)
        } catch {
            finish(MCError(restating: error))
            return nil
        }
    }

    /// Opens a byte stream to a peer. What is written before `close()` arrives, even if the stream is released.
    open func startStream(withName streamName: String, toPeer peerID: MCPeerID) throws -> OutputStream {
        let name = try ChannelName.encode(streamName)
        let session = try relay.session(with: peerID.peerID)
        let stream = PeerOutputStream(toMemory: ())
        streams.open(stream.bytes, named: name, to: peerID.peerID, in: session)
        return stream
    }

    /// Leaves every peer, after the messages that are queued. The session can be used again, and the delegate hears
    /// `notConnected` even if it is released instead.
    open func disconnect() {
        manualConnections.close()
        relay.disconnect(nil)
    }

    // MARK: Custom discovery

    /// Lets a peer connect without a browser, and gives the data that it needs for `connectPeer`. The data holds no
    /// secret.
    open func nearbyConnectionData(
        forPeer peerID: MCPeerID, withCompletionHandler completionHandler: @escaping (Data?, (any Error)?) -> Void
    ) {
        nonisolated(unsafe) let completionHandler = completionHandler
        do {
            let data = try manualConnections.expect(peerID.peerID)
            relay.device.queue.run { completionHandler(data, nil) }
        } catch {
            relay.device.queue.run { completionHandler(nil, MCError(restating: error)) }
        }
    }

    /// The same, for `async` code.
    open func nearbyConnectionData(forPeer peerID: MCPeerID) async throws -> Data {
        do { return try manualConnections.expect(peerID.peerID) } catch { throw MCError(restating: error) }
    }

    /// Connects to a peer with the data that its `nearbyConnectionData` made for this one.
    open func connectPeer(_ peerID: MCPeerID, withNearbyConnectionData data: Data) {
        manualConnections.connect(to: peerID.peerID, with: data)
    }

    /// Gives up connecting to a peer, or disconnects it.
    open func cancelConnectPeer(_ peerID: MCPeerID) {
        manualConnections.stopExpecting(peerID.peerID)
        relay.disconnect(peerID.peerID)
    }
}
