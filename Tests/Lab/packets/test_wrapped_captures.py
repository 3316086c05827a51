"""decode on Wi-Fi, PKTAP and gzip files, and the filters of decode and monitor. tshark says what each file holds."""

import gzip
import json
import struct

import pytest

import peertool
import tshark
from captures import AVAHI, tool
from mdns_station import Record, Station, query, response

MACS = bytes.fromhex("01005e0000fb 020000000001 020000000002")
SNAP = bytes.fromhex("aaaa03000000 0800")


def ip(label="a"):
    payload = query(f"{label}.local.", "A")
    udp = struct.pack("!4H", 5353, 5353, 8 + len(payload), 0) + payload
    return struct.pack("!5H", 0x4500, 20 + len(udp), 0, 0, 0xFF11) + bytes.fromhex("0000 c0000201 e00000fb") + udp


BODY = SNAP + ip()


def wifi(control=0x0208, rest=b"", body=BODY):
    return struct.pack("<HH", control, 0) + MACS + bytes(2) + rest + body


def subframe(label):
    frame = MACS[:12] + struct.pack("!H", len(SNAP + ip(label))) + SNAP + ip(label)
    return frame + bytes(-len(frame) % 4)


def radiotap(fields, frame):
    return struct.pack("<HH", 0, 4 + len(bytes.fromhex(fields))) + bytes.fromhex(fields) + frame


def pktap(inner_type, frame, length=108, kind=1):
    return (struct.pack("<3I", length, kind, inner_type) + b"en0").ljust(length, b"\0") + frame


