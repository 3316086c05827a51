// swift-tools-version: 6.3

import PackageDescription

let package = Package(
    name: "Vicinity",
    platforms: [.macOS(.v15), .iOS(.v18)],
    products: [
        .library(name: "DNSWire", targets: ["DNSWire"]),
        .library(name: "MDNS", targets: ["MDNS"]),
        .library(name: "Session", targets: ["Session"]),
    ],
    targets: [
        .target(name: "DNSWire"),
        .target(name: "MDNS", dependencies: ["DNSWire"]),
        .target(name: "Session", dependencies: ["MDNS"]),
    ],
    swiftLanguageModes: [.v6]
)
