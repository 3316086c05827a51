"""resolve and query, against Avahi."""

import pytest

import peertool
from lab import Service


@pytest.fixture
def printer(a):
    a.start_avahi([Service("Room 2.1", "_ipp._tcp", 631, {"v": "1"})])
    return a


def test_resolve_finds_a_host_an_instance_and_an_address(printer, b):
    assert f"h1.local\t{printer.ipv4}\n" in peertool.run(b, "resolve", "h1", "-4").stdout
    assert f"{printer.ipv6}%eth0" in peertool.run(b, "resolve", "H1.local.", "-6", "--json").events[0]["addresses"]
    assert peertool.run(b, "resolve", printer.ipv4).stdout == f"h1.local\t{printer.ipv4}\n"
    for words in [["Room 2.1._ipp._tcp.local"], ["Room 2.1", "ipp"]]:
        result = peertool.run(b, "resolve", *words, "--json")
        assert result.all("resolved", name="Room 2.1", host="h1.local", port=631, txt={"v": "1"})


def test_query_prints_what_dig_prints(printer, b):
    name = r"Room\0322\.1._ipp._tcp.local"
    for kind in ["SRV", "txt"]:
        theirs = b.run(["dig", "-p5353", f"@{printer.ipv4}", "+noall", "+answer", name, kind]).stdout.splitlines()
        [ours] = peertool.run(b, "query", name, kind).stdout.splitlines()
        # The TTLs differ, because a legacy reply has at most 10.
        assert ours.partition(";")[0].split()[2:] == theirs[0].split()[2:]
        assert ours.split()[0] == theirs[0].split()[0]


def test_query_follows_a_record_until_it_goes(a, b):
    publisher = peertool.start(a, "publish", "demo", "--port", 1, "--name", "One")
    query = peertool.start(b, "query", "_demo._tcp", "PTR", "--watch", "--json")
    query.wait_for("answer", name="_demo._tcp.local.", type="PTR", data="One._demo._tcp.local.")
    publisher.stop()
    query.wait_for("removed", data="One._demo._tcp.local.")
    query.stop()


@pytest.mark.parametrize("line", ["resolve nobody", "resolve nobody._ipp._tcp", "resolve 192.0.2.77", "query nobody A"])
def test_no_answer_gives_exit_code_3(alone, line):
    result = peertool.run(alone, *line.split(), "--timeout", 0.2, expect=3)
    assert result.stdout == "" and len(result.stderr.splitlines()) == 1
