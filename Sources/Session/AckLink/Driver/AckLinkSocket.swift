import MDNS

/// A UDP socket on the loop. Use it only with the loop's lock held.
final class AckLinkSocket {
    typealias Reception = Result<(bytes: [UInt8], info: DatagramInfo), SystemError>

    /// Few enough that a flood cannot keep the loop from its other sockets.
    private static let datagramsPerTurn: Int = 64

    let socket: Socket
    private var watch: DescriptorWatch?
    /// One byte more than a message, which is enough to see that a datagram is too long.
    private var buffer: [UInt8] = Array(repeating: 0, count: AckLink.maximumMessageLength + 1)

    init(_ socket: Socket, on loop: EventLoop, handler: @escaping (Reception) -> Void) {
        self.socket = socket
        watch = DescriptorWatch(socket.descriptor, for: .readable, on: loop) { [self] _ in
            for _ in 0..<Self.datagramsPerTurn {
                guard isReading, let reception = receive() else { return }
                handler(reception)
            }
        }
    }

    var isReading: Bool {
        get { watch?.interest == .readable }
        set { watch?.interest = newValue ? .readable : [] }
    }

    func close() {
        guard let watch = watch.take() else { return }
        watch.cancel()
        socket.close()
    }

    private func receive() -> Reception? {
        do {
            let info: DatagramInfo? = try buffer.withUnsafeMutableBufferPointer { (bytes) throws(SystemError) in
                try socket.receiveDatagram(into: UnsafeMutableRawBufferPointer(bytes))
            }
            return info.map { .success((Array(buffer.prefix($0.count)), $0)) }
        } catch {
            return .failure(error)
        }
    }
}
