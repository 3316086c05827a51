/// Names already decoded from one message, by offset. A name that is only a pointer to one shares its storage.
struct RecentNames: ~Copyable {
    typealias Slot = (offset: Int, name: DNSName)
    static var slotCount: Int { UInt64.bitWidth }

    private let slots: UnsafeMutableBufferPointer<Slot>
    /// One bit for each slot that is initialised.
    private var occupied: UInt64 = 0

    /// Takes over `slotCount` uninitialised slots, which lets the caller keep them on the stack.
    init(slots: UnsafeMutableBufferPointer<Slot>) {
        self.slots = slots
    }

    deinit {
        var rest: UInt64 = occupied
        while rest != 0 {
            slots.deinitializeElement(at: rest.trailingZeroBitCount)
            rest &= rest - 1
        }
    }

    mutating func read(from reader: inout WireReader, layout: inout NameLayout) throws(DNSDecodingError) -> DNSName {
        let target: Int? = reader.pointerTarget
        if let target, let name = name(at: target) {
            try reader.skip(2)
            layout = .pointer(afterLabels: 0, offset: UInt16(target))
            return name
        }
        let start: Int = target ?? reader.offset
        let name: DNSName = try reader.readName(layout: &layout)
        let index: Int = Self.index(for: start)
        if isOccupied(index) { slots.deinitializeElement(at: index) }
        slots.initializeElement(at: index, to: (start, name))
        occupied |= 1 &<< UInt64(index)
        return name
    }

    private func name(at offset: Int) -> DNSName? {
        let index: Int = Self.index(for: offset)
        return isOccupied(index) && slots[index].offset == offset ? slots[index].name : nil
    }

    private func isOccupied(_ index: Int) -> Bool { occupied &>> UInt64(index) & 1 == 1 }

    private static func index(for offset: Int) -> Int { (offset ^ offset >> 6) & (slotCount - 1) }
}
