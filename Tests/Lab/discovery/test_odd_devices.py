"""What every command says of a device that gives a wrong address, leaves a part out, or answers only one question."""

import socket
from dataclasses import replace

import pytest

import peertool
from discovery_setup import publish
from mdns_station import Record, Station, query
from probes import inside
from scripted_device import device, records

PEER = '"_v=1" "_name=Gadget" "_id=' + "ab" * 32 + '"'


@pytest.mark.parametrize("address", ["0.0.0.0", "127.0.0.1", "172.17.0.1"])
def test_an_address_that_leads_here_is_listed_and_no_command_dials_it(a, b, address):
    a.run(["ip", "link", "add", "docker0", "type", "bridge"])
    a.run(["ip", "addr", "add", "172.17.0.1/16", "dev", "docker0"])
    here = [
        peertool.start(a, "link", "serve", "other", "--port", 4000, "--json"),
        peertool.start(a, "advertise", "other", "--port", 4000, "--accept", "all", "--json"),
    ]
    for program in here:
        program.wait_for("published")
    answer = records("_demo._tcp", address, txt=PEER) + records("_demo._udp")
    with device(b, answer, to=["PTR", "A"]):
        browser = peertool.start(a, "browse", "demo", "--count", 1, "--json")
        commands = [
            (3, "link connect demo --timeout 4"),
            (3, "link connect --address gadget.local:4000"),
            (3, "connect demo Gadget"),
            (3, "connect --address gadget.local:4000"),
            (1, "doctor demo Gadget --timeout 4"),
        ]
        for code, program in [(code, peertool.start(a, *line.split())) for code, line in commands]:
            program.wait(code)
            assert f"{address} is not dialled, since" in program.stderr
        browser.wait_for("found", addresses=[address], undialable=[address])
    assert [{each["event"] for each in program.events} for program in here] == [{"published"}] * 2


@pytest.mark.parametrize(
    ("count", "missing", "words"),
    [(1, "srvRecord", "no SRV record"), (3, "address", "its host gadget.local has given no address")],
)
def test_browse_resolve_and_doctor_name_the_service_and_what_it_lacks(a, b, count, missing, words):
    with device(b, records()[:count]):
        browser = peertool.start(a, "browse", "--json", "demo")
        commands = [(0, "browse demo --timeout 4"), (3, "resolve Gadget demo --timeout 4"), (1, "doctor demo")]
        for code, program in [(code, peertool.start(a, *line.split())) for code, line in commands]:
            program.wait(code)
            assert "Gadget" in program.stderr and words in program.stderr and "found" not in program.stdout
        browser.wait_for("unresolved", name="Gadget", type="_demo._tcp", missing=missing)
    with device(b, records("_demo._tcp", b.ipv4)):
        assert peertool.run(a, "resolve", "Gadget", "demo", "--json").all("resolved", addresses=[b.ipv4])
        browser.wait_for("found")
    assert [each["event"] for each in browser.events] == ["unresolved", "unresolvedEnded", "found"]


def test_doctor_passes_where_the_only_device_answers_nothing_but_its_own_type(a, b):
    with inside(b):
        listener = socket.create_server((b.ipv4, 4000))
    with listener:
        with device(b, records("_demo._tcp", b.ipv4, host="gadget.")):
            checks = peertool.run(a, "doctor", "demo", "--json", "--timeout", 4).events
        direct = peertool.run(a, "doctor", "--address", f"{b.ipv4}:4000", "--json", "--timeout", 2)
    assert {each["status"] for each in checks} == {"ok"}
    assert f"{b.ipv4}:4000 accepts connections" in [each["detail"] for each in checks]
    assert direct.all("check", step="others", status="warning")


@pytest.mark.full
def test_such_a_device_outlives_its_ttl_and_goes_when_it_dies(a, b):
    pointer, *rest = records("_demo._tcp", b.ipv4)
    with device(b, [pointer, *(replace(record, ttl=10) for record in rest)]):
        browser = peertool.start(a, "browse", "demo", "--json")
        peertool.run(a, "browse", "nothing", "--timeout", 45, timeout=60)
        assert [each["event"] for each in browser.events] == ["found"]
    browser.wait_for("lost", timeout=12)


def test_a_denial_ends_a_look_up_long_before_its_timeout(a, b):
    with device(b, [Record("gadget.local.", "NSEC", "gadget.local. A")], to=["AAAA"], family=socket.AF_INET6):
        result = peertool.run(a, "resolve", "gadget", "-6", "--timeout", 600, expect=3)
        assert "gadget.local says that it has no IPv6 address" in result.stderr
        assert "has no AAAA record" in peertool.run(a, "query", "gadget", "AAAA", "--timeout", 3, expect=3).stderr


def test_a_host_without_ipv6_can_say_so_only_over_ipv4_and_is_heard(a, b):
    publish(b, "-4", "--hostname", "four")
    for words in [["four"], ["Demo", "demo"]]:
        result = peertool.run(a, "resolve", *words, "-6", "--timeout", 600, expect=3)
        assert "four.local says that it has no IPv6 address" in result.stderr
    with device(b, [Record("gadget.local.", "A", b.ipv4)], to=["A"]):
        result = peertool.run(a, "resolve", "gadget", "-6", "--timeout", 4, expect=3)
    assert "gadget.local answers over IPv4, but has given no address over IPv6" in result.stderr


def test_the_key_tells_which_namesake_has_left(lab, a, b):
    far = lab.add_host(lab.add_lan())
    b.join(lab.lans[1])
    browser = peertool.start(b, "browse", "demo", "other", "--json")
    peertool.start(a, "publish", "other", "--port", 1)
    peertool.start(a, "publish", "demo", "--port", 1, "--name", "Demo")
    leaving = publish(far)
    browser.wait_for("found", type="_other._tcp")
    keys = [browser.wait_for("found", name="Demo", interfaces=[name])["key"] for name in ("eth0", "eth1")]
    leaving.stop()
    assert browser.wait_for("lost")["key"] == keys[1] != keys[0]


def test_questions_and_answers_come_from_port_5353_but_a_direct_query_does_not(a, b):
    with Station(b) as station:
        station.socket.settimeout(30)
        peertool.run(a, "query", "gadget", "A", "--server", b.ipv4, "--timeout", 0.2, expect=3)
        assert station.socket.recvfrom(9000)[1][1] != 5353
        browser = peertool.start(a, "browse", "demo")
        assert station.socket.recvfrom(9000)[1] == (a.ipv4, 5353)
        browser.stop()
        publish(a)
        station.send(query("Demo._demo._tcp.local.", "SRV"))
        packets = (station.socket.recvfrom(9000) for _ in range(100))
        responders = (sender for data, sender in packets if data[2] & 0x80)
        assert [next(responders), next(responders)] == [(a.ipv4, 5353)] * 2
