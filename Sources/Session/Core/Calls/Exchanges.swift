/// What the app asks of a session's calls and topics.
enum ExchangeCommand {
    case setHandled(name: String)
    case call(CallRequest, to: PeerID, deadline: Instant, CallID)
    case cancel(CallID)
    case finish(RunID, CallReply)
    case publish(Body, topic: String, isLatest: Bool)
    case subscribe(SubscriptionID, topic: String, isLatest: Bool)
    case unsubscribe(SubscriptionID)
    case stream([UInt8], layer: String, to: PeerID)
}

/// One session's calls and topics. It hands each command, parcel and piece of news to the part that it is for.
final class Exchanges {
    let subscriptions: Subscriptions
    private let peers: PeerTable
    private let context: CoreContext
    private let incoming: IncomingCalls
    private let outgoing: OutgoingCalls
    private let publications: Publications

    init(with peers: PeerTable, settings: ConnectionSettings, context: CoreContext) {
        self.peers = peers
        self.context = context
        incoming = IncomingCalls(from: peers, maximumMessageSize: Int(settings.maximumMessageSize), context: context)
        outgoing = OutgoingCalls(to: peers, incoming: incoming, context: context)
        publications = Publications(maximumQueuedBytes: settings.maximumQueuedBytes, context: context)
        subscriptions = Subscriptions(to: peers, maximumQueuedBytes: settings.maximumQueuedBytes, context: context)
    }

    var nextDeadline: Instant? { .earliest(incoming.nextDeadline, outgoing.nextDeadline) }

    func advance() {
        outgoing.advance()
        incoming.advance()
    }

    func handle(_ command: ExchangeCommand) {
        switch command {
        case .setHandled(let name): incoming.handledNames.insert(name)
        case .call(let request, let peer, let deadline, let id):
            outgoing.call(request, to: peer, until: deadline, as: id)
        case .cancel(let id): outgoing.cancel(id)
        case .finish(let run, let reply): incoming.finish(run, with: reply)
        case .publish(let body, let topic, let isLatest):
            publications.publish(body, on: topic, isLatest: isLatest)
            subscriptions.publishLocally(body, on: topic, isLatest: isLatest)
        case .subscribe(let id, let topic, let isLatest):
            subscriptions.subscribe(id, to: topic, isLatest: isLatest, localValue: publications.current(on: topic))
        case .unsubscribe(let id): subscriptions.unsubscribe(id)
        case .stream(let bytes, let layer, let peer):
            peers.conversation(with: peer.fingerprint)?.stream(bytes, layer: layer)
        }
    }

    func takeParcels(from conversation: Conversation) {
        while let parcel = conversation.takeParcel() {
            let head = parcel.head
            if head.kind == .call || head.kind == .reply { conversation.parcels.expectAnswer() }
            switch head.kind {
            case .call: incoming.receive(call: parcel, in: conversation)
            case .cancel: incoming.receive(cancelOf: head.subject, in: conversation)
            case .reply: outgoing.receive(CallReply(parcel), to: head.subject, in: conversation)
            case .subscribe: if !conversation.isDraining { publications.receiveSubscribe(head, in: conversation) }
            case .unsubscribe: publications.receiveUnsubscribe(head.subject, in: conversation)
            case .taken: publications.receiveTaken(head, in: conversation)
            case .subscribed, .value, .ended: subscriptions.receive(parcel, in: conversation)
            case .layer:
                context.emit(.layerBytes(peers.inbox.sessionID, head.name, parcel.bytes, from: conversation.peer))
            case .unknown: break
            }
        }
    }

    func receiveLocal(_ reply: CallReply, to number: UInt64) { outgoing.receive(reply, to: number, in: nil) }

    /// The peer has connected, or has told its time.
    func noteReady(_ peer: PeerID) {
        guard let conversation = peers.conversation(with: peer.fingerprint) else { return }
        subscriptions.noteStart(of: conversation)
        outgoing.noteReady(peer)
    }

    func noteEnd(of conversation: Conversation, because cause: SessionError) {
        incoming.noteEnd(of: conversation)
        outgoing.noteEnd(of: conversation)
        publications.noteEnd(of: conversation)
        subscriptions.noteEnd(of: conversation, because: cause)
    }

    func close() {
        incoming.close()
        subscriptions.close()
        advance()
    }
}
