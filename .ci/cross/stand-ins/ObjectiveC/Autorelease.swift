public func autoreleasepool<Result>(invoking body: () throws -> Result) rethrows -> Result
