/// Keeps one service registered, through conflicts, denials and restarts of the daemon.
struct BonjourPublication: BonjourRules {
    /// Each costs only a call, but a daemon that finds every name taken must not keep us calling.
    private static let maximumImmediateRenames: Int = 32

    /// What should be published, under the name that was last won (RFC 6762 §9).
    private var service: ServiceDescription
    /// What the open registration was made with.
    private var request: BonjourRequest?
    /// The TXT record that the daemon has, while a registration is open.
    private var registeredTXT: TXTRecord?
    private var hasReplacedTXT: Bool = false
    private var reportedName: String?
    private var immediateRenames: Int = 0
    private var recovery: Recovery
    private var generator: SeededGenerator
    private var outputs: [BonjourOutput] = []

    init(_ service: ServiceDescription, generator: SeededGenerator = SeededGenerator()) {
        self.service = service
        self.generator = generator
        recovery = Recovery(verb: "publish", type: service.type)
    }

    var requests: [BonjourRequest] { request.map { [$0] } ?? [] }
    var nextDeadline: Instant? { recovery.retryTime }

    mutating func update(txt: TXTRecord) { service.txt = txt }

    mutating func handle(_ reply: BonjourReply, to request: BonjourRequest, now: Instant) {
        guard request == self.request, case .register(let registered) = request else { return }
        switch reply {
        case .started:
            recovery.noteStart(now: now)
            registeredTXT = registered.txt
        case .registered(let name): accept(name)
        case .failed(.badParam) where hasReplacedTXT:
            // Apple's daemon takes no update while the permission alert is up. A record that is really bad fails again.
            forgetRegistration()
        case .failed(let fault):
            forgetRegistration()
            if fault == .nameConflict { handleConflict(now: now) } else { fail(fault, now: now) }
        case .instance, .record: break
        }
    }

    mutating func advance(now: Instant) -> [BonjourOutput] {
        recovery.advance(now: now)
        if request == nil, recovery.wantsRequest { request = .register(service) }
        if let request, let registeredTXT, registeredTXT != service.txt {
            self.registeredTXT = service.txt
            hasReplacedTXT = true
            outputs.append(.replaceTXT(of: request, with: service.txt))
        }
        defer { outputs = [] }
        return outputs
    }

    /// The Add flag is not needed, and Avahi never sets it: Apple's reply without it repeats the name last reported.
    private mutating func accept(_ name: String) {
        // Avahi has no flag against renaming, so the new name is refused after the fact.
        if service.onConflict == .fail, let wanted = service.name, name != wanted { return refuseRename() }
        service.name = name
        immediateRenames = 0
        recovery.noteResult()
        guard name != reportedName else { return }
        reportedName = name
        outputs.append(.notice(.published(name: name)))
    }

    /// Avahi renames a service that clashes with another machine's, but not with one of its own.
    private mutating func handleConflict(now: Instant) {
        guard service.onConflict != .fail else { return refuseRename() }
        service.name = Renaming.instance(after: service.name ?? service.type.name, using: &generator)
        immediateRenames += 1
        if immediateRenames > Self.maximumImmediateRenames { fail(.nameConflict, now: now) }
    }

    private mutating func refuseRename() {
        forgetRegistration()
        recovery.giveUp()
        let name: String = service.name?.debugDescription ?? "this machine's name"
        outputs.append(.notice(.failure(SessionError(.network, "cannot publish \(service.type): \(name) is taken"))))
    }

    private mutating func fail(_ fault: BonjourFault, now: Instant) {
        for output in recovery.noteFailure(fault, now: now) {
            // An app that has heard of a failure must hear of the recovery, even under the same name.
            if case .notice = output { reportedName = nil }
            outputs.append(output)
        }
    }

    private mutating func forgetRegistration() {
        request = nil
        registeredTXT = nil
        hasReplacedTXT = false
    }
}
