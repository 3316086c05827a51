// This module exists to carry PrivacyInfo.xcprivacy. SwiftPM makes a module with a resource import Foundation, so
// `MDNS` cannot carry it, and depends on this module only on Apple's systems.

/// Xcode can fail to link a module that has no symbol of its own.
package enum PrivacyLinkAnchor {}
