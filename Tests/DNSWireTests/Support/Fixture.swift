import DNSWire
import Foundation

/// A capture from Fixtures/Captures with tshark's reading of it.
struct Fixture: CustomStringConvertible {
    struct Dissection: Decodable {
        let frame: Int
        let time: String
        let source: [String]
        let destination: [String]
        let payload: String
        let id: UInt16
        let flags: UInt16
        let questions: [[String]]
        let answers: [[String]]
        let authorities: [[String]]
        let additionals: [[String]]
    }

    static let all = ["avahi.pcap", "zeroconf.pcapng", "fragments.pcap", "vicinity.pcap"].map(Fixture.init)

    /// Every distinct message that fits in an Ethernet frame.
    static let payloads: [[UInt8]] = Set(all.flatMap { try! $0.dissections().map(\.payload) }).sorted().map(hex)
        .filter { $0.count < 1500 }

    let description: String

    private var url: URL {
        URL(filePath: #filePath).resolvingSymlinksInPath().appending(path: "../../../../Fixtures/Captures/\(self)")
            .standardized
    }

    func bytes() throws -> [UInt8] { Array(try Data(contentsOf: url)) }

    func dissections() throws -> [Dissection] {
        try Data(contentsOf: url.deletingPathExtension().appendingPathExtension("tshark.jsonl")).split(separator: 10)
            .map { try JSONDecoder().decode(Dissection.self, from: $0) }
    }
}
