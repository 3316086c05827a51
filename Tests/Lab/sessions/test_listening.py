"""Where sessions and the acknowledged link listen, whom they serve, and what they say about the machine."""

import re
import socket

import peertool
from discovery_setup import ip
from lab import polling
from probes import inside
from session_setup import PORT, advertise, connect

# A lab host has no way out, so these public addresses exist only in its namespace.
NEAR, FAR = "11.1.1", "11.2.2.2"


def listening(host, protocol):
    """The local address of each listener of a session or a link."""
    lines = host.run(["ss", "-Hln", protocol]).stdout.splitlines()
    addresses = [line.split()[3].rpartition(":") for line in lines]
    return sorted(address for address, _, port in addresses if port != "5353")


def is_served(host, source, target, seconds=1):
    """Whether the session reads from the connection, instead of closing it."""
    with inside(host), socket.create_connection((target, PORT), seconds, (source, 0)) as tcp:
        try:
            return tcp.recv(1) != b""
        except TimeoutError:
            return True
        except ConnectionResetError:
            return False


def is_acknowledged(host, source, target, seconds=1):
    with inside(host), socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(seconds)
        udp.bind((source, 0))
        udp.sendto(b"hello", (target, 1024))
        try:
            return udp.recv(100) == b"dscv_ack"
        except TimeoutError:
            return False


def test_every_port_keeps_to_the_chosen_interface_and_follows_its_addresses(lab, a, b):
    outsider = lab.add_host(lab.add_lan())
    other = a.join(lab.lans[1])
    advertise(a, "--interface", "eth0", "--echo")
    peertool.start(a, "link", "serve", "--interface", "eth0", "--json").wait_for("published")
    connect(b, a.ipv4).wait_for("state", state="connected")

    def chosen():
        return sorted(["127.0.0.1", "[::1]", a.ipv4, f"[{a.ipv6}]%eth0"])

    # The advertiser's port, and the session's own.
    assert listening(a, "--tcp") == sorted(chosen() * 2)
    assert listening(a, "--udp") == chosen()
    assert "refused" in peertool.run(outsider, "connect", "--address", f"{other.ipv4}:{PORT}", expect=3).stderr
    assert not is_acknowledged(outsider, outsider.ipv4, other.ipv4)

    a.change_addresses()
    for _ in polling("the ports to move"):
        if listening(a, "--tcp") == sorted(chosen() * 2) and listening(a, "--udp") == chosen():
            break
    peertool.run(b, "connect", "--address", f"{a.ipv4}:{PORT}", "--send", "hello", "--wait", 1)
    peertool.run(b, "link", "connect", "--address", f"[{a.ipv6}%eth0]:1024", input="hello")


def test_a_public_address_off_the_link_is_served_only_if_peers_are_authenticated(a, b):
    ip(a, f"address add {NEAR}.1/24 dev eth0", f"route add {FAR} via {b.ipv4}")
    ip(b, f"address add {NEAR}.2/24 dev eth0", f"address add {FAR}/32 dev lo")
    alice = advertise(a)
    server = peertool.start(a, "link", "serve", "--json")
    server.wait_for("published")
    assert is_served(b, f"{NEAR}.2", f"{NEAR}.1")
    assert not is_served(b, FAR, a.ipv4, peertool.PATIENCE)
    assert is_acknowledged(b, f"{NEAR}.2", f"{NEAR}.1", peertool.PATIENCE)
    assert not is_acknowledged(b, FAR, a.ipv4)
    for program in (alice, server):
        program.wait_for_text(f"refused {FAR}")
    alice.stop()
    key = a.dir / "key"
    key.write_bytes(bytes(range(32)))
    server.stop()
    for flags in (["--key-file", key], ["--allow-public"]):
        alice = advertise(a, *flags)
        assert is_served(b, FAR, a.ipv4)
        alice.stop()
    peertool.start(a, "link", "serve", "--allow-public", "--json").wait_for("published")
    assert is_acknowledged(b, FAR, a.ipv4, peertool.PATIENCE)


def test_services_point_at_a_random_host_name(a, b):
    advertise(a)
    peertool.start(a, "link", "serve", "--json").wait_for("published")
    for kind in ("demo", "_discoverable._udp"):
        found = peertool.run(b, "browse", kind, "--count", 1, "--json").all("found")[0]
        assert re.fullmatch(r"peer-[0-9a-f]{12}\.local\.?", found["host"])
