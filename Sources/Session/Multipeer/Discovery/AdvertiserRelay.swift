import Foundation
import Session

/// One run of an advertiser, from start to stop: it turns a `PeerAdvertiser`'s events into calls of the delegate.
final class AdvertiserRelay: Sendable {
    private static let lookInterval: Duration = .milliseconds(20)

    private let type: ServiceType
    private let device: LocalDevice
    private let advertiser: PeerAdvertiser
    private let owner: Locked<Weak<MCNearbyServiceAdvertiser>>
    private let hasStopped: Locked<Bool> = Locked(false)
    /// It has failed, or the app is in the background.
    private let isDown: Locked<Bool> = Locked(false)
    private let wakeWatch: Locked<WakeWatch?> = Locked(nil)

    init(for owner: MCNearbyServiceAdvertiser, on device: LocalDevice, type: String, info: [String: String]) throws {
        self.type = try ServiceType(multipeerType: type)
        self.device = device
        self.owner = Locked(Weak(object: owner))
        advertiser = try PeerAdvertiser(
            device.localPeer.get(), type: self.type, discoveryInfo: TXTRecord(multipeerInfo: info))
        try advertiser.start()
        Closing.closeAtExit(advertiser)
        let watch = WakeWatch(in: device.surroundings) { [weak self] in self?.follow($0) }
        wakeWatch.update { $0 = watch }
        Task { @MainActor in for await event in advertiser.events { handle(event) } }
    }

    var isWorking: Bool { !isDown.value }

    func stop() {
        hasStopped.update { $0 = true }
        Closing.close(advertiser)
    }

    /// It is `nil` once this run has stopped.
    private var runningOwner: MCNearbyServiceAdvertiser? { hasStopped.value ? nil : owner.value.object }

    // MARK: On the main queue

    @MainActor private func follow(_ change: WakeWatch.Change) {
        guard change == .background else { return runningOwner?.restart(replacing: self) ?? () }
        isDown.update { $0 = true }
        advertiser.stopNow()
    }

    @MainActor private func handle(_ event: PeerAdvertiser.Event) {
        switch event {
        case .invitation(let invitation):
            device.invitationBegan(from: invitation.peer)
            Task {
                await haveBrowsersReportInviter(of: invitation)
                present(invitation)
                let lapse = await invitation.waitUntilEnded()
                device.invitationEnded(from: invitation.peer, wasLost: lapse?.code == .connectionLost)
            }
        case .failed(let error):
            isDown.update { $0 = true }
            runningOwner?.report(error)
        case .published:
            isDown.update { $0 = advertiser.port == nil }
        default:
            break
        }
    }

    /// Apps ignore an invitation from a peer that they have not found.
    @MainActor private func haveBrowsersReportInviter(of invitation: Invitation) async {
        var unaware: [BrowserRelay] {
            device.runningBrowsers.filter { $0.type == type && !$0.hasReported(invitation.peer) }
        }
        let deadline = ContinuousClock.now + min(device.surroundings.timeToBeFound, invitation.timeout / 2)
        while !unaware.isEmpty, invitation.isPending, .now < deadline { try? await Task.sleep(for: Self.lookInterval) }
        guard invitation.isPending else { return }
        for browser in unaware { browser.reportInviter(invitation.peer) }
    }

    @MainActor private func present(_ invitation: Invitation) {
        guard invitation.isPending else { return }
        guard let owner = runningOwner, let delegate = owner.delegate else { return invitation.decline() }
        let isAnswered = Locked(false)
        let answer: @Sendable (Bool, MCSession?) -> Void = { accepts, session in
            guard !isAnswered.update({ exchange(&$0, with: true) }) else { return }
            if accepts, let session { session.relay.accept(invitation) } else { invitation.decline() }
        }
        delegate.advertiser(
            owner, didReceiveInvitationFromPeer: .remote(invitation.peer),
            withContext: invitation.context.isEmpty ? nil : Data(invitation.context), invitationHandler: answer)
    }
}
