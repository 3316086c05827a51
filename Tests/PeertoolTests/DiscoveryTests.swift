import MDNS
import Testing

@testable import peertool

struct DiscoveryTests {
    func services(_ text: String) async throws -> [ServiceDescription] {
        try await ServiceReader(allowsAnyType: false).services(in: InputLines(text.utf8))
    }

    @Test func aServiceFileKeepsEveryKindOfTXTValue() async throws {
        let line = #"{"name":"A.b","type":"ipp","port":631,"txt":{"v":1,"empty":"","flag":null,"raw":{"hex":"ff00"}}}"#
        let service = try #require(try await services("\u{feff}\r\n \r\n\(line)\r\n").first)
        #expect(service.name == "A.b" && service.type.description == "_ipp._tcp" && service.port == 631)
        #expect(
            service.txt.strings == [
                .init("v=1".utf8), .init("empty=".utf8), .init("flag".utf8), "raw=".utf8 + [255, 0],
            ])
        #expect(service.txt.json.description == #"{"v":"1","empty":"","flag":null,"raw":{"hex":"ff00"}}"#)
    }

    @Test(arguments: [
        ("[]", "one JSON object"), (#"{"type":"x1"}"#, #"missing "port""#), (#"{"port":1}"#, #"missing "type""#),
        (#"{"type":"x1","port":65536}"#, "from 0 to 65535"), (#"{"type":"x1","port":1.5}"#, "whole number"),
        (#"{"type":"x1","prot":1}"#, #"did you mean "port""#), (#"{"type":"X_1","port":1}"#, "X_1"),
        (#"{"type":"x1","port":1,"name":7}"#, "must be a string"), (#"{"type":"x1","port":1,"name":""}"#, "name"),
        (#"{"type":"x1","port":1,"txt":{"v":1.10}}"#, #"value of "v""#),
        (#"{"type":"x1","port":1,"txt":"v"}"#, "object"),
        (#"{"type":"x1","port":1,"txt":{"a":"1","A":"2"}}"#, "twice"), (#"{"type":"x1""#, "column 13"),
    ])
    func aBadLineIsNamedByNumber(line: String, cause: String) async {
        let failure = await #expect(throws: Failure.self) {
            try await services("{\"type\":\"ok\",\"port\":1}\n\n\(line)")
        }
        #expect(failure?.code == .usage)
        #expect(failure?.message.hasPrefix("line 3 of 'file': ") == true)
        #expect(failure?.message.contains(cause) == true)
    }

    @Test func resolveTellsHostsInstancesAndAddressesApart() throws {
        let room = ResolveCommand.Target.instance(try DNSName(labels: ["Room 2.1", "_ipp", "_tcp", "local"]))
        for text in ["Room 2.1._ipp._tcp", "Room 2.1._ipp._tcp.local.", #"Room\0322\.1._ipp._tcp.local"#] {
            #expect(try ResolveCommand.target(text, type: nil) == room)
        }
        #expect(try ResolveCommand.target("Room 2.1", type: "ipp") == room)
        #expect(try ResolveCommand.target("nas", type: nil) == .host(DNSName(labels: ["nas", "local"])))
        #expect(try ResolveCommand.target("fe80::1%eth0", type: nil) == .address(#require(InternetAddress("fe80::1"))))
        for text in ["example.com", "_ipp._tcp", "192.0.2.256", "local"] {
            #expect(throws: Failure.self) { try ResolveCommand.target(text, type: nil) }
        }
    }
}
