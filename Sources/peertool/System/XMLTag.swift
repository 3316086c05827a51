import MDNS

/// An element of an XML document, as the system's libxml2 reads it.
struct XMLTag: Equatable {
    struct Problem: Error {
        let line: Int
        let message: String
    }

    let name: String
    let line: Int
    var attributes: [String: String] = [:]
    /// The text directly inside it.
    var text: String = ""
    var children: [XMLTag] = []

    /// Reads the root. Nothing outside `bytes` is opened, whatever the document's type declaration names.
    static func root(of bytes: [UInt8], purpose: String) throws -> XMLTag {
        try XMLReader(purpose: purpose).root(of: bytes)
    }
}

/// libxml2's `xmlTextReader`.
private final class XMLReader {
    private typealias Handle = OpaquePointer?
    private typealias Number = @convention(c) (Handle) -> Int32
    private typealias Text = @convention(c) (Handle) -> UnsafePointer<CChar>?
    private typealias ErrorHandler =
        @convention(c) (UnsafeMutableRawPointer, UnsafePointer<CChar>, Int32, Handle) -> Void

    private let open: @convention(c) (UnsafeRawPointer?, Int32, Handle, Handle, Int32) -> Handle
    private let free: @convention(c) (Handle) -> Void
    private let setErrorHandler: @convention(c) (Handle, ErrorHandler, UnsafeMutableRawPointer) -> Void
    private let currentNode: @convention(c) (Handle) -> Handle
    private let lineOfNode: @convention(c) (Handle) -> Int
    private let (advance, nodeType, isEmpty, nextAttribute, lineOfError): (Number, Number, Number, Number, Number)
    private let (name, value): (Text, Text)
    private var problem: XMLTag.Problem?

    init(purpose: String) throws(Failure) {
        let names: [String] = ["libxml2.so.2", "libxml2.so.16", "libxml2.2.dylib"]
        let library = try SharedLibrary(names) { reason in
            Failure(.failure, "cannot \(purpose) (\(reason)); install the package libxml2")
        }
        open = try library.function("xmlReaderForMemory")
        free = try library.function("xmlFreeTextReader")
        setErrorHandler = try library.function("xmlTextReaderSetErrorHandler")
        currentNode = try library.function("xmlTextReaderCurrentNode")
        lineOfNode = try library.function("xmlGetLineNo")
        advance = try library.function("xmlTextReaderRead")
        nodeType = try library.function("xmlTextReaderNodeType")
        isEmpty = try library.function("xmlTextReaderIsEmptyElement")
        nextAttribute = try library.function("xmlTextReaderMoveToNextAttribute")
        lineOfError = try library.function("xmlTextReaderLocatorLineNumber")
        name = try library.function("xmlTextReaderConstName")
        value = try library.function("xmlTextReaderConstValue")
    }

    func root(of bytes: [UInt8]) throws -> XMLTag {
        let noNetwork: Int32 = 1 << 11
        let root: XMLTag? = try bytes.withUnsafeBytes { buffer in
            guard !buffer.isEmpty, let reader = open(buffer.baseAddress, Int32(buffer.count), nil, nil, noNetwork)
            else { return nil }
            defer { free(reader) }
            setErrorHandler(
                reader, { Unmanaged<XMLReader>.fromOpaque($0).takeUnretainedValue().note($1, severity: $2, at: $3) },
                Unmanaged.passUnretained(self).toOpaque())
            return try readTree(from: reader)
        }
        guard let root, problem == nil else { throw problem ?? XMLTag.Problem(line: 1, message: "it is empty") }
        return root
    }

    private func readTree(from reader: Handle) throws(XMLTag.Problem) -> XMLTag? {
        let (start, entity, end, texts): (Int32, Int32, Int32, [Int32]) = (1, 5, 15, [3, 4, 13, 14])
        // The first stands for the document.
        var unclosed: [XMLTag] = [XMLTag(name: "", line: 0)]
        while advance(reader) == 1 {
            let (type, last): (Int32, Int) = (nodeType(reader), unclosed.count - 1)
            if type == start {
                let hasEnded: Bool = isEmpty(reader) == 1
                var element = XMLTag(name: string(name(reader)), line: lineOfNode(currentNode(reader)))
                while nextAttribute(reader) == 1 { element.attributes[string(name(reader))] = string(value(reader)) }
                if hasEnded { unclosed[last].children.append(element) } else { unclosed.append(element) }
            } else if type == end, last > 0 {
                let element: XMLTag = unclosed.removeLast()
                unclosed[last - 1].children.append(element)
            } else if texts.contains(type) {
                unclosed[last].text += string(value(reader))
            } else if type == entity {
                let message: String = "the entity &\(string(name(reader))); is not one of XML's own"
                throw XMLTag.Problem(line: unclosed[last].line, message: message)
            }
        }
        return unclosed[0].children.first
    }

    private func note(_ message: UnsafePointer<CChar>, severity: Int32, at locator: Handle) {
        let error: Int32 = 4
        guard problem == nil, severity == error else { return }
        let firstLine: Substring = String(cString: message).prefix { !$0.isNewline }
        // The library's words for stray text before the root would mislead.
        let cause: Substring = firstLine == "Document is empty" ? "there is text before the first element" : firstLine
        problem = XMLTag.Problem(line: Int(lineOfError(locator)), message: "not valid XML: \(cause)")
    }

    private func string(_ text: UnsafePointer<CChar>?) -> String { text.map { String(cString: $0) } ?? "" }
}
