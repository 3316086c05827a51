"""Discovery and the acknowledged link on sockets that are reclaimed and denied as Darwin's are."""

import socket
import subprocess
from contextlib import suppress

import pytest

import darwin_sockets
import peertool
from ack_link_setup import connect, heard, script, states
from darwin_sockets import KEY
from discovery_setup import browse, ip, publish, wait_for_addresses
from lab import polling
from mdns_station import Station
from probes import assert_at_rest, descriptor_count, inside
from waiting import let_fault_last, let_timers_run

PUBLISH = ("publish", "demo", "--name", "Demo", "--port", 4000, "--json")


def test_a_reclaimed_publisher_probes_announces_and_answers_again(a, b):
    with Station(b) as station:
        publisher = darwin_sockets.start(a, *PUBLISH)
        publisher.wait_for("published")
        station.wait_for_silence()
        descriptors = descriptor_count(publisher.process.pid)
        publisher.reclaim()
        station.wait_for(lambda packet: packet.authorities)
        station.wait_for(lambda packet: packet.answers)
        station.wait_for_silence()
    for family in ("-4", "-6"):
        browse(b, family).wait_for("found", name="Demo")
    assert_at_rest(publisher)
    assert descriptor_count(publisher.process.pid) == descriptors
    assert len(publisher.events) == 1 and publisher.stderr == ""


def test_a_reclaimed_browser_keeps_its_services_and_asks_for_those_it_missed(lab, a, b):
    publish(b, name="Old")
    browser = darwin_sockets.start(a, "browse", "demo", "--json")
    browser.wait_for("found", name="Old")
    a.partition()
    with Station(lab.add_host()) as station:
        publish(b, name="New")
        station.wait_for_silence()
    a.heal()
    browser.reclaim()
    browser.wait_for("found", name="New", timeout=3)
    assert browser.all("lost") == []


def test_interfaces_are_still_followed_after_a_reclaim(a, b):
    publisher = darwin_sockets.start(a, *PUBLISH, "-4")
    browser = browse(b, "-4")
    browser.wait_for("found")
    publisher.reclaim()
    let_timers_run(4)  # past the listings that follow the reclaim itself
    ip(a, "addr add 192.0.2.99/24 dev eth0")
    wait_for_addresses(browser, a.ipv4, "192.0.2.99")


@pytest.mark.parametrize("words", [PUBLISH, ("link", "serve", "--json")], ids=["publish", "link"])
def test_sockets_that_are_reclaimed_as_soon_as_they_are_made_cause_no_spin(a, b, words):
    program = darwin_sockets.start(a, *words)
    program.wait_for("published")
    program.reclaim_new_sockets()
    program.reclaim()
    assert_at_rest(program)
    program.allow()
    peertool.start(b, "browse", "--json").wait_for("found")


def test_an_address_is_published_although_the_end_of_its_check_is_not_reported(a, b):
    darwin_sockets.start(a, *PUBLISH, "-6")
    browser = browse(b, "-6")
    browser.wait_for("found")
    let_timers_run(3)  # past the listings that follow the start
    a.run(["sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/eth0/accept_dad"])
    ip(a, "addr add 2001:db8::99/64 dev eth0")
    wait_for_addresses(browser, f"{a.ipv6}%eth0", "2001:db8::99")


def test_a_service_is_published_only_once_the_denial_ends(a, b):
    publisher = darwin_sockets.start(a, *PUBLISH, denied=True)
    publisher.wait_for_text(KEY)
    assert publisher.events == []
    publisher.allow()
    publisher.wait_for("published")
    browse(b).wait_for("found")


def test_a_lasting_denial_is_an_error_that_names_the_remedies(a, b):
    publisher = darwin_sockets.start(a, *PUBLISH, denied=True)
    client = darwin_sockets.start(a, "link", "connect", "--address", f"{b.ipv4}:1024", "--json", denied=True)
    lookup = darwin_sockets.start(a, "resolve", "nobody.local", "--timeout", 1, denied=True)
    for program in (lookup, publisher, client):
        program.wait(expect=1, timeout=60)
        assert KEY in program.stderr.splitlines()[-1]
    assert publisher.events == [] and "com.apple.developer.networking.multicast" in publisher.stderr
    assert states(client)[-1] == ("failed", "permissionDenied")


def test_a_denied_browser_asks_again(a, b):
    with Station(a) as station:
        publish(b)
        station.wait_for_silence()
    browser = darwin_sockets.start(a, "browse", "demo", "--json", denied=True)
    browser.wait_for_text(KEY)
    let_fault_last(5)  # its back-off would by now have put the next question 7 s away
    assert browser.events == []
    browser.allow()
    browser.wait_for("found", timeout=3)


