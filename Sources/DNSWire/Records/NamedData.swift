/// The data of a type that has no case in `RecordData`, but whose names may be compressed (RFC 6762 §18.14).
///
/// Its bytes are kept with the names spelled out, since a pointer means nothing outside its own packet.
struct NamedData {
    private typealias Shape = (hasPreference: Bool, hasSecondName: Bool)

    let preference: UInt16?
    let name: DNSName
    let secondName: DNSName?

    /// Gives `nil` for any other type.
    init?(_ type: RecordType, from reader: inout WireReader, layout: inout NameLayouts) throws(DNSDecodingError) {
        guard let shape = Self.shape(of: type) else { return nil }
        preference = shape.hasPreference ? try reader.read(UInt16.self) : nil
        name = try reader.readName(layout: &layout.data)
        secondName = shape.hasSecondName ? try reader.readName(layout: &layout.mailbox) : nil
    }

    /// Gives `nil` unless the bytes are just such data, without pointers.
    init?(_ opaque: OpaqueRecord) {
        let data: NamedData? = opaque.bytes.withUnsafeBytes { bytes in
            var (reader, layout): (WireReader, NameLayouts) = (WireReader(bytes), NameLayouts())
            return try? NamedData(opaque.type, from: &reader, layout: &layout)
        }
        guard let data, data.bytes == opaque.bytes else { return nil }
        self = data
    }

    var bytes: [UInt8] {
        let start: [UInt8] = preference.map { [UInt8($0 >> 8), UInt8($0 & 0xff)] } ?? []
        return start + name.wireBytes + (secondName?.wireBytes ?? [])
    }

    var text: String {
        [preference?.description, name.description, secondName?.description].compactMap { $0 }.joined(separator: " ")
    }

    private static func shape(of type: RecordType) -> Shape? {
        switch type.rawValue {
        case 39: (false, false)  // DNAME
        case 15, 18, 21, 36: (true, false)  // MX, AFSDB, RT, KX
        case 17: (false, true)  // RP
        case 26: (true, true)  // PX
        default: nil
        }
    }
}
