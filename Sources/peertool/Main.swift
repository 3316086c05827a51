@main
enum Main {
    static let version: String = "0.2.0"

    static func main() {
        System.fillClosedStandardFiles()
        silenceAvahiCompatibilityNotice()
        // Before any other thread exists, so that all of them inherit the mask.
        Signals.block()
        do {
            switch try ArgumentParser(commands: Command.all).parse(System.arguments) {
            case .help(let topic): Console.print(lines: Help(commands: Command.all).page(for: topic))
            case .version: Console.print("peertool \(version)")
            case .run(let command, let arguments):
                try Descriptors.requireEnough(for: command)
                Lifetime.run(command, with: arguments)
            }
            Lifetime.exit(nil)
        } catch {
            Lifetime.exit(error)
        }
    }
}
