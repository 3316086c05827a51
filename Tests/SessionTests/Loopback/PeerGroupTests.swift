import Observation
import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct PeerGroupTests {
    let network = MemoryDiscovery()

    /// Two devices, of which the first has invited the second, whose user has accepted. Neither invites by itself.
    func acquaintances() async throws -> (Device, Device) {
        let alice = try Device(network.peer("alice"), inviting: .nobody, accepting: .ask)
        let bob = try Device(network.peer("bob"), inviting: .nobody, accepting: .ask)
        try await eventually { alice.sees(bob) && bob.sees(alice) }
        async let inviting: Void = alice.group.invite(bob.id)
        try await eventually { bob.prompts.value.count == 1 }
        try await bob.prompts.value[0].accept(into: bob.group.session)
        try await inviting
        return (alice, bob)
    }

    @Test func everyoneJoinsEveryoneWithoutFlicker() async throws {
        let devices = try (0..<8).map { try Device(network.peer("peer \($0)")) }
        try await eventually { devices.allSatisfy { $0.group.session.connectedPeers.count == 7 } }
        for device in devices {
            for other in devices where other !== device {
                try await eventually { device.states(of: other).count >= 2 }
                #expect(device.states(of: other) == ["connecting", "connected"])
            }
        }
        for device in devices { await close(device) }
    }

    @Test func theFilterFollowsDiscoveryInfoAndTheContextGoesAlong() async throws {
        let host = try Device(network.peer("host"), inviting: .nobody, accepting: .deciding { $0.context == [7] })
        let guest = try Device(network.peer("guest"), inviting: .matching { $0.discoveryInfo["open"] != nil }) {
            $0.context = [7]
        }
        try await eventually { guest.sees(host) }
        #expect(guest.hasNoPlans(for: host))
        try host.group.update(discoveryInfo: ["open": nil])
        try await eventually { guest.isConnected(to: host) }
        await close(host, guest)
    }

    @Test func aDialledStrangerIsAnInvitationForTheGroupsSessionAlone() async throws {
        let guest = try Device(network.peer("guest"), inviting: .nobody)
        let host = try Device(network.peer("host"), accepting: .ask)
        try await eventually { host.prompts.value.count == 1 }
        let invitation = host.prompts.value[0]
        #expect(invitation.isOutgoing)
        let other = PeerSession(host.group.session.localPeer)
        #expect(await failureCode { try await invitation.accept(into: other) } == .invalidArgument)
        #expect(guest.group.session.connectedPeers.isEmpty)
        try await invitation.accept(into: host.group.session)
        #expect(host.group.session.connectedPeers == [guest.id])
        await close(host, guest)
    }

    @Test func crossedInvitationsDoNotBypassTheAcceptPolicy() async throws {
        let alice = try Device(network.peer("alice"), accepting: .deciding { _ in false })
        let bob = try Device(network.peer("bob"), accepting: .deciding { _ in false })
        try await eventually { alice.sees(bob) && bob.sees(alice) }
        try await eventually { alice.hasNoPlans(for: bob) && bob.hasNoPlans(for: alice) }
        #expect(!(alice.states(of: bob) + bob.states(of: alice)).contains("connected"))
        await close(alice, bob)
    }

    @Test func aRemovedPeerStaysAwayAndIsAskedAboutAgain() async throws {
        let (alice, bob) = try await acquaintances()
        await bob.group.remove(alice.id)
        try await eventually { alice.hasNoPlans(for: bob) && bob.hasNoPlans(for: alice) }
        try await eventually {
            [alice.states(of: bob).last, bob.states(of: alice).last] == ["peerLeft", "disconnected"]
        }
        let inviting = Task { try await alice.group.invite(bob.id) }
        try await eventually { bob.prompts.value.count == 2 }
        bob.prompts.value[1].decline()
        #expect(await inviting.sessionError?.code == .declined)
        await close(alice, bob)
    }

    @Test func suspendedDevicesFindEachOtherAgainWithoutAsking() async throws {
        let (alice, bob) = try await acquaintances()
        await bob.group.suspend()
        #expect(bob.group.session.connectedPeers.isEmpty)
        #expect((network.services.count, network.searchCount) == (1, 1))
        try await eventually { alice.states(of: bob).last == "peerLeft" }
        await alice.group.suspend()
        try bob.group.resume()
        try alice.group.resume()
        try await eventually { alice.isConnected(to: bob) }
        #expect((alice.prompts.value + bob.prompts.value).count == 1)
        await close(alice, bob)
    }

    @Test func resumingDuringASuspensionTakesEffectAfterIt() async throws {
        let (alice, bob) = try await acquaintances()
        for round in 1...5 {
            network.duringNextWithdrawal.update { $0 = { try? bob.group.resume() } }
            await bob.group.suspend()
            try await eventually { alice.states(of: bob).count { $0 == "connected" } > round }
            try await eventually { alice.isConnected(to: bob) && network.services.count == 2 }
        }
        await close(alice, bob)
    }

    @Test func suspendingDoesNotCountAsDecliningWhoeverWasWaiting() async throws {
        let host = try Device(network.peer("host"), inviting: .nobody, accepting: .ask)
        let guest = try Device(network.peer("guest"))
        try await eventually { host.prompts.value.count == 1 }
        await host.group.suspend()
        try host.group.resume()
        try await eventually { host.prompts.value.count == 2 }
        try await eventually { guest.states(of: host).count >= 2 }
        #expect(guest.states(of: host).prefix(2) == ["connecting", "busy"])
        await close(host, guest)
    }

    @Test func aFullGroupSaysSoWithoutAsking() async throws {
        let host = try Device(network.peer("host"), inviting: .nobody, accepting: .ask) { $0.session.maximumPeers = 0 }
        let guest = try Device(network.peer("guest"))
        try await eventually { guest.states(of: host) == ["connecting", "full"] && guest.hasNoPlans(for: host) }
        #expect(host.prompts.value.isEmpty)
        await close(host, guest)
    }

    @available(macOS 14, iOS 17, tvOS 17, *)
    @MainActor @Test func theListShowsPeersStatesAndInvitationsAndNotifiesObservers() async throws {
        let host = try Device(network.peer("host"), inviting: .nobody, accepting: .ask)
        let (list, hasChanged) = (host.group.nearby, Shared(false))
        withObservationTracking {
            #expect(list.peers.isEmpty)
        } onChange: {
            hasChanged.update { $0 = true }
        }
        let guest = try Device(network.peer("guest"), inviting: .nobody) { $0.discoveryInfo = ["seat": "2"] }
        try await eventually { hasChanged.value && guest.sees(host) }
        #expect(list.peers.map(\.advertisement?.discoveryInfo) == [["seat": "2"]])
        #expect(list.peers.map(\.state) == [nil])

        let withdrawn = Task { try await guest.group.invite(host.id) }
        try await eventually { list.invitations.map(\.peer) == [guest.id] }
        withdrawn.cancel()
        try await eventually { list.invitations.isEmpty }

        async let inviting: Void = guest.group.invite(host.id)
        try await eventually { list.invitations.count == 1 }
        try await list.invitations[0].accept(into: host.group.session)
        try await inviting
        try await eventually { list.peers.map(\.state) == [.connected] && list.invitations.isEmpty }
        await close(guest)
        try await eventually { list.peers.isEmpty }
        await close(host)
    }

    @Test func aReleasedGroupStops() async throws {
        let member = try Device(network.peer("member"), inviting: .nobody)
        var device: Device? = try Device(network.peer("released"))
        let session = try #require(device).group.session
        try await eventually { device?.isConnected(to: member) == true }
        device = nil
        try await eventually { network.services.count == 1 && network.searchCount == 1 }
        try await eventually { member.group.session.connectedPeers.isEmpty }
        for await _ in session.events {}
        await close(member)
    }

    @Test func aClosedGroupEndsItsEventsAndIsReleased() async throws {
        weak var driver: GroupDriver?
        do {
            let (alice, bob) = try await acquaintances()
            driver = alice.group.driver
            await close(alice, bob)
            for await _ in alice.group.events {}
            #expect(#expect(throws: SessionError.self) { try alice.group.start() }?.code == .closed)
        }
        try await eventually { driver == nil }
        #expect(network.services.isEmpty && network.searchCount == 0)
    }
}
