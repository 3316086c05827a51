/// Why a value or a message could not be written or read, in one line.
struct CodingFailure: Error, CustomStringConvertible {
    let description: String

    init(_ description: String) { self.description = description }

    init(_ error: any Error) {
        switch error as? DecodingError {
        case .keyNotFound(_, let context), .typeMismatch(_, let context), .valueNotFound(_, let context),
            .dataCorrupted(let context):
            description = context.debugDescription
        default: description = "\(error)"
        }
    }
}
