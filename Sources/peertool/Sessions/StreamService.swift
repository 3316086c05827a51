import Session

/// The streams that `bench` opens, which every peertool serves to a connected peer. The raw value is the name.
enum StreamService: String {
    case echo = "peertool.echo"
    case discard = "peertool.discard"
    case source = "peertool.source"

    static let block: [UInt8] = [UInt8](repeating: 0, count: 1 << 18)

    func serve(_ stream: PeerStream) async throws {
        switch self {
        case .echo: while let bytes = try await stream.read() { try await stream.write(bytes) }
        case .discard: while try await stream.read() != nil {}
        case .source: while !Task.isCancelled { try await stream.write(Self.block) }  // Until the peer cancels.
        }
        stream.finish()
    }
}
