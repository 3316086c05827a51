"""decode and encode against tshark, editcap, tcpdump, xxd and dig."""

import bz2
import json
import os
import re
import sys
from datetime import datetime
from pathlib import Path

import dns.name
import dns.rdataclass
import dns.rdatatype
import pytest

import peertool
import tshark
from captures import AVAHI, FIXTURES, tool
from lab import Service

PUBLIC = Path(os.environ.get("PUBLIC_CAPTURES", peertool.ROOT.parent / "shared/captures"))
FLAG_BITS = {"qr": 15, "aa": 10, "tc": 9, "rd": 8, "ra": 7, "z": 6, "ad": 5, "cd": 4}
ABSENT = pytest.param(None, marks=pytest.mark.skip(reason=f"no captures in {PUBLIC}"))


def rebuilt(host, data):
    """The payloads that decode finds in `data`, by way of its JSON and encode."""
    return peertool.run(host, "encode", input=peertool.run(host, "decode", "--json", input=data).stdout).stdout.split()


def payloads(capture):
    return [json.loads(line)["payload"] for line in capture.with_suffix(".tshark.jsonl").read_text().splitlines()]


def as_tshark_shows(entry):
    def name(key):
        return b".".join(dns.name.from_text(entry[key]).labels[:-1]).decode()

    def text(value):
        return value["hex"] if isinstance(value, dict) else value.encode().hex()

    def number(type):
        return int(dns.rdatatype.from_text(type))

    fields = [name("name"), number(entry["type"])]
    if entry["type"] == "OPT":
        size, ttl = entry["udpPayloadSize"], entry["ttl"]
        fields += [size & 0x7FFF, size >> 15, ttl >> 24, ttl >> 16 & 0xFF, ttl & 0xFFFF]
    else:
        top_bit = entry["cacheFlush" if "ttl" in entry else "unicastResponse"]
        fields += [int(dns.rdataclass.from_text(entry["class"])), int(top_bit)]
        fields += [entry[key] for key in ("ttl", "address", "priority", "weight", "port") if key in entry]
    fields += [name(key) for key in ("target", "next") if key in entry]
    fields += [text(entry[key]) for key in ("cpu", "os") if key in entry]
    fields += [*map(text, entry.get("strings", [])), *map(number, entry.get("types", []))]
    fields += [value for option in entry.get("options", []) for value in (option["code"], option["hex"])]
    return [str(field) for field in fields]


@pytest.mark.parametrize(
    "capture",
    sorted(FIXTURES.glob("*.pcap*")) + (sorted(PUBLIC.glob("*.pcap*")) or [ABSENT]),
    ids=lambda path: path and path.name,
)
def test_every_field_is_what_tshark_reads_and_every_byte_comes_back(alone, capture):
    expected, decoded = tshark.dissect(capture), peertool.run(alone, "decode", "--json", capture)
    assert expected and decoded.stderr == ""
    for ours, theirs in zip(decoded.events, expected, strict=True):
        flags = sum(1 << FLAG_BITS[flag] for flag in ours["flags"]) | ours["opcode"] << 11 | ours["rcode"]
        assert (ours["frame"], ours["id"], flags) == (theirs["frame"], theirs["id"], theirs["flags"])
        assert datetime.fromisoformat(ours["time"]).timestamp() == pytest.approx(float(theirs["time"]), abs=2e-6)
        for end in ("source", "destination"):
            assert re.sub(r"[][]", "", ours[end]) == ":".join(theirs[end])
        for section in tshark.SECTIONS.values():
            assert [as_tshark_shows(entry) for entry in ours[section]] == theirs[section]
    assert peertool.run(alone, "encode", input=decoded.stdout).stdout.split() == [each["payload"] for each in expected]


def test_joined_and_merged_captures_have_several_sections_and_link_types(alone):
    other = FIXTURES / "fragments.pcap"
    sections = b"".join(tool("editcap", "-F", "pcapng", capture, "-") for capture in (AVAHI, other))
    assert rebuilt(alone, sections) == payloads(AVAHI) + payloads(other)
    assert rebuilt(alone, tool("mergecap", "-a", "-w", "-", AVAHI, other)) == payloads(AVAHI) + payloads(other)


@pytest.mark.parametrize(
    "dump", [("tshark", "-x", "-Y", "mdns"), ("tcpdump", "-nX", "udp"), ("tcpdump", "-nxx", "udp")]
)
def test_dumps_of_whole_frames_are_read(alone, dump):
    assert rebuilt(alone, tool(dump[0], "-r", AVAHI, *dump[1:])) == payloads(AVAHI)


@pytest.mark.parametrize(
    "dump", ["xxd", "xxd -g1 -u", "xxd -g4 -c32", "xxd -p", "xxd -i", "od -Ax -tx1", "od -An -tx1 -v"]
)
def test_dumps_of_messages_are_read(alone, dump):
    messages = payloads(AVAHI) + payloads(FIXTURES / "fragments.pcap")
    assert rebuilt(alone, b"".join(tool(*dump.split(), input=bytes.fromhex(each)) for each in messages)) == messages


def test_a_raw_message_and_the_output_of_encode_are_read(alone):
    assert rebuilt(alone, bytes.fromhex(payloads(AVAHI)[0])) == payloads(AVAHI)[:1]
    assert rebuilt(alone, "\ufeff" + "\r\n".join(payloads(AVAHI))) == payloads(AVAHI)


def test_an_unreadable_datagram_is_reported_and_decoding_goes_on(alone):
    good, loop = payloads(AVAHI)[0], "000000000001000000000000c00c00010001"
    decoded = peertool.run(alone, "decode", "--json", input=f"{good}\n{loop}\n{good}\n", expect=1)
    assert [event.get("offset") for event in decoded.events] == [None, 12, None]
    assert "loops" in decoded.events[1]["error"] and "1 of 3" in decoded.stderr
    assert peertool.run(alone, "encode", input=decoded.stdout).stdout.split() == [good, loop, good]


