/// A moment by the wall clock, from 1970 to the end of the year 9999.
package struct CaptureTime: Hashable, Sendable, CustomStringConvertible {
    package let seconds: Int64
    package let nanoseconds: Int64

    /// Gives `nil` for a moment out of range. Whole seconds in `nanoseconds` carry over.
    package init?(seconds: Int64, nanoseconds: Int64) {
        let (total, overflow): (Int64, Bool) = seconds.addingReportingOverflow(nanoseconds / 1_000_000_000)
        guard !overflow, nanoseconds >= 0, (0..<253_402_300_800).contains(total) else { return nil }
        (self.seconds, self.nanoseconds) = (total, nanoseconds % 1_000_000_000)
    }

    /// RFC 3339 in UTC, with six decimals, or nine if the last three are not zero.
    package var description: String {
        func padded(_ value: Int64, _ width: Int = 2) -> String {
            String(repeating: "0", count: width - String(value).count) + String(value)
        }
        let (year, month, day): (Int64, Int64, Int64) = date
        let fraction: String = nanoseconds % 1000 == 0 ? padded(nanoseconds / 1000, 6) : padded(nanoseconds, 9)
        return "\(year)-\(padded(month))-\(padded(day))T"
            + "\(padded(seconds / 3600 % 24)):\(padded(seconds / 60 % 60)):\(padded(seconds % 60)).\(fraction)Z"
    }

    private var date: (year: Int64, month: Int64, day: Int64) {
        func daysBefore(_ year: Int64) -> Int64 {
            let past: Int64 = year - 1
            let leapDaysSince1970: Int64 = past / 4 - past / 100 + past / 400 - 477
            return (year - 1970) * 365 + leapDaysSince1970
        }
        var days: Int64 = seconds / 86_400
        var year: Int64 = 1970 + days / 365
        while daysBefore(year) > days { year -= 1 }
        days -= daysBefore(year)
        let february: Int64 = daysBefore(year + 1) - daysBefore(year) - 337
        var month: Int64 = 1
        for length in [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30] {
            if days < length { break }
            (days, month) = (days - length, month + 1)
        }
        return (year, month, days + 1)
    }
}
