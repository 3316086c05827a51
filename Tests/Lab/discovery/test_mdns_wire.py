"""What the responder and the browser put on a real link, and what they take from it."""

import socket
from itertools import pairwise

import pytest

import peertool
from discovery_setup import publish
from lab import polling
from mdns_station import Record, Station, query, response
from probes import resident_memory, wake_ups
from waiting import let_timers_run, paced

INSTANCE = "Demo._demo._tcp.local."
FAMILIES = pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_INET6], ids=["ipv4", "ipv6"])


def service(name, ttl=120):
    instance = f"{name}._demo._tcp.local."
    return [
        Record("_demo._tcp.local.", "PTR", instance, 4500, flush=False),
        Record(instance, "SRV", "0 0 1 device.local.", ttl),
        Record(instance, "TXT", '"v=1"', 4500),
        Record("device.local.", "A", "192.0.2.2", ttl),
    ]


def start_browser(host, station):
    browser = peertool.start(host, "browse", "demo", "--json")
    station.wait_for(lambda packet: packet.questions)
    return browser


@FAMILIES
def test_probes_announcements_and_answers_keep_their_intervals_and_hop_limit(a, b, family):
    with Station(b, family) as station:
        publish(a)
        packets = station.wait_for_silence()
        assert [packet.is_response for packet in packets] == [False] * 3 + [True] * 3
        gaps = [later.time - earlier.time for earlier, later in pairwise(packets)]
        assert all(gap >= least for gap, least in zip(gaps, [0.2, 0.2, 0.2, 0.95, 1.95], strict=True)), gaps
        station.send(query(INSTANCE, "TXT", unicast=True))
        packets.append(station.wait_for(lambda packet: packet.is_response))
    assert {packet.hops for packet in packets} == {255}
    assert Record(INSTANCE, "TXT", '""', 4500) in packets[-1].answers


@pytest.mark.parametrize("server", ["192.0.2.1", "fe80::1:1%eth0"])
def test_dig_gets_an_ordinary_reply(a, b, server):
    publish(a)
    reply = b.run(["dig", "-p", "5353", f"@{server}", INSTANCE, "SRV"]).stdout
    rows = [line.split() for line in reply.splitlines() if line and not line.startswith(";")]
    assert "status: NOERROR" in reply and "flags: qr aa" in reply and "malformed" not in reply
    assert rows[0][:7] == [INSTANCE, "10", "IN", "SRV", "0", "0", "4000"]
    assert [row[1:] for row in rows[1:]] == [["10", "IN", "A", a.ipv4], ["10", "IN", "AAAA", a.ipv6]]


def test_dig_is_answered_from_the_address_that_it_asked(a, b):
    a.run(["ip", "addr", "add", "192.0.2.101/24", "dev", "eth0"])
    publish(a)
    for host, server in [(b, "192.0.2.101"), (b, a.ipv4), (a, a.ipv4), (a, "127.0.0.1"), (a, "::1")]:
        assert host.run(["dig", "+short", "-p", "5353", f"@{server}", INSTANCE, "SRV"]).stdout.startswith("0 0 4000")


def test_unicast_from_off_the_link_is_ignored(a, b):
    b.run(["ip", "addr", "add", "203.0.113.9/32", "dev", "eth0"])
    a.run(["ip", "route", "add", "203.0.113.9", "dev", "eth0"])
    publish(a)
    dig = ["dig", "+short", "+tries=1", "+time=2", "-p", "5353", f"@{a.ipv4}", INSTANCE, "SRV"]
    assert "timed out" in b.run([*dig, "-b", "203.0.113.9"], check=False).stdout
    assert b.run(dig).stdout.startswith("0 0 4000")


def test_an_idle_responder_sends_nothing_and_never_wakes(a, b):
    with Station(b) as station:
        pid = publish(a).process.pid
        station.wait_for_silence()
        let_timers_run(4)  # the runtime's idle worker threads take a few seconds to leave
        before = wake_ups(pid)
        assert list(station.listen(6)) == []
        assert len(before) >= 2 and wake_ups(pid).items() <= before.items()


def test_a_host_that_goes_silent_is_lost_with_its_srv_record(a, b):
    with Station(b) as station:
        browser = start_browser(a, station)
        station.send(response(*service("Demo", ttl=10)))
        browser.wait_for("found")
        browser.wait_for("lost")
        refreshes = [packet for packet in station.listen(0) if (INSTANCE, "SRV") in packet.questions]
        assert len(refreshes) >= 2
        assert station.wait_for(lambda packet: ("_demo._tcp.local.", "PTR") in packet.questions).answers == []


def test_a_crashed_host_is_dropped_when_others_ask_for_it_in_vain(lab, a, b):
    publisher = publish(a)
    browser = peertool.start(b, "browse", "demo", "--json")
    browser.wait_for("found")
    publisher.kill()
    peertool.run(lab.add_host(), "browse", "demo", "--timeout", 8)
    browser.wait_for("lost")


@FAMILIES
def test_a_datagram_of_8900_bytes_arrives_in_fragments_and_is_used(a, b, family):
    records = service("Demo")
    strings = [f'"k{n:02}={"x" * 250}"' for n in range(34)]
    records[2] = Record(INSTANCE, "TXT", " ".join(strings), 4500)
    with Station(b, family) as station:
        browser = start_browser(a, station)
        station.send(response(*records).ljust(8900, b"\0"))
        assert len(browser.wait_for("found")["txt"]) == 34


def test_a_large_record_of_ours_reaches_avahi_in_fragments(a, b):
    b.start_avahi()
    publish(a, *(word for n in range(12) for word in ["--txt", f"k{n}={'x' * 240}"]))
    peertool.Program(b, ["stdbuf", "-oL", "avahi-browse", "-rp", "_demo._tcp"]).wait_for_text('"k11=xxx')


def test_a_flood_of_junk_neither_grows_memory_nor_evicts_a_service(a, b):
    with Station(b) as station:
        browser = start_browser(a, station)
        station.send(response(*service("Demo")))
        browser.wait_for("found")
        before = resident_memory(browser.process.pid)
        template = response(Record("j0000000.local.", "TXT", " ".join([f'"{"x" * 255}"'] * 5), 4500))
        for first in paced(range(0, 60_000, 100), 0.005):  # 80 MB, against 8 MiB for records that are not in use
            for number in range(first, first + 100):
                station.send(template.replace(b"0000000", b"%07d" % number))
        for _ in polling("a service that comes after the flood", interval=0.1):
            station.send(response(*service("Late")))
            if browser.all("found", name="Late"):
                break
    assert resident_memory(browser.process.pid) - before < 20e6
    assert browser.all("lost") == []
