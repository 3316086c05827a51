import MDNS
import Testing

@testable import peertool

/// `Tests/Lab/discovery/test_small_server.py` has Avahi publish the same files, and compares.
struct AvahiFileTests {
    private func read(_ body: String, prologue: String = "", families: Set<InternetAddress.Family> = [.ipv4, .ipv6])
        throws -> Catalogue
    {
        let text = "\(prologue)<service-group><name replace-wildcards='yes'>On %h</name>\n\(body)</service-group>"
        return try AvahiServiceReader(hostName: "box", families: families).catalogue(in: Array(text.utf8), named: "'f'")
    }

    @Test func everyElementIsRead() throws {
        let body = """
            <service><type> _ipp._tcp </type><subtype>_colour._sub._ipp._tcp</subtype><domain-name>local</domain-name>
            <host-name>printer.example.com</host-name><port>
              631
            </port><txt-record>a=<![CDATA[<&>]]>&amp;&#65;</txt-record><txt-record>flag</txt-record>
            <txt-record value-format="binary-hex">h=ff00</txt-record>
            <txt-record value-format="binary-base64">b=/wA=</txt-record></service>
            """
        let service = try #require(try read(body).services.first)
        #expect(service.name == "On box")
        #expect(service.port == 631)
        #expect(service.subtypes == ["_colour"])
        #expect(service.host?.name == "printer.example.com")
        #expect(
            service.txt.strings == [
                .init("a=<&>&A".utf8), .init("flag".utf8), "h=".utf8 + [255, 0], "b=".utf8 + [255, 0],
            ])
    }

    @Test(
        arguments: [
            ("<service protocol='ipv4'><type>_a._tcp</type></service>", [.ipv4, .ipv6], 1, "published in both"),
            ("<service protocol='ipv4'><type>_a._tcp</type></service>", [.ipv6], 0, "is left out"),
            (
                "<service><type>_a._tcp</type><domain-name>example.com</domain-name></service>", [.ipv4], 0,
                "example.com"
            ),
        ] as [(String, Set<InternetAddress.Family>, Int, String)])
    func whatCannotBeHonouredIsNamed(body: String, families: Set<InternetAddress.Family>, count: Int, words: String)
        throws
    {
        let catalogue = try read(body, families: families)
        #expect(catalogue.services.count == count)
        #expect(catalogue.warnings.map { $0.hasPrefix("line 2 of 'f': _a._tcp") && $0.contains(words) } == [true])
    }

    @Test(arguments: [
        ("<service><port>1</port></service>", "needs a <type>"), ("<service><type>_a._tcp</type>", "not valid XML"),
        ("<service><type>_a._tcp</type><prot>1</prot></service>", "did you mean <port>"),
        ("<service><type>_a._tcp</type><port>65536</port></service>", "from 0 to 65535"),
        ("<service><type>_a._tcp</type><port>1</port><port>2</port></service>", "only one <port>"),
        ("<service protocol='tcp'><type>_a._tcp</type></service>", "ipv4, ipv6 or any"),
        ("<service><type>_a._tcp</type><subtype>_x._sub._b._tcp</subtype></service>", "_x._sub._a._tcp"),
        ("<service><type>_a._tcp</type><txt-record value-format='binary-hex'>k=f</txt-record></service>", "binary-hex"),
    ])
    func aFaultIsNamedWithItsLine(body: String, words: String) {
        let failure = #expect(throws: Failure.self) { try read(body) }
        #expect(failure?.message.hasPrefix("line 2 of 'f': ") == true)
        #expect(failure?.message.contains(words) == true)
    }

    @Test func strayTextBeforeTheRootIsNamed() {
        let failure = #expect(throws: Failure.self) { try read("", prologue: "<?xml version='1.0'?>\n# NAS\n") }
        #expect(failure?.message.hasPrefix("line 2 of 'f': not valid XML") == true)
        #expect(failure?.message.contains("empty") == false)
    }

    @Test func anEntityReadsNoOtherFile() {
        let prologue = "<!DOCTYPE service-group [<!ENTITY other SYSTEM '\(#filePath)'>]>"
        let failure = #expect(throws: Failure.self) {
            try read("<service><type>_a._tcp</type><txt-record>k=&other;</txt-record></service>", prologue: prologue)
        }
        #expect(failure?.message.contains("the entity &other;") == true)
    }
}