def test_one_denied_family_stops_nothing(a, b):
    publisher = darwin_sockets.start(a, *PUBLISH)
    publisher.deny(ipv4=False)
    publisher.wait_for("published")
    browse(b).wait_for("found")
    publisher.wait_for_text("cannot send IPv6 on eth0")
    assert KEY not in publisher.stderr


def test_a_linux_firewall_is_not_taken_for_a_denial(a, b):
    a.firewall("output", 'oifname "eth0" meta l4proto udp drop')
    publish(a)
    browse(a).wait_for("found")
    client = peertool.run(a, "link", "connect", "--address", f"{b.ipv4}:1024", "--json", expect=3)
    assert states(client)[-1] == ("failed", "unreachable")


def test_a_missing_route_is_not_taken_for_a_denial(a):
    ip(a, "route add unreachable 198.51.100.0/24")
    client = peertool.run(a, "link", "connect", "--address", "198.51.100.1:1024", "--json", expect=3)
    assert states(client)[-1] == ("failed", "unreachable")


def test_a_denied_link_client_connects_once_it_is_allowed(a, b):
    server = script(b, "serve")
    client = darwin_sockets.start(a, "link", "connect", "--address", f"{b.ipv4}:1024", "--json", denied=True)
    client.wait_for("state", state="connecting")
    let_fault_last(3)
    assert heard(server) == []
    client.allow()
    client.wait_for("state", state="connected")


@pytest.mark.parametrize("reclaimed", ["client", "server"])
def test_a_link_outlives_a_reclaim_at_either_end(a, b, reclaimed):
    server = darwin_sockets.start(a, "link", "serve", "--port", 0, "--json")
    port = server.wait_for("published")["port"]
    client = darwin_sockets.start(b, "link", "connect", "--address", f"{a.ipv4}:{port}", "--name", "Remote", "--json")
    address = server.wait_for("state", state="connected")["address"]
    client.wait_for("state", state="connected")
    victim = {"client": client, "server": server}[reclaimed]
    victim.reclaim()
    assert_at_rest(victim)
    client.send("up")
    server.wait_for("message", peer="Remote", address=address, text="up")
    server.send("down")
    client.wait_for("message", text="down")
    assert len(server.all("state")) == 1


def test_a_link_client_that_is_reclaimed_while_it_greets_goes_on_greeting(a, b):
    server = script(b, "serve", "--lose-greetings", "1")
    client = darwin_sockets.start(a, "link", "connect", "--address", f"{b.ipv4}:1024", "--json")
    server.wait_for("heard")
    client.reclaim()
    client.wait_for("state", state="connected")


def test_a_link_server_waits_for_its_port_if_another_program_took_it(a, b):
    server = darwin_sockets.start(a, "link", "serve", "--json")
    server.wait_for("published")
    server.reclaim_new_sockets()
    server.reclaim()
    with inside(a), socket.socket(type=socket.SOCK_DGRAM) as holder:
        for _ in polling("the port to be free"):
            with suppress(OSError):
                holder.bind(("", 1024))
                break
        server.allow()
        server.wait_for_text("port 1024 is in use")
    for _ in polling("the server to have its port again"):
        if connect(b, "--address", f"{a.ipv4}:1024", input="late", expect=None).process.returncode == 0:
            break
    server.wait_for("message", text="late")


def test_a_browser_ends_when_the_reader_of_its_output_leaves(a):
    browser = darwin_sockets.start(a, "browse", "demo", "--json", stdout=subprocess.PIPE)
    browser.process.stdout.close()
    browser.wait(timeout=5)


def test_apples_own_links_are_used_only_when_named(a, b):
    ip(a, "link set eth0 down", "link set eth0 name awdl0", "link set awdl0 up")
    publish(a, name="Hidden")
    publish(a, "--interface", "awdl0", name="Named")
    browser = peertool.run(b, "browse", "demo", "--json", "--timeout", 3)
    assert [each["name"] for each in browser.all("found")] == ["Named"]


def test_a_machine_called_localhost_gets_a_usable_name(a, b):
    a.run(["sh", "-c", "echo localhost > /proc/sys/kernel/hostname"])
    peertool.start(a, "publish", "demo", "--port", 1, "--json").wait_for("published", name="Linux")
    assert browse(b).wait_for("found")["host"].startswith("Linux-")
    peertool.start(a, "advertise", "chat", "--accept", "all", "--json").wait_for("published", name="Linux")


def test_the_privacy_manifest_does_not_bring_foundation_to_linux():
    libraries = subprocess.run(["ldd", peertool.BINARY], check=True, text=True, capture_output=True).stdout
    assert "libc.so" in libraries and "libFoundation.so" not in libraries
    assert b"VicinityPrivacy.resources" not in peertool.BINARY.read_bytes()
