// Both ends of an acknowledged UDP link. Run it with `serve` on one machine, and with words to send on another:
//
//     swift run AckLinkRemote serve
//     swift run AckLinkRemote play "volume up"

import Session

let type: ServiceType = try ServiceType("_remote._udp")
let words: [String] = Array(CommandLine.arguments.dropFirst())

if words == ["serve"] {
    var configuration: AckLinkServer.Configuration = AckLinkServer.Configuration()
    configuration.type = type
    let server: AckLinkServer = try AckLinkServer(configuration: configuration)
    for await case .message(let text, let client) in server.events {
        print("\(client.id) asks for \(text.debugDescription)")
    }
    await server.close()
} else {
    let link: AckLinkClient = try AckLinkClient(name: "Remote", type: type)
    do {
        for word in words { try await link.send(word) }
        try await link.flush()
        print("Strength: \(link.strength) %")
    } catch {
        print("Not sent: \(error)")
    }
    await link.close()
}
