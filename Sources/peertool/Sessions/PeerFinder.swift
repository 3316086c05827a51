import Session

/// Waits for the peer that PEER names.
struct PeerFinder: Sendable {
    /// Responders wait up to 120 ms before they answer (RFC 6762 §6), so a namesake may be that much behind.
    static let answerSpread: Duration = .milliseconds(125)
    static let sameKeyAdvice: String =
        "has the same key as this peer, so the two cannot connect; give each its own identity file"
    /// How long a wrong peer that has answered first waits for the right one. The question is repeated after 1 s.
    private static let patienceForRightPeer: Duration = .seconds(2)

    let type: ServiceType
    let peers: Watched<[PeerID: NearbyPeer]> = Watched([:])
    /// Whoever advertises our own key.
    let clone: Watched<NearbyPeer?> = Watched(nil)

    static func browsing<Value: Sendable>(
        _ type: ServiceType, with discovery: any PeerDiscovery, as own: PeerID,
        _ body: @escaping @Sendable (PeerFinder) async throws -> Value
    ) async throws -> Value {
        // A browser leaves out its own peer's key, and would hide a clone with it.
        let onlooker = LocalPeer(identity: try PeerIdentity(displayName: own.displayName), discovery: discovery) {
            if $0.level >= .warning { Console.warn($0.message) }
        }
        let (browser, finder) = (PeerBrowser(onlooker, type: type), PeerFinder(type: type))
        try browser.start()
        return try await ensuring(
            { try await race({ try await body(finder) }, { try await finder.follow(browser, as: own) }) },
            cleanUp: browser.close)
    }

    /// Ends only with an error.
    private func follow(_ browser: PeerBrowser, as own: PeerID) async throws -> Never {
        for await event in browser.events {
            switch event {
            case .found(let peer), .updated(let peer):
                if peer.id == own { clone.update { $0 = peer } } else { peers.update { $0[peer.id] = peer } }
            case .lost(let peer):
                if peer.id == own { clone.update { $0 = nil } } else { peers.update { $0[peer.id] = nil } }
            case .failed(let error): throw error
            }
        }
        throw CancellationError()
    }

    func sees(_ pattern: PeerPattern, within limit: Duration?) async throws -> Bool {
        try await withTimeLimit(limit) { try await peers.first { pattern.select(from: $0.values).first } } != nil
    }

    /// `hint` ends the error if nobody is found.
    func find(_ pattern: PeerPattern, preferring expected: ExpectedKeys, within limit: Duration, hint: String? = nil)
        async throws -> NearbyPeer
    {
        let firstRoundEnd: ContinuousClock.Instant = .now + Self.answerSpread
        let first: NearbyPeer? = try await withTimeLimit(limit) {
            try await race(
                { try await showSearch(for: pattern, hint: hint) },
                { try await peers.first { pattern.select(from: $0.values).first } },
                { throw try await sameKeyFailure(pattern) }, { throw try await lookalikeFailure(pattern) })
        }
        guard let first else { throw notFound(pattern, within: limit, hint: hint) }
        if pattern.wholeKey != nil { return first }
        if !expected.isEmpty {
            let match = try await withTimeLimit(min(limit / 2, Self.patienceForRightPeer)) {
                try await peers.first { expected.select(pattern, from: $0.values).first }
            }
            if let match, expected.isUnambiguous { return match }
            if let known = expected.known { throw Failure(changedKeyOf: known, to: first.id.fingerprint) }
        }
        try await Task.sleep(until: .now < firstRoundEnd ? firstRoundEnd : .now + Self.answerSpread)
        let preferred = expected.select(pattern, from: peers.value.values)
        let matches = preferred.isEmpty ? pattern.select(from: peers.value.values) : preferred
        guard matches.count > 1 else { return matches.first ?? first }
        for line in Self.table(of: Self.sorted(matches)).lines(width: 1000) { Console.note(line) }
        let subject: String = pattern.text.map { "match '\($0)'" } ?? "are nearby"
        throw Failure.usage("\(matches.count) peers \(subject); name one by the start of its fingerprint")
    }

