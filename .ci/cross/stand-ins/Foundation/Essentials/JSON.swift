open class JSONEncoder: @unchecked Sendable {
    public init()
    open func encode<T: Encodable>(_ value: T) throws -> Data
}

open class JSONDecoder: @unchecked Sendable {
    public init()
    open func decode<T: Decodable>(_ type: T.Type, from data: Data) throws -> T
}
