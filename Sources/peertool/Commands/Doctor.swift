import Session

enum DoctorCommand {
    private static let type: Operand = Operand("TYPE", "Also look for a service of this type", required: false)
    private static let peer: Operand = Operand("PEER", "The peer or instance to look for", required: false)
    private static let address: Option = Option("--address", value: "HOST:PORT", "Also try this TCP port")
    private static let identity: Option = Option(
        Option.identity.name, value: "FILE", "Also check that the peer does not have this same key", kind: .file)
    private static let timeout: Option = Option("--timeout", value: "S", "Wait S seconds in each step (default 2)")

    static let command: Command = Command(
        name: "doctor",
        summary: "Explain why nothing is found",
        details: [
            """
            Checks the interfaces, who shares port 5353, whether multicast goes out and comes back, whether other \
            machines are heard, whether a peer's port can be reached, and the cryptography library. \
            A step that fails comes with its likely remedy, and the exit code is 1.
            """
        ],
        operands: [type, peer],
        options: [address, identity, timeout] + Option.network,
        examples: [
            Command.Example("Why do I see nothing?", "peertool doctor"),
            Command.Example("Why can I not reach alice?", "peertool doctor nearby-devices alice"),
            Command.Example("Why can I not send to desk?", "peertool doctor \(ReceiveCommand.defaultType) desk"),
        ],
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let type: ServiceType? = try arguments[type].map { try ServiceType(lenient: $0) }
        let address: HostAndPort? = try arguments[address].map(HostAndPort.init)
        let timeout: Duration = try arguments.seconds(timeout) ?? .seconds(2)
        let ownKey = try arguments[identity].map { try PeerIdentity.load(from: $0).peerID.fingerprint.description }
        let interfaces: [NetworkInterface] = try NetworkInterface.all()
        let configuration: MDNSEngine.Configuration = arguments.engineConfiguration
        let own = Set(interfaces.flatMap(\.addresses).map(\.address))

        let (tap, port): (MulticastTap?, Finding) = openPort(configuration)
        var network: [Finding] = InterfaceCheck.findings(for: interfaces, configuration) + [port]
        if let tap {
            defer { tap.close() }
            network += try await MulticastCheck(tap: tap, ownAddresses: own, timeout: timeout, type: type).findings()
        } else {
            network += [Finding.Step.multicast, .others].map { Finding($0, .skipped, "needs port 5353") }
        }

        let peerCheck = PeerCheck(arguments: arguments, ownAddresses: own, ownKey: ownKey, timeout: timeout)
        var peers: [Finding] = []
        if let type, tap != nil {
            let outcome: PeerCheck.Outcome = try await peerCheck.outcome(type: type, name: arguments[peer])
            peers += outcome.findings
            if outcome.hasHeardAnother { network = network.map(knowingOfAnotherMachine) }
            if !peers.contains(where: { $0.status == .failed }) { network = network.map(\.softened) }
        }
        if let address {
            let findings: [Finding] = try await peerCheck.findings(address: address)
            peers += findings
            // A quiet network is no fault if the one machine that matters is there.
            let isReached: Bool = !findings.contains { $0.status == .failed }
            network = network.map { isReached && $0.step == .others ? $0.softened : $0 }
        }
        if peers.isEmpty {
            let reason: String = type == nil ? "name one with 'peertool doctor TYPE PEER'" : "needs port 5353"
            peers = [Finding(.peer, .skipped, reason)]
        }

        let findings: [Finding] = network + peers + [checkCryptography()]
        for finding in findings { finding.report() }
        guard let first = findings.first(where: { $0.status == .failed }) else { return }
        throw Failure(.failure, "the step '\(first.step)' failed: \(first.detail)")
    }

    private static func knowingOfAnotherMachine(_ finding: Finding) -> Finding {
        guard finding.step == .others, finding.status == .failed else { return finding }
        return Finding(.others, .ok, "another machine answered when the peer was looked for")
    }

    private static func openPort(_ configuration: MDNSEngine.Configuration) -> (MulticastTap?, Finding) {
        let holders: [String] = PortHolders.names(ofUDPPort: 5353)
        do {
            let tap: MulticastTap = try MulticastTap(configuration: configuration)
            guard tap.isPortShared || !holders.isEmpty else { return (tap, Finding(.port, .ok, "5353 is free")) }
            let others: String = holders.isEmpty ? "another program" : holders.listed("and")
            let detail: String = """
                5353 is shared with \(others). Multicast reaches all of them, but a direct query (dig -p 5353) reaches \
                only one, so a running peertool can take those away from the other program
                """
            return (tap, Finding(.port, .ok, detail))
        } catch {
            let remedy: String =
                holders.isEmpty
                ? "Allow this program to open UDP sockets; a sandbox may forbid it."
                : "Stop \(holders.listed("or")), or make it share the port (Avahi: disallow-other-stacks=no)."
            return (nil, Finding(.port, .failed, error.message, remedy: remedy))
        }
    }

    private static func checkCryptography() -> Finding {
        do {
            return Finding(.crypto, .ok, try Cryptography.version())
        } catch {
            return Finding(.crypto, .failed, error.message, remedy: "Sessions need it; discovery works without it.")
        }
    }
}