    /// Tells a person what is being waited for, since a slip in a name or a type looks the same as a slow peer.
    /// It ends only by being cancelled.
    private func showSearch(for pattern: PeerPattern, hint: String?) async throws -> NearbyPeer {
        try await Task.sleep(for: .seconds(1))
        defer { Console.hide(.meter) }
        Console.show(.meter) { size in
            let subject = "Looking for \(pattern.text.map { "'\($0)'" } ?? "a peer") of type \(type)"
            let line: StyledText = "\(([subject] + advice(hint: hint)).joined(separator: "; "), .dim)"
            return line.wrapped(to: size.columns)
        }
        try await waitUntilCancelled()
    }

    /// Without PEER, our own advertiser is no reason to stop waiting for somebody else.
    private func sameKeyFailure(_ pattern: PeerPattern) async throws -> Failure {
        let peer = try await clone.first { peer in
            pattern.text != nil || peer?.addressOfAnotherMachine != nil
                ? pattern.select(from: peer.map { [$0] } ?? []).first : nil
        }
        try await Task.sleep(for: Self.patienceForRightPeer)
        return Failure(.notFound, "'\(peer.id.displayName)' \(Self.sameKeyAdvice)")
    }

    private func lookalikeFailure(_ pattern: PeerPattern) async throws -> Failure {
        let peer = try await peers.first { peers in
            pattern.name == nil ? peers.keys.first { $0.displayName == pattern.text } : nil
        }
        try await Task.sleep(for: Self.patienceForRightPeer)
        return Failure(
            .notFound,
            "'\(peer.displayName)' is read as the start of a fingerprint, and no peer has such a key; one only has "
                + "that name, and if you mean it, give its own fingerprint, \(peer.shortFingerprint)")
    }

    private func notFound(_ pattern: PeerPattern, within limit: Duration, hint: String?) -> Failure {
        let subject: String = pattern.text.map { "no peer '\($0)'" } ?? "no peer"
        let summary = "found \(subject) of type \(type) within \(limit.secondsText)"
        let doctor = peers.value.isEmpty && clone.value == nil ? ["'peertool doctor' can tell why"] : []
        return Failure(.notFound, ([summary] + advice(hint: hint) + doctor).joined(separator: "; "))
    }

    private func advice(hint: String?) -> [String] {
        let others: [String] = Self.sorted(peers.value.values).prefix(5).map { "'\($0.id.displayName)'" }
        let sameKey = clone.value.map { "'\($0.id.displayName)' \(Self.sameKeyAdvice)" }
        return [others.isEmpty ? nil : "nearby: \(others.joined(separator: ", "))", sameKey, hint].compactMap { $0 }
    }

    static func sorted(_ peers: some Collection<NearbyPeer>) -> [NearbyPeer] {
        peers.sorted {
            ($0.id.displayName.lowercased(), $0.id.fingerprint) < ($1.id.displayName.lowercased(), $1.id.fingerprint)
        }
    }

    static func table(of peers: [NearbyPeer]) -> Table {
        Table(
            columns: [
                Table.Column("NAME", atLeast: 12), Table.Column("KEY", atLeast: 8),
                Table.Column("ADDRESS", atLeast: 15),
                Table.Column("INFO", atLeast: 10),
            ],
            rows: peers.map {
                [
                    $0.id.styledName, "\($0.id.shortFingerprint)", "\($0.endpoints.first?.description ?? "")",
                    "\($0.discoveryInfo.text, .dim)",
                ]
            })
    }
}

extension NearbyPeer {
    var addressOfAnotherMachine: InternetAddress? {
        let own = Set(((try? NetworkInterface.all()) ?? []).flatMap(\.addresses).map(\.address))
        return endpoints.map(\.host.address).first { !own.contains($0) }
    }
}
