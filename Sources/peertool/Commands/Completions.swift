extension Command {
    private static let shell: Operand = Operand("SHELL", "bash, zsh or fish", kind: .choice(["bash", "zsh", "fish"]))

    static let completions: Command = Command(
        name: "completions",
        summary: "Print the completion script for a shell",
        operands: [shell],
        examples: [
            Example("In ~/.bashrc", "source <(peertool completions bash)"),
            Example("In ~/.zshrc, after compinit", "source <(peertool completions zsh)"),
            Example("Once, for fish", "peertool completions fish > ~/.config/fish/completions/peertool.fish"),
        ]
    ) { arguments in
        let scripts: CompletionScripts = CompletionScripts(commands: Command.all)
        switch arguments[shell] {
        case "bash": Console.print(StyledText(verbatim: scripts.bash))
        case "zsh": Console.print(StyledText(verbatim: scripts.zsh))
        default: Console.print(StyledText(verbatim: scripts.fish))
        }
    }
}
