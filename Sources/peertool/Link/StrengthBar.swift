/// The link's strength as one row of the live region.
struct StrengthBar {
    private static let widestBar: Int = 20

    let percent: Int
    let server: String

    /// The number comes before the address, so that a narrow window cuts what matters least.
    func row(columns: Int) -> StyledText {
        let width: Int = max(5, min(Self.widestBar, columns - "Strength  100 %".count))
        let filled: Int = (percent * width + 50) / 100
        let colour: StyledText.Style = percent >= 70 ? .green : percent >= 40 ? .yellow : .red
        let bar: StyledText =
            "\(String(repeating: "█", count: filled), colour)\(String(repeating: "░", count: width - filled), .dim)"
        return "Strength \(bar) \("\(percent) %", .bold)  \(server, .dim)"
    }
}