def pcap(link_type, frames):
    records = b"".join(struct.pack("<4I", 1, 0, len(frame), len(frame)) + frame for frame in frames)
    return struct.pack("<IHH4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, link_type) + records


ETHERNET = MACS[:12] + b"\x08\x00" + ip()
WIFI_FRAMES = [
    wifi(),
    wifi(0x0108),  # to the access point
    wifi(0x0008),  # ad hoc
    wifi(0x0308, bytes(6)),  # four addresses
    wifi(0x0288, bytes(2)),  # QoS
    wifi(0x8288, bytes(6)),  # QoS and HT control
    wifi(0x0388, bytes(8)),
    wifi(0x0388, bytes(6) + b"\x00\x01", bytes.fromhex("00 1f 01000000") + SNAP + ip()),  # mesh
    wifi(0x0188, b"\x00\x01"),  # the mesh's bit, with another meaning
    wifi(body=bytes.fromhex("aaaa030000f8 0800") + ip()),
    wifi(body=bytes.fromhex("aaaa03000000 8100 0007 0800") + ip()),
]
NO_DATAGRAM = [wifi(0x0080), wifi(0x0148, body=b""), bytes.fromhex("d400 0000 020000000001")]
CAPTURES = {
    "802.11": (105, WIFI_FRAMES, NO_DATAGRAM),
    "radiotap": (
        127,
        [radiotap("00000000", frame) for frame in WIFI_FRAMES]
        + [
            radiotap("02000000 10", wifi() + bytes(4)),  # with a checksum
            radiotap("02000000 20", wifi(0x0288, bytes(4))),  # padded
            radiotap("03000000 2020202020202020 00", wifi(0x0288, bytes(2))),  # a timestamp first
            radiotap("03000080 00000000 00000000 0000000000000000 20", wifi(0x0288, bytes(4))),  # two present words
        ],
        [radiotap("00000000", frame) for frame in NO_DATAGRAM],
    ),
    "prism": (119, [struct.pack("<II", 0x44, 144).ljust(144, b"\0") + wifi()], []),
    "avs": (163, [struct.pack("!II", 0x80211001, 64).ljust(64, b"\0") + wifi()], []),
    "ppi": (192, [struct.pack("<HHI", 0, 8, 105) + wifi(), struct.pack("<HHI", 0, 8, 1) + ETHERNET], []),
    "pktap": (
        258,
        [
            pktap(1, ETHERNET),
            pktap(1, ETHERNET, length=156),
            pktap(0, struct.pack("<I", 2) + ip()),
            pktap(12, ip()),
            pktap(127, radiotap("00000000", wifi())),
        ],
        [pktap(1, ETHERNET, kind=0)],
    ),
}


def questions(result):
    return [(each["frame"], each["questions"][0]["name"]) for each in result.events]


@pytest.mark.parametrize("kind", CAPTURES)
def test_each_variant_of_a_header_is_read_as_tshark_reads_it(alone, tmp_path, kind):
    link_type, frames, others = CAPTURES[kind]
    (path := tmp_path / "capture").write_bytes(pcap(link_type, others + frames))
    theirs = [(each["frame"], each["questions"][0][0] + ".") for each in tshark.dissect(path)]
    decoded = peertool.run(alone, "decode", "--json", path)
    assert questions(decoded) == theirs and len(theirs) == len(frames) and decoded.stderr == ""


def test_an_aggregate_gives_each_of_its_datagrams(alone):
    capture = pcap(105, [wifi(0x0288, b"\x80\x00", subframe("one") + subframe("three"))])
    theirs = tool("tshark", "-r", "-", "-T", "fields", "-e", "dns.qry.name", input=capture)
    assert theirs == b"one.local,three.local\n"
    assert questions(peertool.run(alone, "decode", "--json", input=capture)) == [(1, "one.local."), (1, "three.local.")]


def test_the_link_type_that_macos_writes_gives_the_interface(alone):
    [event] = peertool.run(alone, "decode", "--json", input=pcap(149, [pktap(1, ETHERNET)])).events
    assert event["interface"] == "en0"


def test_gzip_gives_what_the_plain_file_gives(alone):
    plain = AVAHI.read_bytes()
    expected = peertool.run(alone, "decode", input=plain).stdout
    packed = tool("gzip", "-c", AVAHI)
    for data in [packed, gzip.compress(plain[:5]) + gzip.compress(plain[5:]) + bytes(512)]:
        decoded = peertool.run(alone, "decode", input=data)
        assert (decoded.stdout, decoded.stderr) == (expected, "")
    cut = peertool.run(alone, "decode", input=packed[:-100])
    assert cut.stdout and expected.startswith(cut.stdout) and "gzip file that is cut off" in cut.stderr
    damaged = peertool.run(alone, "decode", input=packed[:-8] + bytes(8), expect=1)
    assert damaged.stdout == expected and "damaged gzip file" in damaged.stderr
    large = gzip.compress(pcap(101, [bytes(60_000)] * 100 + [ip()]))
    assert questions(peertool.run(alone, "decode", "--json", input=large)) == [(101, "a.local.")]


@pytest.mark.parametrize(
    ("words", "theirs"),
    [
        (["--type", "srv"], "dns.qry.type == 33 || dns.resp.type == 33"),
        (["--sender", "192.0.2.3", "--sender", "fe80::1:2%eth0"], "ip.src == 192.0.2.3 || ipv6.src == fe80::1:2"),
        (["--name", "IN-ADDR"], 'dns.qry.name contains "in-addr" || dns.resp.name contains "in-addr"'),
        (
            ["--type", "PTR", "--sender", "192.0.2.2"],
            "(dns.qry.type == 12 || dns.resp.type == 12) && ip.src == 192.0.2.2",
        ),
    ],
)
def test_decode_lets_through_what_tsharks_filter_does(alone, words, theirs):
    expected = tool("tshark", "-r", AVAHI, "-Y", f"mdns && ({theirs})", "-T", "fields", "-e", "frame.number").split()
    frames = [each["frame"] for each in peertool.run(alone, "decode", "--json", AVAHI, *words).events]
    assert frames == list(map(int, expected))
    assert 0 < len(frames) < len(AVAHI.with_suffix(".tshark.jsonl").read_text().splitlines())


def test_monitor_shows_saves_and_counts_only_what_passes(a, b):
    words = ["--type", "ipp", "--name", "room 2", "--sender", b.ipv4, "--count", 1, "--write", a.dir / "saved"]
    monitor = peertool.start(a, "monitor", "--json", *words)
    monitor.wait_for_text("Listening")
    wanted = response(Record("_ipp._tcp.local.", "PTR", r"Room\0322._ipp._tcp.local."))
    with Station(b) as station:
        for message in [
            query(r"Room\0322._http._tcp.local.", "SRV"),
            query("_ipp._tcp.local.", "PTR"),
            b"junk",
            wanted,
        ]:
            station.send(message)
    monitor.wait()
    assert [json.loads(line)["frame"] for line in monitor.stdout.splitlines()] == [1]
    assert [each["payload"] for each in tshark.dissect(a.dir / "saved")] == [wanted.hex()]
