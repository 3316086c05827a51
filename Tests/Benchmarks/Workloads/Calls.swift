import Session

#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

private struct Zoom: PeerCall {
    static let name: String = "zoom"
    typealias Reply = Double
    var factor: Double
}

private let frames: PeerTopic<Data> = PeerTopic("frames", delivery: .latest)

/// Lab hosts share one clock, so a frame can say when it was made.
private var now: UInt64 { UInt64(SystemClock.now.nanoseconds) }

/// Accepts everyone and answers calls until the process is stopped. With a frame rate, it publishes frames of 100 kB.
func serveCalls(port: UInt16, framesPerSecond: Int) async throws -> KeyValuePairs<String, Double> {
    let session = PeerSession(try LocalPeer(displayName: "camera"))
    session.handle(Zoom.self) { zoom, _ in min(zoom.factor, 8) }
    let advertiser = try PeerAdvertiser(session.localPeer, type: ServiceType("bench"), port: port)
    try advertiser.start()
    Task {
        var next: ContinuousClock.Instant = .now
        while framesPerSecond > 0 {
            try session.publish(withUnsafeBytes(of: now) { Data($0) } + Data(count: 100_000 - 8), on: frames)
            next += .seconds(1) / framesPerSecond
            try await Task.sleep(until: next)
        }
    }
    for await case .invitation(let invitation) in advertiser.events { try await invitation.accept(into: session) }
    return [:]
}

/// One encrypted connection to `serveCalls`, for one measurement.
struct Remote: Sendable {
    private let session: PeerSession
    private let camera: PeerID

    init(_ endpoint: Endpoint) async throws {
        session = PeerSession(try LocalPeer(displayName: "remote"))
        camera = try await session.invite(at: [endpoint])
    }

    func measureCalls(inFlight: Int, for duration: Duration) async throws -> KeyValuePairs<String, Double> {
        let start: ContinuousClock.Instant = .now
        let times: [Double] = try await withThrowingTaskGroup { group in
            for _ in 0..<inFlight { group.addTask { try await callTimes(until: start + duration, pause: nil) } }
            return try await group.reduce([], +)
        }
        let rate: Double = Double(times.count) / (.now - start).seconds
        await session.close()
        return ["median": median(times), "rate": rate]
    }

    func measureFrames(for duration: Duration) async throws -> KeyValuePairs<String, Double> {
        let end: ContinuousClock.Instant = .now + duration
        // The odd pause keeps the calls out of step with the frames.
        async let times: [Double] = callTimes(until: end, pause: .milliseconds(17))
        var ages: [Double] = []
        for try await update in session.subscribe(to: frames) {
            ages.append(Double(now - update.value.withUnsafeBytes { $0.loadUnaligned(as: UInt64.self) }) / 1e9)
            if .now >= end { break }
        }
        let call: Double = median(try await times)
        await session.close()
        return ["frames": Double(ages.count - 1) / duration.seconds, "age": median(ages), "call": call]
    }

    private func callTimes(until end: ContinuousClock.Instant, pause: Duration?) async throws -> [Double] {
        var times: [Double] = []
        var start: ContinuousClock.Instant = .now
        repeat {
            guard try await session.call(Zoom(factor: 2), to: camera) == 2 else { throw Failure("the reply differs") }
            times.append((.now - start).seconds)
            if let pause { try await Task.sleep(for: pause) }
            start = .now
        } while start < end
        return times
    }

    private func median(_ values: [Double]) -> Double { values.sorted()[values.count / 2] }
}
