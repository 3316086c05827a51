/// The names in one packet that a pointer can reach, as a tree that grows from the rightmost label.
///
/// Labels match byte for byte, so compression never changes how a name is spelled.
struct CompressionTable {
    /// A name in the table: one more than the index of its leftmost label, or `root`.
    typealias Node = Int32
    static var root: Node { 0 }
    /// A pointer has 14 bits.
    static var maximumOffset: Int { 0x3fff }
    private static var bucketCount: Int { 128 }

    private struct Entry {
        let offset: UInt16
        let bucket: UInt16
        let parent: Node
        let nextInBucket: Node
    }

    private var entries: [Entry] = []
    private var buckets: [Node] = []

    var count: Int { entries.count }

    func offset(of node: Node) -> Int { Int(entries[Int(node) - 1].offset) }

    /// Finds the name that is the label at `start` of `name`, followed by `parent`.
    func find(labelAt start: Int, of name: [UInt8], under parent: Node, in packet: [UInt8]) -> Node? {
        if entries.isEmpty { return nil }
        var node: Node = buckets[Self.bucket(labelAt: start, of: name, under: parent)]
        while node != Self.root {
            let entry: Entry = entries[Int(node) - 1]
            if entry.parent == parent,
                (0...Int(name[start])).allSatisfy({ packet[Int(entry.offset) + $0] == name[start + $0] })
            {
                return node
            }
            node = entry.nextInBucket
        }
        return nil
    }

    mutating func insert(labelAt offset: Int, of packet: [UInt8], under parent: Node) -> Node {
        if buckets.isEmpty {
            buckets = [Node](repeating: Self.root, count: Self.bucketCount)
            entries.reserveCapacity(32)
        }
        let bucket: Int = Self.bucket(labelAt: offset, of: packet, under: parent)
        entries.append(
            Entry(offset: UInt16(offset), bucket: UInt16(bucket), parent: parent, nextInBucket: buckets[bucket]))
        buckets[bucket] = Node(entries.count)
        return Node(entries.count)
    }

    /// Forgets the newest entries, so that no later name points into bytes that were rolled back.
    mutating func truncate(to count: Int) {
        while entries.count > count {
            let entry: Entry = entries.removeLast()
            buckets[Int(entry.bucket)] = entry.nextInBucket
        }
    }

    private static func bucket(labelAt start: Int, of bytes: [UInt8], under parent: Node) -> Int {
        var hash: Int = Int(parent)
        for index in start...start + Int(bytes[start]) { hash = hash &* 31 &+ Int(bytes[index]) }
        return hash & (bucketCount - 1)
    }
}
