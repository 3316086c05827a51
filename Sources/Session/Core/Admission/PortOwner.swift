/// Who decides on the invitations that come to a port.
enum PortOwner: Equatable {
    case advertiser
    case group(SessionID)
    case mesh(SessionID)

    var session: SessionID? {
        switch self {
        case .advertiser: nil
        case .group(let session), .mesh(let session): session
        }
    }

    var isMesh: Bool { if case .mesh = self { true } else { false } }
}
