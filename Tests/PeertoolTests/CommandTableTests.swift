import Testing

@testable import peertool

struct CommandTableTests {
    /// The words of each peertool invocation in a shell line.
    func invocations(in line: String) -> [[String]] {
        let words = line.matches(of: /'([^']*)'|"([^"]*)"|([|<>();&])|([^\s|<>();&]+)/).map { match in
            match.3 == nil ? String(match.1 ?? match.2 ?? match.0) : nil
        }
        return words.split(separator: nil).filter { $0.first == "peertool" }.map { $0.dropFirst().compactMap { $0 } }
    }

    @Test(arguments: Command.all.map(\.name))
    func everyExampleParses(name: String) throws {
        let command = try #require(Command.all.first { $0.name == name })
        try #require(!command.examples.isEmpty)
        for example in command.examples {
            let requests = try invocations(in: example.line).map(ArgumentParser(commands: Command.all).parse)
            #expect(requests.contains { if case .run(let run, _) = $0 { run.name == name } else { false } })
        }
    }

    @Test func noCommandHasTwoFlagsOfOneSpelling() {
        for command in Command.all {
            let spellings = command.allOptions.flatMap(\.spellings)
            #expect(Set(spellings).count == spellings.count, "\(command.name)")
        }
    }

    @Test(arguments: [40, 80])
    func helpNamesEveryFlagAndWrapsItsProse(width: Int) {
        for command in Command.all {
            let lines = Help(commands: Command.all, width: width).page(for: command.name).map(\.plain)
            for option in command.allOptions { #expect(lines.contains { $0.contains(option.name) }) }
            // Commands and JSON stay on one line, so that they can be copied.
            let prose = lines.filter { !$0.contains("peertool ") && !$0.contains("{") }
            #expect(prose.filter { $0.count > width } == [])
        }
    }
}
