/// How far the transfer of a file, or of a whole offer, has come.
public struct TransferProgress: Hashable, Sendable {
    /// The bytes that have been sent or saved, including ``resumedBytes``.
    public let completedBytes: UInt64
    /// The size of the file, or of all files. With a pipe among them it is `UInt64.max` until the end.
    public let totalBytes: UInt64
    /// The bytes that an earlier attempt had already delivered. Leave them out when working out a rate. In an offer
    /// they grow as its files are compared.
    public let resumedBytes: UInt64
    /// The files that have been sent or saved whole.
    public let completedFiles: Int
    /// How many files there are.
    public let totalFiles: Int

    /// Creates a report, for a test or a preview. Without `completedFiles`, they all complete with the last byte.
    public init(
        completedBytes: UInt64, totalBytes: UInt64, resumedBytes: UInt64 = 0, completedFiles: Int? = nil,
        totalFiles: Int = 1
    ) {
        self.completedBytes = completedBytes
        self.totalBytes = totalBytes
        self.resumedBytes = resumedBytes
        self.completedFiles = completedFiles ?? (completedBytes >= totalBytes ? totalFiles : 0)
        self.totalFiles = totalFiles
    }

    /// From 0 to 1, by bytes or, if there are none, by files. An empty file counts as complete.
    public var fractionCompleted: Double {
        if totalBytes > 0 { return Double(completedBytes) / Double(totalBytes) }
        return totalFiles > 0 ? Double(completedFiles) / Double(totalFiles) : 1
    }
}
