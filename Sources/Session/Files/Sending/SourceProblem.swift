/// Why a source cannot be sent.
enum SourceFailure: Error {
    case irregular
    case link
    case changed
    case vanished
    case nameless
    case beyond(OfferLimit)
    case system(SystemError)

    /// It leaves out the path, so that the peer may be told.
    var reason: String {
        switch self {
        case .irregular, .changed, .vanished: skipReason?.description ?? ""
        case .link: "it is a symbolic link that leads nowhere"
        case .nameless: "the root directory has no name to arrive under"
        case .beyond(let limit): limit.description
        case .system(let error): error.reason
        }
    }

    /// It is `nil` if the fault does not lie with this one source, so that the whole offer has to fail.
    var skipReason: TransferReport.Skipped.Reason? {
        switch self {
        case .irregular: .specialFile
        case .link: .symbolicLink
        case .changed: .changing
        case .vanished: .vanished
        case .nameless, .beyond: nil
        case .system(let error): error.isOutOfResources ? nil : error.isMissingFile ? .vanished : .unreadable
        }
    }
}

/// Why the sources of an offer cannot be sent.
struct SourceProblem: Error {
    let path: String
    let failure: SourceFailure

    var error: SessionError {
        let code: SessionError.Code = if case .beyond = failure { .limitExceeded } else { .file }
        return SessionError(code, "cannot send \(path): \(failure.reason)")
    }

    static func naming<Value>(_ path: @autoclosure () -> String, _ body: () throws -> Value) throws -> Value {
        do {
            return try body()
        } catch let error as SystemError {
            throw SourceProblem(path: path(), failure: .system(error))
        } catch let failure as SourceFailure {
            throw SourceProblem(path: path(), failure: failure)
        }
    }
}

/// A source without which the rest of an offer can go on.
struct LeftOut: Error {
    let path: String
    let failure: SourceFailure

    var problem: SourceProblem { SourceProblem(path: path, failure: failure) }

    /// For a failure of one source. It throws any other error, and one that would fail the others too.
    init(path: String, after error: any Error) throws {
        guard let failure = (error as? SystemError).map(SourceFailure.system) ?? error as? SourceFailure else {
            throw error
        }
        self.init(path: path, failure: failure)
        if failure.skipReason == nil { throw problem }
    }

    init(path: String, failure: SourceFailure) {
        self.path = path
        self.failure = failure
    }
}

extension TransferReport {
    mutating func skip(_ leftOut: LeftOut) { skip(leftOut.path, because: leftOut.failure.skipReason ?? .unreadable) }
}
