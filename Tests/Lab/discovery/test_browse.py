"""browse and publish, with each other and with Avahi and zeroconf in both directions."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import peertool
from discovery_setup import publish
from lab import Service
from peertool import Program

ZEROCONF = [sys.executable, Path(__file__).with_name("zeroconf_peer.py")]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_service_is_found_once_and_lost_when_its_publisher_is_stopped(a, b, number):
    publisher = publish(a, "--txt", "v=1", "--txt", "empty=", "--txt", "flag", name="Room 2.1")
    assert publisher.events == [{"event": "published", "name": "Room 2.1", "type": "_demo._tcp", "port": 4000}]
    browser = peertool.start(b, "browse", "_demo._tcp.local.", "--json")
    found = browser.wait_for("found", name="Room 2.1", type="_demo._tcp", port=4000)
    assert found["txt"] == {"v": "1", "empty": "", "flag": None}
    assert found["addresses"] and set(found["addresses"]) <= {a.ipv4, f"{a.ipv6}%eth0"}
    publisher.stop(number)
    assert browser.wait_for("lost") == {"event": "lost", "name": "Room 2.1", "type": "_demo._tcp", "key": found["key"]}
    assert len(browser.all("found")) == 1
    browser.stop(number)


def test_a_signal_that_comes_twice_still_lets_the_goodbye_out(a, b):
    browser = peertool.start(b, "browse", "demo", "--json")
    publisher = publish(a)
    browser.wait_for("found")
    publisher.process.send_signal(signal.SIGINT)
    publisher.stop(signal.SIGTERM)
    browser.wait_for("lost")


def test_avahi_resolves_our_service(a, b):
    b.start_avahi()
    publish(a, "--txt", "v=1")
    watcher = Program(b, ["stdbuf", "-oL", "avahi-browse", "-rp", "_demo._tcp"])
    watcher.wait_for_text(f';{a.ipv4};4000;"v=1"')


def test_we_resolve_a_service_of_avahi(a, b):
    a.start_avahi([Service("Büro 2.1", "_demo._tcp", 4000, {"v": "1"})])
    [found] = peertool.run(b, "browse", "demo", "--count", 1, "--json", "-4").all("found")
    assert (found["name"], found["host"], found["port"], found["txt"]) == ("Büro 2.1", "h1.local", 4000, {"v": "1"})
    assert a.ipv4 in found["addresses"]


def test_zeroconf_resolves_our_service_and_hears_its_goodbye(a, b):
    publisher = publish(a, "--txt", "v=1")
    theirs = Program(b, [*ZEROCONF, "browse", "_demo._tcp"])
    assert a.ipv4 in theirs.wait_for("found", name="Demo", port=4000, txt={"v": "1"})["addresses"]
    publisher.stop()
    theirs.wait_for("lost", name="Demo")


def test_we_resolve_a_service_of_zeroconf_and_hear_its_goodbye(a, b):
    theirs = Program(a, [*ZEROCONF, "publish", "Demo", "_demo._tcp", "4000", "v=1"])
    theirs.wait_for("published")
    browser = peertool.start(b, "browse", "demo", "--json")
    browser.wait_for("found", name="Demo", host="zeroconf.local", port=4000, addresses=[a.ipv4], txt={"v": "1"})
    theirs.stop()
    browser.wait_for("lost", name="Demo")


def test_two_processes_find_each_other_with_only_loopback(alone):
    publish(alone, kind="loopback")
    assert peertool.run(alone, "browse", "loopback", "--count", 1, "--json").all("found", name="Demo")


def test_a_pipe_gets_plain_lines_with_control_characters_escaped(a, b):
    publish(a, "--txt", "note=\x1b[2J\tx", "--host", "box.local", "--address", "192.0.2.9", name="会議室")
    result = peertool.run(b, "browse", "demo", "--count", 1)
    assert result.stdout == "found\t会議室\t_demo._tcp\tbox.local:4000\t192.0.2.9\tnote=\\x1b[2J\\tx\n"
    assert result.stderr == ""


def test_without_a_type_every_type_is_listed(a, b):
    publish(a, kind="_one._udp")
    publish(a, "--lenient-type", kind="_spotify-social-listening._tcp")
    found = peertool.run(b, "browse", "--count", 2, "--json").all("found")
    assert {each["type"] for each in found} == {"_one._udp", "_spotify-social-listening._tcp"}


def test_a_subtype_narrows_the_list(a, b):
    publish(a, name="Plain")
    browser = peertool.start(b, "browse", "demo", "--subtype", "colour", "--json")
    publish(a, "--subtype", "colour", name="Colour")
    browser.wait_for("found", name="Colour", type="_demo._tcp")
    assert len(browser.all("found")) == 1


def test_a_timeout_is_a_failure_only_with_a_count(a):
    assert peertool.run(a, "browse", "demo", "--timeout", 0.2).stdout == ""
    result = peertool.run(a, "browse", "demo", "--timeout=0.2", "--count=1", expect=3)
    assert "found 0 of 1 within 0.2 s" in result.stderr


def test_a_taken_name_is_numbered_or_refused(a, b):
    publish(a)
    assert publish(b).all("published", name="Demo (2)")
    result = peertool.run(b, "publish", "demo", "--port", 1, "--name", "Demo", "--no-rename", expect=1)
    assert "Demo" in result.stderr


def test_a_closed_pipe_ends_quietly_and_still_says_goodbye(a, b):
    browser = peertool.start(b, "browse", "demo", "--json")
    publisher = peertool.start(a, "publish", "demo", "--port", 1, "--json", stdout=subprocess.PIPE)
    browser.wait_for("found", name="h1")
    publisher.process.stdout.close()
    publisher.wait(0)
    assert publisher.stderr == ""
    browser.wait_for("lost", name="h1")


def test_a_stalled_reader_does_not_keep_the_goodbyes_back(a, b):
    lines = "".join(json.dumps({"name": f"{n:063}", "type": "demo", "port": 1}) + "\n" for n in range(800))
    (a.dir / "many").write_text(lines)
    browser = peertool.start(b, "browse", "demo", "--json")
    publisher = peertool.start(a, "publish", "--from", a.dir / "many", "--json", stdout=subprocess.PIPE)
    browser.wait_for_text('"found"', count=800)
    publisher.stop()
    browser.wait_for_text('"lost"', count=800)


def test_a_file_is_published_as_people_save_it(a, b):
    text = '\ufeff{"name":"One","type":"demo","port":1,"txt":{"raw":{"hex":"ff00"}}}\r\n\r\n'
    (a.dir / "services").write_bytes((text + '{"name":"Two","type":"_demo._tcp","port":2,"note":0}').encode())
    peertool.start(a, "publish", "--from", a.dir / "services").wait_for_text('ignoring "note"')
    found = peertool.run(b, "browse", "demo", "--count", 2, "--json").all("found")
    assert {each["name"]: (each["port"], each["txt"]) for each in found} == {
        "One": (1, {"raw": {"hex": "ff00"}}),
        "Two": (2, {}),
    }


def test_a_bad_line_publishes_nothing(a, b):
    browser = peertool.start(b, "browse", "demo", "--json")
    lines = '{"name":"One","type":"demo","port":1}\n\n{"name":"Two","type":"demo","port":70000}\n'
    result = peertool.run(a, "publish", "--from", "-", input=lines, expect=2)
    assert result.stderr.startswith("peertool: line 3 of standard input: ")
    publish(a, name="Later")
    browser.wait_for("found", name="Later")
    assert len(browser.all("found")) == 1


def test_families_and_interfaces_can_be_chosen(lab, a, b):
    elsewhere = lab.add_host(lab.add_lan())
    b.join(lab.lans[1])
    publish(a, "-6", name="Six")
    publish(a, "-4", name="Four")
    publish(elsewhere, name="Far")
    for flags, names in [(["-4", "-i", "eth0"], {"Four"}), (["-6"], {"Six", "Far"}), (["--interface=eth1"], {"Far"})]:
        browser = peertool.start(b, "browse", "demo", "--json", "--timeout", 3, *flags)
        browser.wait()
        assert {each["name"] for each in browser.all("found")} == names


def test_verbose_shows_the_library_at_work_on_standard_error(a):
    result = peertool.run(a, "browse", "demo", "--timeout", 0.2, "--verbose")
    assert result.stdout == "" and "eth0" in result.stderr
