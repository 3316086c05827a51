import MDNS

/// A UDP socket on the loop. Use it only with the loop's lock held.
final class AckLinkSocket {
    typealias Reception = Result<(bytes: [UInt8], info: DatagramInfo), SystemError>

    /// Few enough that a flood cannot keep the loop from its other sockets.
    static let datagramsPerPoll: Int = 64

    let socket: Socket
    private var watch: DescriptorWatch?

    init(_ socket: Socket, on loop: EventLoop, handler: @escaping (Reception) -> Void) {
        self.socket = socket
        watch = DescriptorWatch(socket.descriptor, for: .readable, on: loop) { [self] _ in
            for _ in 0..<Self.datagramsPerPoll {
                guard isReading, let reception = Self.receive(from: socket) else { return }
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

    /// Gives `nil` when nothing is waiting.
    static func receive(from socket: Socket) -> Reception? {
        // One byte more than a message is enough to see that a datagram is too long.
        withUnsafeTemporaryAllocation(byteCount: AckLink.maximumMessageLength + 1, alignment: 1) { buffer in
            do throws(SystemError) {
                return try socket.receiveDatagram(into: buffer).map { .success((Array(buffer.prefix($0.count)), $0)) }
            } catch {
                return .failure(error)
            }
        }
    }
}
