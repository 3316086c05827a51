enum Suggestion {
    /// The candidate that `word` is most likely a slip or an abbreviation for.
    static func closest(to word: String, among candidates: [String]) -> String? {
        func letters(_ text: String) -> [Character] { Array(text.lowercased().drop { $0 == "-" }) }
        let typed: [Character] = letters(word)
        guard (1...64).contains(typed.count) else { return nil }
        let scored: [(name: String, distance: Int)] = candidates.map { ($0, distance(typed, letters($0))) }
        if let best = scored.min(by: { $0.distance < $1.distance }), best.distance <= (typed.count + 1) / 3 {
            return best.name
        }
        return candidates.first { letters($0).starts(with: typed) }
    }

    /// Counts insertions, deletions, replacements and swaps of neighbours.
    private static func distance(_ first: [Character], _ second: [Character]) -> Int {
        var rows: [[Int]] = [Array(0...second.count)]
        for (i, left) in first.enumerated() {
            var row: [Int] = [i + 1]
            for (j, right) in second.enumerated() {
                var cost: Int = min(rows[i][j + 1] + 1, row[j] + 1, rows[i][j] + (left == right ? 0 : 1))
                if i > 0, j > 0, left == second[j - 1], first[i - 1] == right {
                    cost = min(cost, rows[i - 1][j - 1] + 1)
                }
                row.append(cost)
            }
            rows.append(row)
        }
        return rows[first.count][second.count]
    }
}
