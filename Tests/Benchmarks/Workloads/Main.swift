import Session
import VicinityLibc

/// The benchmarks' work that goes through the public API. Each prints its figures as one JSON object.
@main
enum Main {
    private static let usage: String = """
        usage: workloads decode HEX SECONDS | serve PORT FOLDER | round-trip ENDPOINT SECONDS \
        | messages ENDPOINT COUNT | under-load ENDPOINT SECONDS FILE | send-and-close ENDPOINT COUNT \
        | download ENDPOINT WARM-UP SECONDS | serve-calls PORT FRAME-RATE | serve-log PORT \
        | calls ENDPOINT IN-FLIGHT SECONDS | frames ENDPOINT SECONDS | hold-state [KIB] | play; \
        each optionally followed by --on-network-thread
        """

    static func main() async throws {
        guard CommandLine.arguments.last == "--on-network-thread" else { return try await run() }
        guard #available(macOS 15, iOS 18, tvOS 18, visionOS 2, *) else { throw Failure("that needs macOS 15") }
        try await withTaskExecutorPreference(PeerSession.networkExecutor) { try await run() }
    }

    @concurrent
    private static func run() async throws {
        let figures: KeyValuePairs<String, Double> =
            switch try word(1) as String {
            case "decode": try measureDecoding(ofHex: word(2), for: .seconds(word(3) as Double))
            case "serve": try await serve(port: word(2), savingIn: word(3))
            case "round-trip": try await Client(word(2)).measureRoundTrip(for: .seconds(word(3) as Double))
            case "messages": try await Client(word(2)).measureMessages(count: word(3))
            case "under-load":
                try await Client(word(2)).measureUnderLoad(idleFor: .seconds(word(3) as Double), sending: word(4))
            case "download":
                try await Client(word(2)).measureDownload(
                    after: .seconds(word(3) as Int), for: .seconds(word(4) as Int))
            case "send-and-close": try await Client(word(2)).measureClosing(afterSending: word(3))
            case "serve-calls": try await serveCalls(port: word(2), framesPerSecond: word(3))
            case "serve-log": try await serveLog(port: word(2))
            case "calls": try await Remote(word(2)).measureCalls(inFlight: word(3), for: .seconds(word(4) as Double))
            case "frames": try await Remote(word(2)).measureFrames(for: .seconds(word(3) as Double))
            case "hold-state": try await StateMember().hold(creatingKiB: try? word(2))
            case "play": try await StateMember().play()
            default: throw Failure(usage)
            }
        report(figures)
    }

    private static func word<Value: LosslessStringConvertible>(_ index: Int) throws(Failure) -> Value {
        guard let value = CommandLine.arguments.dropFirst(index).first.flatMap(Value.init) else { throw Failure(usage) }
        return value
    }
}

func report(_ figures: KeyValuePairs<String, Double>) {
    print("{\(figures.map { "\"\($0)\": \($1)" }.joined(separator: ", "))}")
    fflush(nil)
}

struct Failure: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }
}

extension Duration {
    var seconds: Double { self / .seconds(1) }
}
