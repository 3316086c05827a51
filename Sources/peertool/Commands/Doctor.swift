import Session

enum DoctorCommand {
    private static let type: Operand = Operand("TYPE", "Also look for a service of this type", required: false)
    private static let peer: Operand = Operand("PEER", "The peer or instance to look for", required: false)
    private static let address: Option = Option("--address", value: "HOST:PORT", "Also try this TCP port")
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
        options: [address, timeout] + Option.network,
        examples: [
            Command.Example("Why do I see nothing?", "peertool doctor"),
            Command.Example("Why can I not reach alice?", "peertool doctor nearby-devices alice"),
        ],
        run: run)

    private static func run(_ arguments: Arguments) async throws {
        let type: ServiceType? = try arguments[type].map { try ServiceType(lenient: $0) }
        let address: HostAndPort? = try arguments[address].map(HostAndPort.init)
        let timeout: Duration = try arguments.seconds(timeout) ?? .seconds(2)
        let interfaces: [NetworkInterface] = try NetworkInterface.all()
        let configuration: MDNSEngine.Configuration = arguments.engineConfiguration
        var failures: [Finding] = []
        func record(_ findings: [Finding]) {
            for finding in findings { finding.report() }
            failures += findings.filter { $0.status == .failed }
        }

        record(InterfaceCheck.findings(for: interfaces, configuration))
        let (tap, port): (MulticastTap?, Finding) = openPort(configuration)
        record([port])
        if let tap {
            defer { tap.close() }
            let own: Set<InternetAddress> = Set(interfaces.flatMap(\.addresses).map(\.address))
            record(try await MulticastCheck(tap: tap, ownAddresses: own, timeout: timeout).findings())
        } else {
            record([Finding(.multicast, .skipped, "needs port 5353"), Finding(.others, .skipped, "needs port 5353")])
        }
        let peerCheck: PeerCheck = PeerCheck(arguments: arguments, timeout: timeout)
        if let type, tap != nil { record(try await peerCheck.findings(type: type, name: arguments[peer])) }
        if let address { record(try await peerCheck.findings(address: address)) }
        if address == nil, type == nil || tap == nil {
            record([
                Finding(.peer, .skipped, type == nil ? "name one with 'peertool doctor TYPE PEER'" : "needs port 5353")
            ])
        }
        record([checkCryptography()])
        if let first = failures.first { throw Failure(.failure, "the step '\(first.step)' failed: \(first.detail)") }
    }

    private static func openPort(_ configuration: MDNSEngine.Configuration) -> (MulticastTap?, Finding) {
        let holders: [String] = PortHolders.names(ofUDPPort: 5353)
        do {
            let tap: MulticastTap = try MulticastTap(configuration: configuration)
            guard tap.isPortShared || !holders.isEmpty else { return (tap, Finding(.port, .ok, "5353 is free")) }
            let others: String = holders.isEmpty ? "another program" : holders.listed("and")
            return (tap, Finding(.port, .ok, "5353 is shared with \(others), which does no harm"))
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
