@_cdecl("LLVMFuzzerTestOneInput")
public func fuzzFrames(_ start: UnsafePointer<UInt8>?, _ count: Int) -> CInt {
    if let broken = ConnectionFuzzing.run(Array(UnsafeBufferPointer(start: start, count: count))) { fatalError(broken) }
    return 0
}
