// The one place that knows the name of the system's C library. It is a module of its own because a re-export
// from `MDNS` would put every C function into the apps that import `MDNS`.
#if canImport(Darwin)
@_exported import Darwin
#else
@_exported import Glibc
#endif

/// Xcode can fail to link a module that has no symbol of its own.
package enum LibcLinkAnchor {}
