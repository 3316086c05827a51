import DNSWire
import Testing

struct InternetAddressTests {
    @Test(arguments: [
        ("192.0.2.1", "c0000201"), ("::", "00000000000000000000000000000000"),
        ("2001:DB8::8:800:200C:417A", "20010db80000000000080800200c417a"),
        ("1:2:3:4:5:6:7::", "00010002000300040005000600070000"), ("::13.1.68.3", "0000000000000000000000000d014403"),
    ])
    func parsesTheFormsOfRFC4291(text: String, bytes: String) {
        #expect(InternetAddress(text)?.bytes == hex(bytes))
        #expect(InternetAddress(text) == InternetAddress(bytes: hex(bytes)))
    }

    @Test(arguments: [
        ("2001:0db8::0001", "2001:db8::1"), ("2001:db8::1:1:1:1:1", "2001:db8:0:1:1:1:1:1"),
        ("2001:0:0:1:0:0:0:1", "2001:0:0:1::1"), ("2001:db8:0:0:1:0:0:1", "2001:db8::1:0:0:1"),
        ("FE80::", "fe80::"), ("::ffff:c000:201", "::ffff:192.0.2.1"), ("0.0.0.0", "0.0.0.0"),
    ])
    func printsTheCanonicalFormOfRFC5952(text: String, canonical: String) {
        #expect(InternetAddress(text)?.description == canonical)
    }

    @Test(arguments: [
        "", "1.2.3", "1.2.3.4.5", "256.0.0.1", "01.2.3.4", "+1.2.3.4", "1.2.3.4 ", ":", ":::", "1::2::3", "12345::",
        "1:2:3:4:5:6:7", "1:2:3:4:5:6:7:8:9", "1:2:3:4::5:6:7:8", "1.2.3.4::", "fe80::1%eth0", "::g", "::+1", "::１",
    ])
    func refusesAnythingElse(text: String) {
        #expect(InternetAddress(text) == nil)
    }

    @Test func knowsTheSpecialRanges() {
        let all = [
            "169.254.0.1", "169.255.0.1", "febf::1", "fec0::1", "127.9.9.9", "::1", "::2", "224.0.0.251", "240.0.0.1",
            "ff02::fb",
        ]
        #expect(all.filter { InternetAddress($0)!.isLinkLocal } == ["169.254.0.1", "febf::1"])
        #expect(all.filter { InternetAddress($0)!.isLoopback } == ["127.9.9.9", "::1"])
        #expect(all.filter { InternetAddress($0)!.isMulticast } == ["224.0.0.251", "ff02::fb"])
    }

    @Test func keepsTheFamiliesApart() {
        #expect(InternetAddress("0.0.0.1") != InternetAddress("::1"))
        #expect(InternetAddress(bytes: [1, 2, 3]) == nil)
    }
}
