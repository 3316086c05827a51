import MDNS

/// Unpacks a gzip file piece by piece, with the system's zlib.
final class Gunzip {
    /// zlib's `z_stream`.
    private struct Stream {
        var input: UnsafeRawPointer?
        var inputCount: UInt32 = 0
        var totalInput: UInt = 0
        var output: UnsafeMutableRawPointer?
        var outputCount: UInt32 = 0
        var totalOutput: UInt = 0
        var message: UnsafePointer<CChar>?
        var rest: (UInt, UInt, UInt, UInt, Int32, UInt, UInt) = (0, 0, 0, 0, 0, 0, 0)
    }

    private typealias Start = @convention(c) (UnsafeMutableRawPointer, Int32, UnsafePointer<CChar>, Int32) -> Int32
    private typealias Step = @convention(c) (UnsafeMutableRawPointer, Int32) -> Int32
    private typealias Call = @convention(c) (UnsafeMutableRawPointer) -> Int32

    /// However well the input is packed, no more than this is held.
    private static let pieceLength: Int = 1 << 18

    private let name: String
    private let (inflate, reset, end): (Step, Call, Call)
    /// zlib keeps its address.
    private let stream: UnsafeMutablePointer<Stream>
    private var unread: ArraySlice<UInt8> = []
    private var damage: String?
    /// Whether the input so far ends where a gzip member does.
    private(set) var isWhole: Bool = false

    init(name: String) throws(Failure) {
        let library = try SharedLibrary(["libz.so.1", "libz.1.dylib"]) { reason in
            Failure(.failure, "cannot unpack \(name) (\(reason)); install the package zlib1g")
        }
        let start: Start = try library.function("inflateInit2_")
        inflate = try library.function("inflate")
        reset = try library.function("inflateReset")
        end = try library.function("inflateEnd")
        self.name = name
        stream = .allocate(capacity: 1)
        stream.initialize(to: Stream())
        let gzipWithLargestWindow: Int32 = 16 + 15
        guard start(stream, gzipWithLargestWindow, "1", Int32(MemoryLayout<Stream>.stride)) == 0 else {
            throw Failure(.failure, "cannot unpack \(name): zlib does not start")
        }
    }

    deinit {
        _ = end(stream)
        stream.deallocate()
    }

    func add(_ packed: [UInt8]) { unread = (Array(unread) + packed)[...] }

    /// The next piece, or `nil` if that needs more input. All that lies before a fault comes before the error.
    func next() throws(Failure) -> [UInt8]? {
        while true {
            if let damage { throw Failure(.failure, "\(name) is a damaged gzip file: \(damage)") }
            if isWhole {
                // Files are joined with cat, and padded with zeros by tar and dd.
                unread = unread.drop { $0 == 0 }
                if unread.isEmpty { return nil }
                _ = reset(stream)
            }
            let piece: [UInt8] = step()
            if !piece.isEmpty { return piece }
            if unread.isEmpty, damage == nil { return nil }
        }
    }

    private func step() -> [UInt8] {
        let (fine, memberEnd, needsInput): (Int32, Int32, Int32) = (0, 1, -5)
        var status: Int32 = fine
        let piece = [UInt8](unsafeUninitializedCapacity: Self.pieceLength) { output, count in
            unread.withUnsafeBytes { input in
                (stream.pointee.input, stream.pointee.inputCount) = (input.baseAddress, UInt32(input.count))
                stream.pointee.output = UnsafeMutableRawPointer(output.baseAddress)
                stream.pointee.outputCount = UInt32(Self.pieceLength)
                status = inflate(stream, 0)
            }
            count = Self.pieceLength - Int(stream.pointee.outputCount)
        }
        unread = unread.suffix(Int(stream.pointee.inputCount))
        isWhole = status == memberEnd
        if ![fine, memberEnd, needsInput].contains(status) {
            damage = stream.pointee.message.map { String(cString: $0) } ?? "error \(status)"
        }
        return piece
    }
}
