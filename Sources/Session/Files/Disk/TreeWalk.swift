/// Goes through a tree without following links, and with few descriptors however deep it is. Its calls block.
struct TreeWalk {
    /// Below this many open listings, the rest of each is read into memory before the walk goes deeper.
    private static let openListings: Int = 8

    /// The names that lead from the root to the folder that is being listed.
    private(set) var trail: [EntryName]
    private var cursor: FolderCursor
    private var listings: [FolderListing]

    init(root: Folder, trail: [EntryName] = []) throws(SystemError) {
        self.trail = trail
        cursor = FolderCursor(root: root)
        listings = [try FolderListing(of: cursor.open(trail))]
    }

    /// Whether the walk has left the folder in which it began.
    var isOver: Bool { listings.isEmpty }

    mutating func folder() throws(SystemError) -> Folder { try cursor.open(trail) }

    /// Gives `nil` at the end of the present folder.
    func next() throws(SystemError) -> EntryName? { try listings.last?.next() }

    /// A failure leaves the walk where it was.
    mutating func enter(_ name: EntryName) throws(SystemError) {
        if listings.count > Self.openListings { try listings.last?.readRest() }
        listings.append(try FolderListing(of: cursor.open(trail + [name])))
        trail.append(name)
    }

    /// Gives the name of the folder that it has left, unless that is the root.
    @discardableResult
    mutating func leave() -> EntryName? {
        listings.removeLast()
        return trail.popLast()
    }
}
