import Testing

@testable import Session

@Suite(.timeLimit(.minutes(5)))
struct MeshTests {
    private func waitForFullMesh(_ nodes: [Node]) async throws {
        try await eventually { nodes.allSatisfy { $0.session.connectedPeers.count == nodes.count - 1 } }
    }

    // Each connection takes four descriptors in this one process, so the lab covers larger meshes.
    @Test func peersThatJoinAtOnceAllMeetWithoutAdvertising() async throws {
        try await Node.with((0..<8).map { try Node("peer \($0)") }) { nodes in
            for node in nodes.dropFirst() { await node.advertiser.stop() }
            let invitations = nodes.dropFirst().map { $0.invite(nodes[0]) }
            for _ in invitations { try await nodes[0].nextInvitation().accept(into: nodes[0].session) }
            try await waitForFullMesh(nodes)
            try await nodes[7].session.broadcast([7])
            for node in nodes.dropLast() {
                var states: [PeerState] = []
                for await event in node.session.events {
                    if case .state(_, let state) = event { states.append(state) }
                    if case .message(let message) = event, message.sender == nodes[7].id { break }
                }
                #expect(states.count == 14 && states.count { $0 == .connected } == 7)
            }
        }
    }

    @Test func oneInvitationMergesTwoMeshes() async throws {
        try await Node.with((0..<4).map { try Node("peer \($0)") }) { nodes in
            for (guest, host) in [(0, 1), (2, 3), (0, 2)] { try await nodes[guest].join(nodes[host]) }
            try await waitForFullMesh(nodes)
        }
    }

    @Test func aHostWithClientsIntroducesNobody() async throws {
        try await Node.with([Node("host") { $0.topology = .hostAndClients }, Node("one"), Node("two")]) { nodes in
            for node in nodes.dropFirst() { try await node.join(nodes[0]) }
            // An introduction would have gone out ahead of this message.
            try await nodes[0].session.broadcast([1])
            for (node, other) in [(nodes[1], nodes[2]), (nodes[2], nodes[1])] {
                _ = try await node.nextMessage()
                #expect(
                    node.session.loop.withLock { node.session.driver.mesh?.introductions.expects(other.id.fingerprint) }
                        == false)
                #expect(node.session.connectedPeers == [nodes[0].id])
            }
        }
    }

    @Test(arguments: 0..<4)
    func anIntroducedPeerStillHasToPassThePolicy(round: Int) async throws {
        let judged = Shared<[String]>([])
        let policy = SecurityPolicy { credentials in
            judged.update { $0.append(credentials.peer.displayName) }
            return credentials.peer.displayName == "host"
        }
        try await Node.with([Node("host"), Node("wary", security: policy), Node("newcomer")]) { nodes in
            for node in nodes.dropFirst() { try await node.join(nodes[0]) }
            try await eventually {
                judged.value.contains("newcomer") && nodes[1].connectionCount == 1 && nodes[2].connectionCount == 1
            }
            #expect(
                nodes[1].session.connectedPeers == [nodes[0].id] && nodes[2].session.connectedPeers == [nodes[0].id])
        }
    }

    @Test func anIntroductionDoesNotBringBackADisconnectedPeerEvenAfterRejoining() async throws {
        try await Node.with([Node("host"), Node("member"), Node("unwanted")]) { nodes in
            let (host, member, unwanted) = (nodes[0], nodes[1], nodes[2])
            for node in [member, unwanted] { try await node.join(host) }
            try await waitForFullMesh(nodes)
            await member.session.disconnect(unwanted.id)
            await member.session.disconnectAll()
            try await member.join(host)
            try await host.session.send([1], to: member.id)
            _ = try await member.nextMessage()
            #expect(
                member.session.loop.withLock {
                    member.session.driver.mesh?.introductions.expects(unwanted.id.fingerprint)
                } == false)
            #expect(member.session.connectedPeers == [host.id])
            try await member.join(unwanted)
            try await waitForFullMesh(nodes)
        }
    }

    @Test func disconnectingAPeerAlsoEndsAJoinThatItHoldsOpen() async throws {
        try await Node.withConnectedPair { bob, alice in
            let loop = alice.session.loop
            let port = try #require(loop.withLock { alice.session.driver.mesh?.port })
            // A second session of the same identity can join although bob is a member, and keeps its context back.
            let policy = SecurityPolicy { _ in await AsyncStream<Bool> { _ in }.first { _ in true } ?? false }
            try await PeerSession.withSession(LocalPeer(identity: bob.session.localPeer.identity, security: policy)) {
                second in
                let deadline = SystemClock.now + .seconds(240)
                let joining = Task {
                    try await loop.wait { waiter in
                        let request = Candidate.Request(
                            endpoints: [Endpoint("127.0.0.1:\(port)")!], deadline: deadline, dialDeadline: deadline,
                            isMeshJoin: true)
                        try second.driver.invite(request, known: nil, waiter: waiter)
                    }
                }
                try await eventually {
                    loop.withLock { second.driver.candidates.values.first?.link?.isVerifying == true }
                }
                await alice.session.disconnect(bob.id)
                #expect(await joining.sessionError?.code == .peerLeft)
            }
        }
    }

    @Test func aMeshPortTurnsAwayOrdinaryInvitations() async throws {
        try await Node.with([Node("host"), Node("member"), Node("stranger")]) { nodes in
            try await nodes[1].join(nodes[0])
            let port = try #require(nodes[0].session.loop.withLock { nodes[0].session.driver.mesh?.port })
            #expect(
                await failureCode { try await nodes[2].session.invite(at: [Endpoint("127.0.0.1:\(port)")!]) }
                    == .declined)
        }
    }
}
