/// What is wrong with a message, and at which byte.
public struct DNSDecodingError: Error, Hashable, Sendable, CustomStringConvertible {
    /// The kinds of fault.
    #if compiler(>=6.2.3)
    @nonexhaustive
    #endif
    public enum Reason: Hashable, Sendable {
        /// The message has fewer bytes than a header.
        case truncatedHeader(length: Int)
        /// The message ends where the header's counts promise another question or record.
        case missingEntries(promised: Int, found: Int)
        /// A name runs past the end of the message or of its record's data.
        case truncatedName
        /// A field or a record's data needs more bytes than the message or the record has left.
        case truncatedField(needed: Int, available: Int)
        /// A label's first byte starts with the reserved bits 01 or 10.
        case reservedLabelType(byte: UInt8)
        /// A compression pointer leads back into the labels that led to it.
        case pointerLoop(target: Int)
        /// A compression pointer leads to a later byte, not to an earlier name.
        case forwardPointer(target: Int)
        /// One name follows more than 255 compression pointers.
        case tooManyPointers
        /// A name expands to more than 256 bytes.
        case nameTooLong
        /// A record's data goes on after the last field of its type.
        case excessData(length: Int)
        /// A block of an NSEC bitmap claims more than 32 bytes.
        case oversizedBitmapBlock(length: Int)
    }

    /// The kind of fault.
    public let reason: Reason
    /// Where the faulty item starts, in bytes from the start of the message.
    public let offset: Int

    package init(_ reason: Reason, at offset: Int) {
        (self.reason, self.offset) = (reason, offset)
    }

    /// The fault and its offset, in words.
    public var description: String { "\(reason) (at byte \(offset))" }
}

extension DNSDecodingError.Reason: CustomStringConvertible {
    /// The fault, in words.
    public var description: String {
        switch self {
        case .truncatedHeader(let length): "the message ends after \(length) of the header's 12 bytes"
        case .missingEntries(let promised, let found):
            "the message ends after \(found) of the \(promised) questions and records that its header counts"
        case .truncatedName: "a name is cut off before its end"
        case .truncatedField(let needed, let available): "a field is cut off after \(available) of its \(needed) bytes"
        case .reservedLabelType(let byte):
            "0x\(Presentation.hex([byte])) is neither a label length (up to 63) nor a compression pointer"
        case .pointerLoop(let target): "a compression pointer loops back to byte \(target)"
        case .forwardPointer(let target): "a compression pointer leads forward, to byte \(target)"
        case .tooManyPointers: "a name follows more than 255 compression pointers"
        case .nameTooLong: "a name is longer than 256 bytes"
        case .excessData(let length): "the record's data is too long for its type, by \(length)"
        case .oversizedBitmapBlock(let length): "an NSEC bitmap block claims \(length) bytes, and 32 is the most"
        }
    }
}

/// Why a message cannot be written.
#if compiler(>=6.2.3)
@nonexhaustive
#endif
public enum DNSEncodingError: Error, Hashable, Sendable, CustomStringConvertible {
    /// A section has more than 65,535 entries.
    case tooManyEntries(count: Int)
    /// The data of the record with this owner takes more than 65,535 bytes.
    case recordTooLong(name: DNSName)

    /// The broken limit, in words.
    public var description: String {
        switch self {
        case .tooManyEntries(let count): "a section holds at most 65535 entries, and this one has \(count)"
        case .recordTooLong(let name): "the data of a record of \(name) takes more than 65535 bytes"
        }
    }
}