def test_a_bad_line_of_json_is_named_and_encoding_goes_on(alone):
    good = '{"questions":[{"name":"a","type":"A"}]}'
    encoded = peertool.run(alone, "encode", input=f'{good}\n{{"name":"a","type":"A"}}\n{{"id":\n{good}', expect=1)
    assert encoded.stdout.split() == ["00000000000100000000000001610000010001"] * 2
    assert re.fullmatch(r"peertool: line 2 .*address: missing.*\npeertool: line 3 .*not valid JSON.*\n", encoded.stderr)


def test_a_capture_that_is_cut_off_gives_what_came_before_and_a_warning(alone):
    first_frames = tool("editcap", "-F", "pcap", "-r", AVAHI, "-", "1-30")
    whole = peertool.run(alone, "decode", "--json", input=first_frames)
    cut = peertool.run(alone, "decode", "--json", input=AVAHI.read_bytes()[: len(first_frames) + 40])
    assert cut.events == whole.events != [] and "cut off" in cut.stderr


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda: bz2.compress(AVAHI.read_bytes()), "compressed with bzip2"),
        (lambda: tool("editcap", "-F", "pcap", "-T", "nflog", AVAHI, "-"), "link type 239 (NFLOG)"),
        (lambda: tool("editcap", "-F", "pcapng", "-T", "nflog", AVAHI, "-"), "link type 239 (NFLOG)"),
        (lambda: tool("editcap", "-s", "96", AVAHI, "-"), "bytes were captured"),
        (lambda: b"00 00 84 0g", "line 1 of standard input, read as hex: 'g'"),
    ],
)
def test_what_cannot_be_read_is_named(alone, spoil, words):
    decoded = peertool.run(alone, "decode", input=spoil(), expect=1)
    assert words in decoded.stderr + decoded.stdout


def test_a_live_pipe_is_decoded_as_it_comes(a, b):
    pipeline = 'tcpdump -U --immediate-mode -Zroot -i eth0 -w - | "$0" decode --json'
    decoder = peertool.Program(a, ["sh", "-c", pipeline, peertool.BINARY])
    decoder.wait_for_text("listening on")
    b.start_avahi([Service("Live", "_demo._tcp", 4000)], settle=False)
    decoder.wait_for_text('"target":"Live._demo._tcp.local."')


def test_memory_stays_flat_however_long_the_capture(alone):
    decoder = peertool.start(alone, "decode", "--json", text=False)
    capture = AVAHI.read_bytes()
    other_traffic = bytes(8) + (60_000).to_bytes(4, sys.byteorder) * 2 + bytes(60_000)

    def peak_after(rounds):
        for _ in range(rounds):
            decoder.process.stdin.write(capture[24:] + other_traffic * 100)
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{decoder.process.pid}/status").read_text())[1])

    decoder.process.stdin.write(capture[:24])
    early_kilobytes = peak_after(5)
    assert peak_after(45) - early_kilobytes < 10_000
    decoder.close_input()
    decoder.wait()
    assert len(decoder.events) == 50 * len(payloads(AVAHI))


ANSWER_ONCE = """
import socket, sys
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 5300))
print("ready", flush=True)
query, client = server.recvfrom(512)
server.sendto(query[:2] + bytes.fromhex(sys.argv[1])[2:], client)
"""


def test_records_typed_by_hand_print_as_dig_prints_them(alone):
    odd = r"Café 2\.1 \\ \"(@$;)\027._x._tcp.local"
    parameters = {"mandatory": "0001", "alpn": "026832", "port": "01bb", "ipv4hint": "c0000201", "ech": "0001ff"}
    data = [
        {"type": "A", "address": "192.0.2.1"},
        {"type": "AAAA", "address": "2001:DB8:0:0:1::1"},
        *({"type": type, "target": odd} for type in ("PTR", "CNAME", "NS")),
        {"type": "SRV", "port": 80, "target": "a b_.local"},
        {"type": "TXT", "strings": ['q="é\\;', "", {"hex": "ff007f"}]},
        {"type": "NSEC", "next": odd, "types": ["SRV", "TXT", "TYPE1234"]},
        {"type": "HINFO", "cpu": "x86 64", "os": ""},
        {"type": "SOA", "primaryServer": "a", "mailbox": odd, "serial": 2**32 - 1}
        | dict.fromkeys(("refresh", "retry", "expire", "minimum"), 60),
        {"type": "SVCB", "priority": 0, "target": "."},
        {
            "type": "HTTPS",
            "priority": 1,
            "target": "a",
            "parameters": [{"key": k, "hex": v} for k, v in parameters.items()],
        },
        {"type": "MX", "hex": "000a016100"},
        {"type": "TYPE65280", "hex": "abcdef"},
    ]
    answers = [{"name": odd, **each} for each in data]
    message = {"flags": ["qr"], "questions": [{"name": "a", "type": "A"}], "answers": answers}
    payload = peertool.run(alone, "encode", input=json.dumps(message, indent=2)).stdout
    peertool.Program(alone, [sys.executable, "-c", ANSWER_ONCE, payload]).wait_for_text("ready")
    dig = alone.run(["dig", "+noall", "+answer", "+noedns", "-p", "5300", "@127.0.0.1", "a.", "A"]).stdout
    ours = peertool.run(alone, "decode", input=payload).stdout.split("ANSWER SECTION:")[1]
    assert len(dig.splitlines()) == len(answers)
    assert [line.split() for line in ours.strip().splitlines()] == [line.split() for line in dig.splitlines()]
