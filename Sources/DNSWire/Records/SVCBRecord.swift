/// A service binding: the data of an SVCB or HTTPS record (RFC 9460).
public struct SVCBRecord: Hashable, Sendable {
    /// One setting of a binding, such as its protocols or its port.
    public struct Parameter: Hashable, Sendable {
        /// The number of the setting: 1 for `alpn`, 3 for `port`, and so on.
        public var key: UInt16
        /// The value in its wire form.
        public var value: [UInt8]

        /// Creates a parameter.
        public init(key: UInt16, value: [UInt8]) {
            (self.key, self.value) = (key, value)
        }
    }

    /// Zero makes the record an alias; otherwise lower values are tried first.
    public var priority: UInt16
    /// The host that serves it; the root stands for the owner.
    public var target: DNSName
    /// The settings, in wire order.
    public var parameters: [Parameter]

    /// Creates the data of an SVCB or HTTPS record.
    public init(priority: UInt16, target: DNSName, parameters: [Parameter] = []) {
        (self.priority, self.target, self.parameters) = (priority, target, parameters)
    }
}
