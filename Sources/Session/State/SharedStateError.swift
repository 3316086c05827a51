#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Why a state could not be created or continued. A call throws `CallError` instead.
public struct SharedStateError: LocalizedError, Hashable, Sendable, CustomStringConvertible {
    /// The kind of failure.
    public enum Code: String, Hashable, Sendable {
        /// This member or a connected peer has a state already.
        case alreadyExists
        /// This member has no state to go on with.
        case noState
        /// The value is too large, or its `Codable` conformance has thrown.
        case unsuitableValue
        /// The group is closed.
        case closed
    }

    /// The kind of failure.
    public let code: Code
    /// One line on what happened.
    public let description: String
    /// The same as ``description``.
    public var errorDescription: String? { description }

    init(_ code: Code, _ description: String) {
        self.code = code
        self.description = description
    }
}
