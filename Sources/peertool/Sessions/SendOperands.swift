import Session

/// The words after `send`, of which the first may be TYPE or a path.
struct SendOperands: Equatable {
    /// It is `nil` for the default.
    private(set) var type: String?
    private(set) var paths: [String]
    /// The first path, if it would also do as TYPE.
    private(set) var doubtfulPath: String?

    init(_ words: [String], hasText: Bool, exists: (String) -> Bool = Paths.exists) {
        paths = words
        guard let first = words.first, words.count > 1 || hasText, (try? ServiceType(first)) != nil else { return }
        if !exists(first) {
            type = paths.removeFirst()
        } else if first != ReceiveCommand.defaultType {
            doubtfulPath = first
        }
    }
}
