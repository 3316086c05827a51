import DNSWire

/// The bytes that `decode` reads: those of a file, or those that it unpacks to.
actor PacketSource {
    private let file: InputFile
    private var gunzip: Gunzip?
    private var peeked: [UInt8] = []
    /// Whether the end has been reached, and a gzip file has turned out to lack its own.
    private(set) var isCutOff: Bool = false

    init(_ file: InputFile) async throws {
        self.file = file
        guard CaptureReader.compression(of: try await start()) == .gzip else { return }
        gunzip = try Gunzip(name: file.name)
        gunzip?.add(peeked)
        peeked = []
    }

    nonisolated var name: String { file.name }

    /// Enough of the first bytes to tell the form of the input. `read` still gives them.
    func start() async throws -> [UInt8] {
        while peeked.count < PacketInput.decidingLength, let bytes = try await fetch() { peeked += bytes }
        return peeked
    }

    func read() async throws -> [UInt8]? {
        guard !peeked.isEmpty else { return try await fetch() }
        defer { peeked = [] }
        return peeked
    }

    private func fetch() async throws -> [UInt8]? {
        guard let gunzip else { return try await file.read() }
        while true {
            try Task.checkCancellation()
            if let piece = try gunzip.next() { return piece }
            guard let packed = try await file.read() else { break }
            gunzip.add(packed)
        }
        isCutOff = !gunzip.isWhole
        return nil
    }
}
