// swift-tools-version: 6.2

import PackageDescription

let applePlatforms: [Platform] = [.macOS, .macCatalyst, .iOS, .tvOS, .watchOS, .visionOS]

let package = Package(
    name: "Vicinity",
    platforms: [.macOS(.v13), .iOS(.v16), .tvOS(.v16), .visionOS(.v1)],
    products: [
        .library(name: "DNSWire", targets: ["DNSWire"]),
        .library(name: "MDNS", targets: ["MDNS"]),
        .library(name: "Session", targets: ["Session"]),
        .library(name: "VicinityMultipeer", targets: ["VicinityMultipeer"]),
        .library(name: "VicinityState", targets: ["VicinityState"]),
        .library(name: "VicinityTesting", targets: ["VicinityTesting"]),
        .executable(name: "peertool", targets: ["peertool"]),
    ],
    targets: [
        .target(name: "DNSWire"),
        .target(name: "VicinityLibc", path: "Sources/MDNS/Libc"),
        .target(name: "VicinityPrivacy", path: "Sources/MDNS/Privacy", resources: [.copy("PrivacyInfo.xcprivacy")]),
        .target(name: "VicinityPlatform", dependencies: ["DNSWire", "VicinityLibc"], path: "Sources/MDNS/Platform"),
        .target(
            name: "MDNS",
            dependencies: [
                "DNSWire", "VicinityLibc", "VicinityPlatform",
                .target(name: "VicinityPrivacy", condition: .when(platforms: applePlatforms)),
            ],
            exclude: ["Libc", "Platform", "Privacy"]),
        .target(name: "Session", dependencies: ["MDNS", "VicinityLibc"], exclude: ["Multipeer", "State", "Testing"]),
        // Without package access these two can use only what any app can.
        .target(
            name: "VicinityMultipeer", dependencies: ["Session"], path: "Sources/Session/Multipeer",
            packageAccess: false),
        .target(name: "VicinityState", dependencies: ["Session"], path: "Sources/Session/State", packageAccess: false),
        .target(name: "VicinityTesting", dependencies: ["Session", "VicinityLibc"], path: "Sources/Session/Testing"),
        .executableTarget(name: "peertool", dependencies: ["Session", "VicinityLibc"]),
        .executableTarget(
            name: "workloads", dependencies: ["Session", "VicinityLibc", "VicinityState"],
            path: "Tests/Benchmarks/Workloads"),
        .executableTarget(
            name: "virtual-minutes", dependencies: ["VicinityTesting"], path: "Tests/Benchmarks/VirtualMinutes"),
        .executableTarget(
            name: "multipeer-echo", dependencies: ["VicinityMultipeer"], path: "Tests/Benchmarks/MultipeerEcho"),
        .executableTarget(
            name: "PhotoSwap", dependencies: ["VicinityMultipeer"], path: "Tests/Lab/PhotoSwap",
            swiftSettings: [.swiftLanguageMode(.v5)]),
        .executableTarget(name: "Sticks", dependencies: ["Session", "VicinityState"], path: "Tutorial/Sources/Sticks"),
        .testTarget(
            name: "SticksTests", dependencies: ["Sticks", "VicinityTesting"], path: "Tutorial/Tests/SticksTests"),
        .testTarget(name: "DNSWireTests", dependencies: ["DNSWire"]),
        .testTarget(name: "MDNSTests", dependencies: ["MDNS"]),
        .testTarget(name: "SessionTests", dependencies: ["Session", "VicinityTesting"]),
        .testTarget(name: "TestNetworkTests", dependencies: ["VicinityTesting"]),
        .testTarget(name: "StateTests", dependencies: ["VicinityState", "VicinityTesting"]),
        .testTarget(name: "MultipeerTests", dependencies: ["VicinityMultipeer"]),
        .testTarget(name: "PeertoolTests", dependencies: ["peertool"]),
    ],
    swiftLanguageModes: [.v6]
)
