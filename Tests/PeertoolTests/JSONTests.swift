import MDNS
import Testing

@testable import peertool

struct JSONTests {
    @Test func objectsKeepTheirOrder() {
        var json: JSON = ["b": 1, "a": [true, .null, .number(0.5)], "gone": 0]
        json["c"] = "x"
        json["b"] = -2
        json["gone"] = nil
        #expect(json.description == #"{"b":-2,"a":[true,null,0.5],"c":"x"}"#)
    }

    @Test func nothingThatActsOnATerminalIsWrittenRaw() {
        let json: JSON = "\"\\\n\u{1b}[2J\u{7f}\u{9b}\u{202e}\u{2028}é猫"
        #expect(json.description == ##""\"\\\n\u001b[2J\u007f\u009b\u202e\u2028é猫""##)
    }

    @Test func bytesThatAreNotUTF8BecomeHex() {
        #expect(JSON(bytes: [0xff, 0]).description == #"{"hex":"ff00"}"#)
        #expect(JSON(bytes: [0xff, 0]).bytes == [0xff, 0])
        #expect(JSON(bytes: [0x68, 0x69]) == "hi")
    }

    @Test func everyKindOfValueIsRead() throws {
        let text = #" { "a" : [ 0, -12, 1.5e2, true, false, null, {}, [] ], "b": "\u00e9\ud834\udd1e\/\b" } "#
        let expected: JSON = ["a": [0, -12, .number(150), true, false, .null, [:], []], "b": "é\u{1d11e}/\u{8}"]
        #expect(try JSON(parsing: text.utf8) == expected)
    }

    @Test(arguments: [
        ("", 1), ("{'a':1}", 2), (#"{"a":1,}"#, 8), (#"{"a" 1}"#, 6), ("[1 2]", 4), ("01", 2), ("1.", 3), ("-", 2),
        (#""abc"#, 5), (#""\q""#, 3), (#""\u12""#, 4), (#""\ud800""#, 8), ("\"\t\"", 2), ("1e999", 6), ("{} x", 4),
        (#"{"a":1,"a":2}"#, 11),
    ])
    func anErrorHasItsColumn(text: String, column: Int) {
        #expect(#expect(throws: JSONError.self) { try JSON(parsing: text.utf8) }?.column == column)
    }

    @Test func deepNestingIsRefusedBeforeTheStackRunsOut() {
        let error = #expect(throws: JSONError.self) { try JSON(parsing: repeatElement(0x5b, count: 1_000_000)) }
        #expect(error?.problem == "more than 32 levels of nesting")
    }

    @Test func whateverParsesAfterMutationSurvivesARoundTrip() throws {
        var generator = SeededGenerator(seed: 1)
        var parsed = 0
        for _ in 0..<3000 {
            var bytes = Array(#"{"a":[1,-2.5e3,null,true],"b":"x\u00e9\ud834\udd1e\n","c":{"d":""}}"#.utf8)
            bytes[Int.random(in: bytes.indices, using: &generator)] = UInt8.random(in: 0...255, using: &generator)
            guard let json = try? JSON(parsing: bytes) else { continue }
            parsed += 1
            #expect(try JSON(parsing: json.description.utf8) == json)
        }
        #expect(parsed > 100)
    }
}
