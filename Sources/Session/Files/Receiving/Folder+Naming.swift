extension Folder {
    /// Gives the form of `name` under which `attempt` has made an entry here. That gives `false` if a form is taken.
    ///
    /// The file system decides which names are the same, and which characters it refuses.
    func take(_ name: FileName, by attempt: (String) throws(SystemError) -> Bool) throws(SystemError) -> String {
        do { return try takeFreeForm(of: name, by: attempt) } catch {
            guard error.isIllegalName else { throw error }
            return try takeFreeForm(of: name.portable, by: attempt)
        }
    }

    private func takeFreeForm(of name: FileName, by attempt: (String) throws(SystemError) -> Bool) throws(SystemError)
        -> String
    {
        var form = name.text
        // Only other writers make this go round more than twice.
        for _ in 0..<10_000 {
            if try attempt(form) { return form }
            form = name.firstFreeForm { status(of: $0) != nil }
        }
        throw SystemError.existingFile
    }

    /// Makes an entry under the first free form of a name. `make` fails if a form is taken.
    func create(_ name: String, by make: (String) throws(SystemError) -> Void) throws(SystemError) -> String {
        func attempt(_ form: String) throws(SystemError) -> Bool {
            do { try make(form) } catch {
                guard error.isExistingFile else { throw error }
                return false
            }
            return true
        }
        do {
            if try attempt(name) { return name }
        } catch {
            guard error.isIllegalName else { throw error }
        }
        return try take(FileName(nested: name), by: attempt)
    }
}
