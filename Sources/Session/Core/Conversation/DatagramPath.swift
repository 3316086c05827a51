/// The UDP side of a connection: its two keys, and whether datagrams get through.
struct DatagramPath {
    enum Content: Equatable {
        case probe
        case message([UInt8])
    }

    /// The counter, the kind and the tag.
    static let overhead: Int = 8 + 1 + AESGCM.tagSize

    private let sending: AESGCM
    private var counter: UInt64 = 0
    private var receiving: AESGCM?
    private var window: ReplayWindow = ReplayWindow()
    private var isProven: Bool = false
    /// Set from a probe until one is answered.
    private var proofExpiry: Instant?

    init(ownKey: [UInt8]) throws(SessionError) { sending = try AESGCM(key: ownKey) }

    var hasPeerKey: Bool { receiving != nil }

    mutating func setPeerKey(_ key: [UInt8]) throws(SessionError) { receiving = try AESGCM(key: key) }

    /// A path that has worked is trusted through any quiet time, until its probes go unanswered.
    mutating func noteProbe(at now: Instant, interval: TimeSpan) { proofExpiry = proofExpiry ?? now + interval * 2 }

    mutating func noteProbeSeen() { (isProven, proofExpiry) = (true, nil) }

    /// Until the next probe gets through.
    mutating func distrust() { isProven = false }

    func carries(messageOfSize size: Int, at now: Instant) -> Bool {
        size <= ProtocolLimits.datagramMessageSize && isProven && proofExpiry.map { now < $0 } != false
    }

    mutating func seal(_ content: Content) throws(SessionError) -> [UInt8] {
        let plaintext: [UInt8] = if case .message(let bytes) = content { [1] + bytes } else { [0] }
        var datagram: [UInt8] = []
        datagram.appendInteger(counter)
        defer { counter += 1 }
        return datagram + (try sending.sealed(plaintext, counter: counter))
    }

    /// Gives `nil` for anything forged, replayed, oversized or of an unknown kind.
    mutating func open(_ datagram: UnsafeRawBufferPointer) -> Content? {
        var reader: FieldReader = FieldReader(datagram)
        guard datagram.count <= Self.overhead + ProtocolLimits.datagramMessageSize,
            let counter = try? reader.integer(UInt64.self), let box = try? reader.rest(),
            let plaintext = receiving?.opened(box, counter: counter), window.admit(counter)
        else { return nil }
        return switch plaintext.first {
        case 0: .probe
        case 1: .message(Array(plaintext.dropFirst()))
        default: nil
        }
    }
}
