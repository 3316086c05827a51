enum ExitCode: Int32, CaseIterable {
    case failure = 1
    case usage = 2
    case notFound = 3
    case declined = 4
    case connectionLost = 5
    case incomplete = 6
    case callFailed = 7
    case callUnknown = 8

    var meaning: String {
        switch self {
        case .failure: "any other failure"
        case .usage: "bad usage or a bad argument"
        case .notFound: "not found, or timed out"
        case .declined: "declined"
        case .connectionLost: "connection lost"
        case .incomplete: "something was left out of a transfer; the rest has arrived"
        case .callFailed: "a call has run and failed"
        case .callUnknown: "a call may or may not have run"
        }
    }
}

/// Ends the command with one line on standard error, or with none if the message is empty.
struct Failure: Error, Equatable {
    let code: ExitCode
    let message: String

    init(_ code: ExitCode, _ message: String) {
        self.code = code
        self.message = message
    }

    init(_ error: any Error) {
        switch error {
        case let failure as Failure: self = failure
        case let error as any FailureConvertible: self = error.failure
        case is CancellationError: self.init(.failure, "interrupted")
        default: self.init(.failure, "\(error)")
        }
    }

    static func usage(_ message: String) -> Failure { Failure(.usage, message) }
}

/// A library error that has an exit code other than 1, or advice that only makes sense on the command line.
protocol FailureConvertible: Error {
    var failure: Failure { get }
}
