#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

extension Body {
    private static let encoder: JSONEncoder = JSONEncoder()
    private static let decoder: JSONDecoder = JSONDecoder()

    init<Value: Encodable>(encoding value: Value) throws {
        if Value.self == Data.self, let data = value as? Data {
            self.init(Array(data), isRaw: true)
        } else {
            self.init(Array(try Self.encoder.encode(value)))
        }
    }

    func decoded<Value: Decodable>() throws -> Value {
        if Value.self == Data.self, let data = Data(bytes) as? Value { return data }
        // A later version of the handler may have begun to answer.
        if Value.self == NoReply.self, let nothing = NoReply() as? Value { return nothing }
        return try Self.decoder.decode(Value.self, from: Data(bytes))
    }

    /// The cause of a coding error in one line.
    static func explain(_ error: any Error) -> String {
        switch error as? DecodingError {
        case .keyNotFound(let key, let context): "\(path(context.codingPath + [key])) is missing"
        case .typeMismatch(_, let context), .valueNotFound(_, let context), .dataCorrupted(let context):
            (context.codingPath.isEmpty ? "" : "\(path(context.codingPath)): ") + context.debugDescription
        default: "\(error)"
        }
    }

    private static func path(_ keys: [any CodingKey]) -> String { keys.map(\.stringValue).joined(separator: ".") }
}
