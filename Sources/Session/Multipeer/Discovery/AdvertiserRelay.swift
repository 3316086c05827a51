import Foundation
import Session

/// One run of an advertiser, from start to stop: it turns a `PeerAdvertiser`'s events into calls of the delegate.
final class AdvertiserRelay: Sendable {
    /// A peer that has just started can invite before it has finished probing for its name, which takes a second.
    private static let timeToBeFound: Duration = .seconds(2)
    private static let lookInterval: Duration = .milliseconds(20)

    private let type: ServiceType
    private let device: LocalDevice
    private let advertiser: PeerAdvertiser
    private let owner: Locked<Weak<MCNearbyServiceAdvertiser>>
    private let hasStopped: Locked<Bool> = Locked(false)
    private let hasFailed: Locked<Bool> = Locked(false)
    private let wakeWatch: Locked<WakeWatch?> = Locked(nil)

    init(for owner: MCNearbyServiceAdvertiser, on device: LocalDevice, type: String, info: [String: String]) throws {
        self.type = try ServiceType(multipeerType: type)
        self.device = device
        self.owner = Locked(Weak(object: owner))
        advertiser = try PeerAdvertiser(
            device.localPeer.get(), type: self.type, discoveryInfo: TXTRecord(multipeerInfo: info))
        try advertiser.start()
        let watch = WakeWatch(on: device.queue) { [weak self] in
            if let self { self.owner.value.object?.restart(replacing: self) }
        }
        wakeWatch.update { $0 = watch }
        device.queue.read(advertiser.events) { event in await device.queue.perform { self.handle(event) } }
    }

    var isWorking: Bool { !hasFailed.value }

    func stop() {
        hasStopped.update { $0 = true }
        advertiser.stopNow()
        Task { [advertiser] in await advertiser.close() }
    }

    // MARK: On the queue

    /// It is `nil` once this run has stopped.
    private var runningOwner: MCNearbyServiceAdvertiser? { hasStopped.value ? nil : owner.value.object }

    private func handle(_ event: PeerAdvertiser.Event) {
        switch event {
        case .invitation(let invitation):
            device.invitationBegan(from: invitation.peer)
            device.queue.task { [self] in
                await haveBrowsersReportInviter(of: invitation)
                await device.queue.perform { self.present(invitation) }
                _ = await invitation.waitUntilEnded()
                await device.queue.perform { self.device.invitationEnded(from: invitation.peer) }
            }
        case .failed(let error):
            hasFailed.update { $0 = true }
            runningOwner?.report(error)
        case .published:
            hasFailed.update { $0 = false }
        default:
            break
        }
    }

    /// Apps ignore an invitation from a peer that they have not found.
    private func haveBrowsersReportInviter(of invitation: Invitation) async {
        var unaware: [BrowserRelay] {
            device.runningBrowsers.filter { $0.type == type && !$0.hasReported(invitation.peer) }
        }
        let deadline = ContinuousClock.now + min(Self.timeToBeFound, invitation.timeout / 2)
        while !unaware.isEmpty, invitation.isPending, .now < deadline { try? await Task.sleep(for: Self.lookInterval) }
        guard invitation.isPending else { return }
        for browser in unaware { await device.queue.perform { browser.reportInviter(invitation.peer) } }
    }

    private func present(_ invitation: Invitation) {
        guard invitation.isPending else { return }
        guard let owner = runningOwner else { return invitation.decline() }
        let isAnswered = Locked(false)
        let answer: @Sendable (Bool, MCSession?) -> Void = { accepts, session in
            guard !isAnswered.update({ exchange(&$0, with: true) }) else { return }
            if accepts, let session { session.relay.accept(invitation) } else { invitation.decline() }
        }
        let isAsked = callDelegate(owner.delegate) {
            $0.advertiser(
                owner, didReceiveInvitationFromPeer: .remote(invitation.peer),
                withContext: invitation.context.isEmpty ? nil : Data(invitation.context), invitationHandler: answer)
        }
        if !isAsked { invitation.decline() }
    }
}
