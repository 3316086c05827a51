extension DNSFlags {
    /// The one-bit flags as dig names them, in its order; `z` is the reserved bit.
    package static let namedBits: [(name: String, mask: UInt16)] = [
        ("qr", 0x8000), ("aa", 0x400), ("tc", 0x200), ("rd", 0x100), ("ra", 0x80), ("z", 0x40), ("ad", 0x20),
        ("cd", 0x10),
    ]

    package var names: [String] { Self.namedBits.filter { rawValue & $0.mask != 0 }.map(\.name) }
}

extension DNSMessage: CustomStringConvertible {
    private static let opcodes: Mnemonics = Mnemonics(
        genericPrefix: "RESERVED", names: [0: "QUERY", 1: "IQUERY", 2: "STATUS", 4: "NOTIFY", 5: "UPDATE"])
    private static let responseCodes: Mnemonics = Mnemonics(
        genericPrefix: "RESERVED",
        names: [
            0: "NOERROR", 1: "FORMERR", 2: "SERVFAIL", 3: "NXDOMAIN", 4: "NOTIMP", 5: "REFUSED", 6: "YXDOMAIN",
            7: "YXRRSET", 8: "NXRRSET", 9: "NOTAUTH", 10: "NOTZONE",
        ])

    /// The message as dig prints it, in printable ASCII.
    public var description: String { presentationLines.joined(separator: "\n") }

    package var presentationLines: [String] {
        var lines: [String] = [
            ";; ->>HEADER<<- opcode: \(Self.opcodes.name(of: UInt16(flags.opcode))), "
                + "status: \(Self.responseCodes.name(of: UInt16(flags.responseCode))), id: \(id)",
            flags.names.reduce(";; flags:") { $0 + " " + $1 } + "; QUERY: \(questions.count), "
                + "ANSWER: \(answers.count), AUTHORITY: \(authorities.count), ADDITIONAL: \(additionals.count)",
        ]
        func addSection(_ title: String, _ body: [String]) {
            if !body.isEmpty { lines += ["", ";; \(title):"] + body }
        }
        addSection("OPT PSEUDOSECTION", additionals.compactMap(\.pseudosectionLines).flatMap { $0 })
        addSection("QUESTION SECTION", questions.map { ";\($0)" })
        addSection("ANSWER SECTION", answers.map(\.description))
        addSection("AUTHORITY SECTION", authorities.map(\.description))
        addSection("ADDITIONAL SECTION", additionals.filter { $0.pseudosectionLines == nil }.map(\.description))
        addSection("TRAILING BYTES", trailingBytes.isEmpty ? [] : ["; " + Presentation.hex(trailingBytes)])
        return lines
    }
}

extension ResourceRecord {
    /// `nil` for anything but a well-formed OPT record, so that an odd one is shown in full.
    fileprivate var pseudosectionLines: [String]? {
        guard let edns, name.isRoot, case .opt(let options) = data else { return nil }
        var line: String = "; EDNS: version: \(edns.version), flags:" + (edns.flags >= 0x8000 ? " do;" : ";")
        if case let reserved = edns.flags & 0x7fff, reserved != 0 {
            line += " MBZ: 0x\(Presentation.hex([UInt8(reserved >> 8), UInt8(reserved & 0xff)])),"
        }
        if edns.extendedResponseCode != 0 { line += " extended rcode: \(edns.extendedResponseCode)," }
        return [line + " udp: \(edns.udpPayloadSize)"] + options.map(\.presentationLine)
    }
}

extension EDNSOption {
    fileprivate var presentationLine: String {
        func pairs(_ bytes: ArraySlice<UInt8>, _ separator: String) -> String {
            bytes.map { Presentation.hex([$0]) }.joined(separator: separator)
        }
        let line: String = "; OPT=\(code): \(pairs(data[...], " "))"
        guard code == 4, data.count >= 8 else { return line }
        return line + " (owner \(pairs(data[2..<8], ":")), sequence \(data[1]))"
    }
}
