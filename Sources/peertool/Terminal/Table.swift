/// Aligned columns that fit a window: wide columns are cut first, and then the last ones are left out.
struct Table: Sendable {
    struct Column: Sendable {
        let title: String
        /// Narrower than this, the column is not worth showing.
        let minimumWidth: Int

        init(_ title: String, atLeast minimumWidth: Int) {
            self.title = title
            self.minimumWidth = minimumWidth
        }
    }

    private static let gap: StyledText = "  "

    let columns: [Column]
    let rows: [[StyledText]]

    /// The heading and then each row.
    func lines(width: Int) -> [StyledText] {
        let cells: [[StyledText]] = [columns.map { "\($0.title, .bold)" }] + rows
        let widths: [Int] = fit(columns.indices.map { index in cells.map { $0[index].width }.max() ?? 0 }, into: width)
        return cells.map { row in
            var shown: [StyledText] = zip(row, widths).map { $0.truncated(to: $1) }
            while shown.count > 1, shown.last?.width == 0 { shown.removeLast() }
            return (zip(shown.dropLast(), widths).map { $0.padded(to: $1) } + shown.suffix(1)).joined(
                separator: Self.gap)
        }
    }

    private func fit(_ natural: [Int], into width: Int) -> [Int] {
        var widths: [Int] = zip(natural, columns).map { min($0, $1.minimumWidth) }
        var spare: Int { width - widths.reduce(0, +) - (widths.count - 1) * Self.gap.width }
        while spare < 0, widths.count > 1 { widths.removeLast() }
        // Earlier columns matter more, so they get what is left first.
        for index in widths.indices { widths[index] = min(natural[index], widths[index] + spare) }
        return widths
    }
}
