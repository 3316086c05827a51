import Foundation
import Testing

@testable import MDNS
@testable import VicinityPlatform

struct PlatformTests {
    @Test func reopeningStartsAtOnceSlowsDownAndStartsAfreshAfterCalm() {
        var pace = ReopenPace()
        var now = Instant.zero
        var pauses: [Int64] = []
        for _ in 0..<9 {
            let attempt = pace.nextAttempt(now: now)
            pauses.append((attempt - now).milliseconds)
            now = attempt
        }
        #expect(pauses == [0, 100, 200, 400, 800, 1600, 3200, 5000, 5000])
        now += .seconds(6)
        #expect(pace.nextAttempt(now: now) == now)
    }

    @Test(arguments: [
        ("box.example.org", "x86_64", "Linux", "box"), ("localhost2", "x86_64", "Linux", "localhost2"),
        ("localhost", "iPhone15,2", "Darwin", "iPhone"), ("localhost", "arm64", "Darwin", "Mac"),
        ("localhost.localdomain", "aarch64", "Linux", "Linux"), ("", "x86_64", "Linux", "Linux"),
    ])
    func theDefaultNameIsNeverLocalhost(host: String, model: String, kernel: String, expected: String) {
        #expect(MachineName.choose(host: host, model: model, kernel: kernel) == expected)
    }

    @Test(arguments: [("awdl0", false), ("llw0", false), ("en5", true)])
    func theSystemsOwnLinksAreUsedOnlyWhenNamed(name: String, hasReservedType: Bool) {
        var interface = Self.interface(name)
        interface.hasReservedType = hasReservedType
        var configuration = MDNSEngine.Configuration()
        #expect(interface.usableFamilies(configuration) == [])
        #expect(Self.interface("en0").usableFamilies(configuration) == [.ipv6])
        configuration.interfaces = [name]
        #expect(interface.usableFamilies(configuration) == [.ipv6])
    }

    /// The types are those of Darwin's `net/route.h`, and 0x40 is `IFF_RUNNING`.
    @Test(arguments: [
        (0x1, 0, RoutingMessage.unrelated), (0x7, 0, .unrelated), (0xf, 0, .unrelated), (0xc, 0, .changed),
        (0xd, 0, .changed), (0xe, 0x41, .changed), (0xe, 0x1, .wentDown(interface: 7)),
    ])
    func onlyRoutingMessagesAboutInterfacesAndAddressesMatter(type: Int, flags: Int, expected: RoutingMessage) {
        let bytes: [UInt8] = [16, 0, 5, UInt8(type), 0, 0, 0, 0, UInt8(flags), 0, 0, 0, 7, 0, 0, 0]
        #expect(bytes.withUnsafeBytes(RoutingMessage.init) == expected)
        #expect(bytes.prefix(13).withUnsafeBytes(RoutingMessage.init) == .unrelated)
    }

    /// The calls are those in Apple's "Describing use of required reason API", and the clock that equals
    /// `mach_absolute_time`.
    @Test(arguments: [
        ("FileTimestamp", "stat|fstat|fstatat|lstat|f?getattrlist(at|bulk)?|modificationDate|creationDate"),
        ("DiskSpace", "f?statv?fs|volumeAvailableCapacity|systemFreeSize"),
        ("SystemBootTime", "mach_absolute_time|systemUptime|CLOCK_UPTIME_RAW"),
        ("UserDefaults", "UserDefaults"), ("ActiveKeyboards", "activeInputModes"),
    ])
    func thePrivacyManifestDeclaresWhatTheLibrariesCall(category: String, calls: String) throws {
        let sources = URL(filePath: #filePath).resolvingSymlinksInPath().deletingLastPathComponent()
            .appending(path: "../../Sources").standardized
        let isCalled = try FileManager.default.subpathsOfDirectory(atPath: sources.path)
            .filter { $0.hasSuffix(".swift") && !$0.hasPrefix("peertool") }
            .map { try String(contentsOf: sources.appending(path: $0), encoding: .utf8) }
            .contains { $0.range(of: "\\b(\(calls))\\b", options: .regularExpression) != nil }
        let manifest = try PropertyListDecoder().decode(
            PrivacyManifest.self, from: Data(contentsOf: sources.appending(path: "MDNS/Privacy/PrivacyInfo.xcprivacy")))
        let entry = manifest.entries.first { $0.category == "NSPrivacyAccessedAPICategory\(category)" }
        #expect((entry?.reasons.isEmpty == false) == isCalled)
    }

    private static func interface(_ name: String) -> NetworkInterface {
        var interface = NetworkInterface(
            index: 7, name: name, mtu: 1500, flags: UInt32(IFF_UP | IFF_RUNNING | IFF_MULTICAST))
        interface.addresses = [.init(ip("fe80::1"), prefixLength: 64)]
        return interface
    }
}

private struct PrivacyManifest: Decodable {
    struct Entry: Decodable {
        enum CodingKeys: String, CodingKey {
            case category = "NSPrivacyAccessedAPIType"
            case reasons = "NSPrivacyAccessedAPITypeReasons"
        }

        let category: String
        let reasons: [String]
    }

    enum CodingKeys: String, CodingKey { case entries = "NSPrivacyAccessedAPITypes" }

    let entries: [Entry]
}

#if os(Linux)
struct AcceptTests {
    @Test(arguments: [ENETDOWN, EPROTO, ENOPROTOOPT, EHOSTDOWN, ENONET, EHOSTUNREACH, EOPNOTSUPP, ENETUNREACH])
    func networkErrorOfANewConnectionIsRetried(code: CInt) {
        #expect(SystemError(call: "accept", code: code).isAbortedConnection)
    }

    @Test func lackOfDescriptorsIsNot() { #expect(!SystemError(call: "accept", code: EMFILE).isAbortedConnection) }

    @Test func acceptedDescriptorIsBornWithCloseOnExec() throws {
        let (listener, client) = try (Socket(.stream, family: .ipv4), Socket(.stream, family: .ipv4))
        defer { for socket in [listener, client] { socket.close() } }
        try listener.bind(to: Endpoint(ip("127.0.0.1"), port: 0))
        listen(listener.descriptor, 1)
        try client.connect(to: #require(listener.localEndpoint))
        var request = pollfd(fd: listener.descriptor, events: Int16(POLLIN), revents: 0)
        poll(&request, 1, 30_000)
        let accepted = Endpoint.filled { CloseOnExec.accept(listener.descriptor, $0, &$1) }.result
        defer { closeDescriptor(accepted) }
        #expect(fcntl(accepted, F_GETFD) == FD_CLOEXEC)
    }
}
#endif
