/// How far a file transfer has come.
public struct TransferProgress: Hashable, Sendable {
    /// The bytes that have been sent or saved, including ``resumedBytes``.
    public let completedBytes: UInt64
    /// The size of the file.
    public let totalBytes: UInt64
    /// The bytes that an earlier attempt had already delivered. Leave them out when working out a rate.
    public let resumedBytes: UInt64

    /// From 0 to 1. An empty file counts as complete.
    public var fractionCompleted: Double { totalBytes == 0 ? 1 : Double(completedBytes) / Double(totalBytes) }
}
