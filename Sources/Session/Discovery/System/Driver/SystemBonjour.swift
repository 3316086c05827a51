/// A loaded library, and the searches that share its places. A process has one, apart from its tests.
final class SystemBonjour: Sendable {
    private static let loaded: Guarded<SystemBonjour?> = Guarded(nil)

    let library: DNSSDLibrary
    private let searches: Guarded<[BonjourJob<BonjourSearch>]> = Guarded([])

    init(library: DNSSDLibrary) { self.library = library }

    /// A failure is not remembered, so that a program which outlives the library's installation can use it.
    static func shared() throws(SessionError) -> SystemBonjour {
        try loaded.withLock { (loaded) throws(SessionError) in
            if let loaded { return loaded }
            let bonjour = SystemBonjour(library: try .load())
            loaded = bonjour
            return bonjour
        }
    }

    func add(_ search: BonjourJob<BonjourSearch>) { changeSearches { $0.append(search) } }

    func remove(_ search: BonjourJob<BonjourSearch>) { changeSearches { $0.removeAll { $0 === search } } }

    func reconfirm(instanceName: String, type: ServiceType) {
        for search in searches.withLock({ $0 }) {
            search.update { if $0.type == type { $0.reconfirm(instanceName: instanceName, now: SystemClock.now) } }
        }
    }

    private func changeSearches(_ change: (inout [BonjourJob<BonjourSearch>]) -> Void) {
        searches.withLock { searches in
            change(&searches)
            let places: Int = max(1, BonjourSearch.sharedPlaces / max(1, searches.count))
            for search in searches { search.update { $0.places = places } }
        }
    }
}
