// swift-tools-version: 6.2
import PackageDescription

let package = Package(
    name: "Sticks",
    platforms: [.macOS(.v14)],
    dependencies: [.package(url: "https://YOUR-GIT-HOST/Vicinity.git", from: "0.2.0")],
    targets: [
        .executableTarget(
            name: "Sticks",
            dependencies: [
                .product(name: "Session", package: "Vicinity"),
                .product(name: "VicinityState", package: "Vicinity"),
            ])
    ]
)
