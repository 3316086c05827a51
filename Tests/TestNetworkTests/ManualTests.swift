import Foundation
import Testing

@Test func theManualShowsTheExampleThatRunsHere() throws {
    let here = URL(fileURLWithPath: #filePath).deletingLastPathComponent()
    let example = try String(contentsOf: here.appendingPathComponent("QuizTests.swift"), encoding: .utf8)
    let manual = try String(contentsOf: here.appendingPathComponent("../../docs/testing.md"), encoding: .utf8)
    #expect(manual.contains("```swift\n\(example)```"))
}
