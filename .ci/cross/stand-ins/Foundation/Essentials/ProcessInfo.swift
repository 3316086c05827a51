open class ProcessInfo: @unchecked Sendable {
    open class var processInfo: ProcessInfo { get }

    open var environment: [String: String] { get }
}
