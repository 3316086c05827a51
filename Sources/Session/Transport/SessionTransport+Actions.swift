extension SessionTransport {
    /// Carries out one of a core's actions. What it learns at once goes straight back into the core, to be polled next.
    func perform(
        _ action: TransportAction, of core: SessionCore, for client: any TransportClient,
        now: @autoclosure () -> Instant
    ) {
        switch action {
        case .write(let id, let pace):
            let size = batchSize(for: id, at: pace)
            if size > 0 { core.write(to: id, batchSize: size, now: now()) { write($0, to: id) } }
        case .listen(let port):
            let number = Result { () throws(SessionError) in try listen(port, number: 0, for: client) }
            core.handle(.listening(port, number), now: now())
        case .stopListening(let port):
            stopListening(port)
        case .dial(let id, let routes, let deadline):
            do { try dial(id, routes, until: deadline, for: client) } catch {
                core.handle(.dialFailed(id, error), now: now())
            }
        case .insist(let id):
            insist(on: id)
        case .noteMessageBesideBulk(let id):
            noteMessageBesideBulk(on: id)
        case .finishWriting(let id):
            finishWriting(id)
        case .measureProgress(let id):
            if let progress = measureProgress(id) { core.handle(.progress(id, progress), now: now()) }
        case .close(let id, let lastBytes):
            close(id, lastBytes: lastBytes)
        case .openDatagrams(let id):
            if let port = openDatagrams(id) { core.handle(.datagramsOpened(id, port: port), now: now()) }
        case .connectDatagrams(let id, let port):
            do { try connectDatagrams(id, port: port) } catch {
                client.log(.warning, "a peer gets no datagrams, so TCP carries its unreliable messages: \(error)")
            }
        case .sendDatagram(let id, let bytes):
            do { try sendDatagram(bytes, on: id) } catch { core.handle(.datagramFailed(id), now: now()) }
        }
    }
}
