import VicinityLibc

/// A C library that is opened on first use, so that no build needs its headers and no other feature pays for it.
///
/// It stays loaded for the life of the process.
package struct SharedLibrary<Failure: Error> {
    private let handle: UnsafeMutableRawPointer
    private let failure: (_ reason: String) -> Failure

    /// Opens the first of `names` that loads.
    ///
    /// `failure` makes an error of the loader's own words, here and in `function`.
    package init(_ names: [String], failure: @escaping (_ reason: String) -> Failure) throws(Failure) {
        var reasons: [String] = []
        for name in names {
            if let handle = dlopen(name, RTLD_LAZY | RTLD_LOCAL) {
                (self.handle, self.failure) = (handle, failure)
                return
            }
            reasons.append(Self.loaderError ?? name)
        }
        throw failure(reasons.joined(separator: "; "))
    }

    package func address(of name: String) -> UnsafeMutableRawPointer? { dlsym(handle, name) }

    /// `Function` must be the `@convention(c)` type of the symbol.
    package func function<Function>(_ name: String) throws(Failure) -> Function {
        guard let address = address(of: name) else { throw failure(Self.loaderError ?? "\(name) is missing") }
        return unsafeBitCast(address, to: Function.self)
    }

    private static var loaderError: String? { dlerror().map { String(cString: $0) } }
}
