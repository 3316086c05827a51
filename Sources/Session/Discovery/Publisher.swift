/// The DNS-SD service of an advertiser or a group. It belongs to the loop's lock, apart from `update` and `slot`'s own
/// calls. Each way in asks `slot` first, which checks the lock.
final class Publisher: @unchecked Sendable {
    enum Report {
        case published(name: String, port: UInt16)
        case failed(SessionError)
    }

    let slot: DiscoverySlot<any PeerPublication>
    private var loop: EventLoop { localPeer.driver.loop }
    private let localPeer: LocalPeer
    private let report: (Report) -> Void
    private var service: ServiceDescription

    /// `report` is called with the lock held.
    init(
        _ localPeer: LocalPeer, type: ServiceType, discoveryInfo: TXTRecord, report: @escaping (Report) -> Void
    ) throws(SessionError) {
        self.localPeer = localPeer
        self.report = report
        slot = DiscoverySlot(
            on: localPeer.driver.loop, stop: { await $0.stop() }, onFailedChange: { report(.failed($0)) })
        service = ServiceDescription(
            name: Advertisement.instanceName(for: localPeer.id), type: type, port: 0,
            txt: try Advertisement.txt(for: localPeer.id, discoveryInfo: discoveryInfo))
        try Self.validate(service)
    }

    /// `undo` is called, with the lock held, if discovery refuses.
    func start(port: UInt16, undo: @escaping @Sendable () -> Void) {
        guard !slot.isWanted else { return }
        service.port = port
        let run = DiscoverySlot<any PeerPublication>.Run { run in
            try self.localPeer.discovery.publish(self.loop.withLock { self.service }) { self.record($0, of: run) }
        } fail: { error, isHeard in
            undo()
            if !isHeard { self.report(.failed(error)) }
        }
        slot.want(run)
    }

    func stop() { slot.want(nil) }

    /// Call without the lock.
    func update(discoveryInfo: TXTRecord) throws(SessionError) {
        let txt = try Advertisement.txt(for: localPeer.id, discoveryInfo: discoveryInfo)
        let (earlier, wish) = try loop.withLock { () throws(SessionError) in
            var changed = service
            changed.txt = txt
            try Self.validate(changed)
            defer { service = changed }
            slot.change { try $0.update(txt: txt) }
            return (service.txt, slot.latestWish)
        }
        do { try slot.catchUp(with: wish) } catch {
            loop.withLock { if service.txt == txt { service.txt = earlier } }
            throw error
        }
    }

    private func record(_ outcome: Result<String, any Error>, of run: DiscoverySlot<any PeerPublication>.Run) {
        let result = outcome.mapError(SessionError.init(discovery:))
        loop.withLock {
            guard slot.isCurrent(run) else { return }
            switch result {
            case .success(let name): report(.published(name: name, port: service.port))
            case .failure(let error): report(.failed(error))
            }
        }
    }

    private static func validate(_ service: ServiceDescription) throws(SessionError) {
        do { try service.validate() } catch { throw SessionError(discovery: error) }
    }
}
