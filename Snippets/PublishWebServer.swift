// Makes a web server on port 8080 of this machine visible to browsers for an hour.
import MDNS

try await MDNSEngine.withEngine { engine in
    let site = try ServiceDescription(name: "My Site", type: ServiceType("_http._tcp"), port: 8080, txt: ["path": "/"])
    let name: String = try await engine.publish(site).waitUntilPublished()
    print("Published as \(name), on \(engine.hostName)")
    try await Task.sleep(for: .seconds(3600))
}  // Leaving the scope says goodbye.
