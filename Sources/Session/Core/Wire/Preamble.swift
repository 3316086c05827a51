/// The six clear bytes that open each direction, and the Noise prologue.
struct Preamble: Equatable {
    static let size: Int = 6
    private static let magic: [UInt8] = Array("VCNY".utf8)
    private static let version: UInt8 = 1

    let usesSharedKey: Bool

    var bytes: [UInt8] { Self.magic + [Self.version, usesSharedKey ? 1 : 0] }

    /// Checks as much of the other side's preamble as has arrived, so that a stranger is turned away at its first byte.
    func check(_ theirs: [UInt8]) throws(SessionError) {
        guard zip(theirs, Self.magic).allSatisfy(==) else {
            throw SessionError(.incompatible, "the other end does not speak Vicinity's session protocol")
        }
        guard theirs.count == Self.size, theirs != bytes else { return }
        guard theirs[4] == Self.version else {
            throw SessionError(
                .incompatible,
                "the peer speaks version \(theirs[4]) of the session protocol and this side version \(Self.version); "
                    + "update the older one")
        }
        guard theirs[5] <= 1 else {
            throw SessionError(.incompatible, "the peer asks for handshake pattern \(theirs[5]), which is unknown here")
        }
        throw SessionError(
            .sharedKeyMismatch,
            usesSharedKey ? "this side requires a shared key and the peer has none" : "the peer requires a shared key")
    }
}
