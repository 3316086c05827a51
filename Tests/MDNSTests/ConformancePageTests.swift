import Foundation
import Testing

struct ConformancePageTests {
    @Test func everyTestThatThePageNamesExists() throws {
        let tests = URL(filePath: #filePath).resolvingSymlinksInPath().deletingLastPathComponent()
            .deletingLastPathComponent()
        var defined: Set<Substring> = []
        for path in try FileManager.default.subpathsOfDirectory(atPath: tests.path)
        where path.hasSuffix("Tests.swift") || path.contains("/test_") && path.hasSuffix(".py") {
            let source = try String(contentsOf: tests.appending(path: path), encoding: .utf8)
            for rest in source.components(separatedBy: path.hasSuffix(".py") ? "def " : "func ") {
                defined.insert(rest.prefix { $0 != "(" && $0 != " " })
            }
        }
        let page = try String(contentsOf: tests.appending(path: "../docs/reference/conformance.md"), encoding: .utf8)
        let named = page.split(separator: "\n").filter { $0.hasPrefix("|") }.flatMap { row in
            let pieces = row.split(separator: "|").last!.split(separator: "`")
            return stride(from: 1, to: pieces.count, by: 2).map { pieces[$0] }.filter { $0.count > 10 }
        }
        #expect(named.count > 100)
        #expect(named.filter { !defined.contains($0) } == [])
    }
}
