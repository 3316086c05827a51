"""publish in place of Avahi: host names, Avahi's service files, and reloading."""

import json
import re
import signal
import socket

import pytest

import peertool
from discovery_setup import publish
from lab import Service, polling, stop
from mdns_station import Station

STORAGE = peertool.ROOT / "Fixtures/Services/storage.service"
PRINTER = """<?xml version="1.0" encoding="ISO-8859-1"?><service-group><name>Büro 2.1 %h</name><service>
<type>_ipp._tcp</type><subtype>_colour._sub._ipp._tcp</subtype><host-name>printer.example.com</host-name>
<port>631</port><txt-record>b=1</txt-record><txt-record>a</txt-record>
<txt-record value-format="binary-hex">h=ff00</txt-record><txt-record value-format="binary-base64">s=/wA=</txt-record>
</service></service-group>"""


def dig(host, server, name, kind, *words):
    return host.run(["dig", "+short", "-p5353", f"@{server}", name, kind, *words]).stdout


def test_avahis_files_are_published_as_avahi_publishes_them(a, b):
    def first(name, kind):  # Avahi puts the additional records among the answers
        return dig(b, a.ipv4, name, kind).splitlines()[0]

    def records():
        found = {}
        for kind in ["_smb._tcp", "_device-info._tcp", "_ipp._tcp", "_colour._sub._ipp._tcp"]:
            instance = first(f"{kind}.local", "PTR")
            found[kind] = [instance, first(instance, "SRV"), first(instance, "TXT")]
        return found, first("h1.local", "A")

    avahi, folder = a.start_avahi(), a.dir / "avahi/services"
    (folder / "storage.service").write_bytes(STORAGE.read_bytes())
    (folder / "printer.service").write_text(PRINTER, encoding="latin-1")
    (folder / "broken.service").write_text("<service-group>")
    (folder / "old.service.bak").write_text(Service("Old", "_smb._tcp", 1).to_xml())
    avahi.send_signal(signal.SIGHUP)
    for _ in polling("Avahi's services"):
        if (a.dir / "avahi.log").read_text().count("successfully established") == 2:
            break
    theirs = records()
    stop(avahi)
    ours = peertool.start(a, "publish", "--hostname", "h1", "--from", folder)
    ours.wait_for_text("Published", count=4)
    assert records() == theirs
    assert 'protocol="ipv4"' in ours.stderr and re.search(r"broken.service': not valid XML.*skipping it", ours.stderr)


def test_a_reload_changes_only_what_has_changed(a, b):
    def write(name, port=1, **txt):
        (folder / f"{name}.service").write_text(Service(name, "_demo._tcp", port, txt).to_xml())

    def reload():
        publisher.process.send_signal(signal.SIGUSR1)
        event = publisher.wait_for("reloaded")
        return [event[key] for key in ("added", "updated", "withdrawn", "unchanged")]

    (folder := a.dir / "services").mkdir()
    for name in ["Kept", "Edited", "Moved", "Removed", "Broken"]:
        write(name)
    (folder / "hosts.json").write_text('[{"host": "nas", "addresses": ["192.0.2.9"]}]')
    browser = peertool.start(b, "browse", "demo", "--json")
    publisher = peertool.start(a, "publish", "--from", folder, "--json")
    browser.wait_for_text('"found"', count=5)
    write("Edited", v="2")
    write("Moved", port=2)
    write("Added")
    (folder / "Removed.service").unlink()
    (folder / "Broken.service").write_text("<service-group><name>")
    (folder / "hosts.json").write_text('[{"host": "nas", "addresses": ["192.0.2.10"]}]')
    with Station(b) as station:
        assert reload() == [3, 1, 3, 2]
        browser.wait_for("found", name="Added")
        browser.wait_for("updated", name="Edited", txt={"v": "2"})
        browser.wait_for("lost", name="Removed")
        goodbyes = {r.name for packet in station.listen(0) for r in packet.answers if r.ttl == 0 and r.type != "PTR"}
    assert goodbyes == {"Moved._demo._tcp.local.", "Removed._demo._tcp.local.", "nas.local."}
    assert dig(b, a.ipv4, "Moved._demo._tcp.local", "SRV").startswith("0 0 2 ")
    assert dig(b, a.ipv4, "nas.local", "A") == "192.0.2.10\n"
    folder.rename(a.dir / "elsewhere")
    publisher.process.send_signal(signal.SIGUSR1)
    publisher.wait_for_text("nothing was reloaded")
    assert dig(b, a.ipv4, "Broken._demo._tcp.local", "SRV").startswith("0 0 1 ")


def test_avahi_resolves_a_name_for_this_machine_and_one_for_another(a, b):
    publisher = peertool.start(a, "publish", "--hostname", "wiki", "--host", "tv.den.local", "--address", "192.0.2.9")
    b.start_avahi()
    publisher.wait_for_text("Published", count=2)
    resolved = b.run(["avahi-resolve", "-4", "-n", "wiki.local", "tv.den.local"]).stdout.splitlines()
    assert sorted(resolved) == ["tv.den.local\t192.0.2.9", f"wiki.local\t{a.ipv4}"]


