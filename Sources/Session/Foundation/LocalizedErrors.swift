#if canImport(FoundationEssentials)
import FoundationEssentials
#else
import Foundation
#endif

/// Without this, `localizedDescription` would give an alert only the name of the error's type.
package protocol DescribedError: LocalizedError, CustomStringConvertible {}

extension DescribedError {
    /// The same as `description`.
    public var errorDescription: String? { description }
}

extension SessionError: DescribedError {}
extension AckLinkError: DescribedError {}
extension CallError: DescribedError {}
extension CallFailure: DescribedError {}

// On Linux the lower modules stay free of Foundation, so their errors conform here.
#if !canImport(Darwin)
extension MDNSError: DescribedError {}
extension TXTRecordError: DescribedError {}
extension DNSNameError: DescribedError {}
extension DNSDecodingError: DescribedError {}
extension DNSEncodingError: DescribedError {}
#endif
