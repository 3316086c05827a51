import Observation

/// A group's peers and pending invitations, for a picker to bind to.
@available(macOS 14, iOS 17, tvOS 17, *)
@MainActor @Observable
public final class NearbyPeerList {
    /// One row of a picker.
    public struct Entry: Hashable, Identifiable, Sendable {
        /// The peer.
        public let id: PeerID
        /// What it advertises, or `nil` if it is in the session without being visible.
        public let advertisement: NearbyPeer?
        /// Its latest state in the group's session, or `nil` if it has had none.
        public let state: PeerState?

        /// Creates a row, for a test or a preview.
        public init(id: PeerID, advertisement: NearbyPeer? = nil, state: PeerState? = nil) {
            self.id = id
            self.advertisement = advertisement
            self.state = state
        }

        /// Whether a row would look the same. Unlike a peer ID's `==`, it counts the display name.
        public static func == (left: Entry, right: Entry) -> Bool {
            left.id == right.id && left.id.displayName == right.id.displayName
                && left.advertisement == right.advertisement && left.state == right.state
        }

        /// Hashes the peer.
        public func hash(into hasher: inout Hasher) { hasher.combine(id) }
    }

    /// The peers that are visible, connecting or connected, in the order in which they became known.
    public private(set) var peers: [Entry] = []
    /// The invitations that wait for the app's answer, oldest first. One that expires leaves the list.
    public private(set) var invitations: [Invitation] = []
    /// The codes to show now, because their inviters hold the invitation back until they have compared them.
    public private(set) var comparisons: [PeerCredentials] = []

    /// Creates a list that never changes, for a test or a preview. A group's own is ``PeerGroup/nearby``.
    public init(peers: [Entry]) { self.peers = peers }

    func show(peers: [Entry], invitations: [Invitation], comparisons: [PeerCredentials]) {
        if comparisons != self.comparisons { self.comparisons = comparisons }
        if peers != self.peers { self.peers = peers }
        if !invitations.elementsEqual(self.invitations, by: ===) { self.invitations = invitations }
    }
}