@pytest.mark.parametrize("avahi_first", [True, False])
def test_the_machines_name_is_left_to_avahi_for_as_long_as_that_runs(a, b, avahi_first):
    # Avahi then leaves out the link-local address, so that the two would not agree.
    a.run(["ip", "addr", "add", "2001:db8::1/64", "dev", "eth0", "nodad"])
    avahi = a.start_avahi() if avahi_first else None
    publisher = publish(a, "--hostname", "h1")
    avahi = avahi or a.start_avahi()
    publisher.wait_for("hostLeftToSystem", host="h1.local")
    assert (
        a.ipv4 in peertool.run(b, "resolve", "Demo", "demo", "--json").all("resolved", host="h1.local")[0]["addresses"]
    )
    assert "conflict" not in (a.dir / "avahi.log").read_text().lower()
    stop(avahi)
    publisher.wait_for_text('"publishedHost","host":"h1.local"', count=1 if avahi_first else 2)
    assert dig(b, a.ipv4, "h1.local", "A") == f"{a.ipv4}\n"


def test_a_host_name_that_is_taken_is_reported_with_the_other_machine(a, b):
    peertool.start(b, "publish", "--hostname", "nas", "-4").wait_for_text("Published")
    words = ["--host", "nas.local", "--address", "192.0.2.9"]
    refused = peertool.start(a, "publish", *words, "--no-rename")
    refused.wait(1)
    assert f"nas.local is in use by the machine at {b.ipv4}" in refused.stderr
    publisher = publish(a, *words)
    assert publisher.wait_for("publishedHost", host="nas-2.local")["conflict"]["with"] == b.ipv4
    assert b.ipv4 in publisher.stderr
    assert publish(b, "-4").all("published", name="Demo (2)")[0]["conflict"]["with"] == a.ipv4


def test_a_host_that_nobody_answers_for_draws_a_warning(a, b):
    peertool.start(b, "publish", "--hostname", "nas").wait_for_text("Published")
    (a.dir / "two").write_text(json.dumps([{"type": "demo", "port": 1, "host": host} for host in ("nas", "wiki")]))
    publisher = peertool.start(a, "publish", "--from", a.dir / "two")
    publisher.wait_for_text("--hostname wiki.local gives this machine that name")
    publisher.stop()
    assert "nas" not in publisher.stderr


def test_a_decomposed_name_is_the_same_name(a, b):
    publish(a, name="Cafe\u0301")
    assert publish(b, name="Caf\u00e9").all("published", name="Caf\u00e9 (2)")
    assert peertool.run(b, "resolve", "Cafe\u0301", "demo", "--json").all("resolved", name="Caf\u00e9")


def test_a_large_record_is_cut_for_plain_dig_and_whole_for_a_direct_query(a, b):
    publish(a, *(word for n in range(4) for word in ["--txt", f"k{n}={'x' * 246}"]))
    name = "Demo._demo._tcp.local"
    reply = b.run(["dig", "+noedns", "+ignore", "-p5353", f"@{a.ipv4}", name, "TXT"]).stdout
    assert "flags: qr aa tc" in reply and int(re.findall(r"rcvd: (\d+)", reply)[0]) <= 512
    for server in [a.ipv4, f"{a.ipv6}%eth0"]:
        [answer] = peertool.run(b, "query", name, "TXT", "--server", server, "--json").events
        assert (answer["data"] + "\n", answer["interface"]) == (dig(b, a.ipv4, name, "TXT"), "eth0")
    assert "has no A record" in peertool.run(b, "query", name, "A", "--server", a.ipv4, expect=3).stderr
    assert "nothing listens" in peertool.run(a, "query", name, "--server", b.ipv4, expect=3).stderr


@pytest.mark.full
def test_the_most_services_that_are_allowed_all_say_goodbye(a, b):
    count = 100_000
    (a.dir / "many").write_text("".join(f'{{"name":"s{n:039}","type":"demo","port":1}}\n' for n in range(count)))
    publisher = peertool.start(a, "publish", "--from", a.dir / "many", "-4", "-i", "eth0")
    with Station(b) as station:
        station.socket.setsockopt(socket.SOL_SOCKET, 33, 64 << 20)  # SO_RCVBUFFORCE
        publisher.wait_for_text("Published", count=count, timeout=600)
        station.socket.settimeout(10)
        with pytest.raises(TimeoutError):  # once the announcements are over
            for _ in range(10 * count):
                station.socket.recv(9000)
        publisher.process.send_signal(signal.SIGTERM)
        publisher.wait(0, timeout=300)
        gone = {r.data for packet in station.listen(1) for r in packet.answers if (r.type, r.ttl) == ("PTR", 0)}
    assert len(gone - {"_demo._tcp.local."}) == count
