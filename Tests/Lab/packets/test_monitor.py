"""monitor against tcpdump and tshark."""

import subprocess
import sys

import pytest

import peertool
import tshark
from lab import Service, polling, stop

SEND_TO_GROUP = """
import socket, sys
sender = socket.socket(type=socket.SOCK_DGRAM)
sender.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(sys.argv[1]))
for payload in sys.argv[2:]:
    sender.sendto(bytes.fromhex(payload), ("224.0.0.251", 5353))
"""
QUERY = "0000000000010000000000000161056c6f63616c0000010001"


def monitor(host, *words):
    program = peertool.start(host, "monitor", *words)
    program.wait_for_text("Listening on")
    return program


def essentials(capture):
    return sorted((each["source"], each["destination"], each["payload"]) for each in tshark.dissect(capture))


@pytest.mark.parametrize("name", ["saved.pcap", "saved.pcapng"])
def test_it_shows_and_saves_what_tcpdump_sees_and_sends_nothing(a, b, name):
    saved, seen = a.dir / name, a.dir / "seen.pcap"
    tcpdump, watcher = a.capture(seen), monitor(a, "--json", "--write", saved)
    stop(b.start_avahi([Service("Demo", "_demo._tcp", 4000)]))
    b.run([sys.executable, "-c", SEND_TO_GROUP, b.ipv4, QUERY])
    watcher.wait_for_text('"a.local."')
    watcher.stop()
    for _ in polling("tcpdump to write the last datagram"):
        if bytes.fromhex(QUERY) in seen.read_bytes():
            break
    stop(tcpdump)
    assert essentials(saved) == essentials(seen)
    assert {source[0] for source, _, _ in essentials(seen)} == {b.ipv4, b.ipv6}
    from_file = peertool.run(a, "decode", "--json", saved).events
    assert [{"interface": "eth0"} | event for event in from_file] == watcher.events
    checks = ["-o", "ip.check_checksum:TRUE", "-o", "udp.check_checksum:TRUE"]
    good = "udp.checksum.status == 1 && (ipv6 || ip.checksum.status == 1)"
    listing = subprocess.run(["tshark", "-r", saved, *checks, "-Y", good], capture_output=True, check=True).stdout
    assert len(listing.splitlines()) == len(from_file)


def test_a_broken_datagram_is_shown_and_the_next_one_too(a, b):
    watcher = monitor(a, "--count", "2")
    b.run([sys.executable, "-c", SEND_TO_GROUP, b.ipv4, QUERY[:30], QUERY])
    watcher.wait()
    assert "ERROR at byte 14" in watcher.stdout and ";a.local.\t\tIN\tA" in watcher.stdout


def test_a_timeout_is_a_failure_only_with_a_count(alone):
    assert peertool.run(alone, "monitor", "--timeout", "0.1").stdout == ""
    peertool.run(alone, "monitor", "--timeout", "0.1", "--count", "1", expect=3)
