/// Joins one peer's parcels, and holds the peer to the limits on unfinished ones.
struct ParcelReceiver {
    private let maximumSize: UInt32
    private var unfinished: [UInt32: (parcel: Parcel, size: Int)] = [:]
    private var allowance: Allowance = Allowance(count: ProtocolLimits.unfinishedParcels)
    private var arrived: Queue<Parcel> = Queue()

    init(maximumSize: UInt32) { self.maximumSize = max(maximumSize, UInt32(ProtocolLimits.reasonTextSize)) }

    mutating func takeArrived() -> Parcel? { arrived.popFirst() }

    mutating func begin(_ number: UInt32, size: UInt32, head: Parcel.Head, bytes: ArraySlice<UInt8>)
        throws(SessionError)
    {
        guard size <= maximumSize else {
            throw .violation("a parcel of \(size) bytes exceeds the limit of \(maximumSize)")
        }
        let parcel = Parcel(head, bytes: Array(bytes))
        if bytes.count == size { return arrived.append(parcel) }
        guard bytes.count < size, unfinished[number] == nil else { throw .violation("a parcel began wrongly") }
        guard allowance.admits(Int(size)) else { throw .violation("too many parcels are unfinished") }
        allowance.take(Int(size))
        unfinished[number] = (parcel, Int(size))
    }

    mutating func extend(_ number: UInt32, with bytes: ArraySlice<UInt8>) throws(SessionError) {
        guard case (var parcel, let size)? = unfinished.removeValue(forKey: number),
            bytes.count <= size - parcel.bytes.count
        else { throw .violation("a parcel is longer than it said") }
        parcel.bytes += bytes
        guard parcel.bytes.count == size else {
            unfinished[number] = (parcel, size)
            return
        }
        allowance.giveBack(size)
        arrived.append(parcel)
    }

    mutating func drop(_ number: UInt32) {
        if let size = unfinished.removeValue(forKey: number)?.size { allowance.giveBack(size) }
    }
}
