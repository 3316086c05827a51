"""Each end of the acknowledged UDP link against a Python script that plays the other."""

import sys

import pytest

import peertool
from ack_link_setup import connect, heard, script, states
from terminal import Terminal

SECOND_ADDRESS = "192.0.2.99"
BUSY_PORT = """
import socket, sys
holder = socket.socket(type=socket.SOCK_DGRAM)
holder.bind(("", 1024))
print("bound", flush=True)
sys.stdin.read()
"""


def serve(host, *words):
    server = peertool.start(host, "link", "serve", "--json", *words)
    server.wait_for("published", type="_discoverable._udp")
    return server


def strengths(client):
    return [event["percent"] for event in client.all("strength")]


def test_our_client_finds_their_server_and_skips_what_it_must_not_send(a, b):
    server = script(a, "serve", "--port", "4000", "--advertise", a.ipv4)
    lines = ["play", "x" * 1025, "say dscv_disconnect", "é" * 512]
    client = connect(b, "discoverable", "--timeout", "20", input="\r\n".join(lines).encode() + b"\n\xff\nlast")
    server.wait()
    assert heard(server) == ["dscv_discover:Remote", "play", "é" * 512, "last", "dscv_disconnect"]
    assert states(client) == [("connecting", None), ("connected", None), ("disconnected", None)]
    assert strengths(client) == [100, 100, 100]
    assert all(words in client.stderr for words in ("line 2", "1025 bytes", "keyword 'dscv_disconnect'", "not UTF-8"))


def test_the_srv_port_can_be_overridden_and_a_silent_close_spares_their_server(a, b):
    server = script(a, "serve", "--srv-port", "9", "--advertise", a.ipv4)
    connect(b, "_discoverable._udp", "--timeout", "20", "--port", "1024", "--silent-close", input="one")
    connect(b, "--address", f"[{a.ipv6}%eth0]:1024", input="two")
    server.wait()
    assert heard(server) == ["dscv_discover:Remote", "one", "dscv_discover:Remote", "two", "dscv_disconnect"]


def test_our_client_follows_a_server_that_answers_from_its_other_address(a, b):
    a.run(["ip", "addr", "add", f"{SECOND_ADDRESS}/24", "dev", "eth0"])
    script(a, "serve")
    client = connect(b, "--address", f"{SECOND_ADDRESS}:1024", input="one\ntwo")
    assert client.all("state", state="connected") and strengths(client) == [100, 100]


def test_our_client_tries_every_advertised_address(a, b):
    a.run(["ip", "addr", "add", f"{SECOND_ADDRESS}/24", "dev", "eth0"])
    a.firewall("input", f"ip daddr {a.ipv4} udp dport 1024 drop")
    script(a, "serve", "--bind", f"::ffff:{SECOND_ADDRESS}", "--advertise", a.ipv4, SECOND_ADDRESS)
    assert strengths(connect(b, "discoverable", "--timeout", "20", input="one")) == [100]


def test_lost_greetings_are_repeated_but_lost_messages_only_lower_the_strength(a, b):
    server = script(a, "serve", "--lose-greetings", "2")
    client = connect(b, "--address", f"{a.ipv4}:1024", input="one\nlose two\nthree\nlose four", expect=5)
    assert "the last line was not acknowledged" in client.stderr
    server.wait()
    assert heard(server) == ["dscv_discover:Remote"] * 3 + ["one", "lose two", "three", "lose four", "dscv_disconnect"]
    assert strengths(client)[-1] == 60


def test_a_burst_on_a_lossy_link_does_not_end_it(a, b):
    server = script(a, "serve")
    b.firewall("input", "udp sport 1024 numgen inc mod 10 == 5 drop")
    client = connect(b, "--address", f"{a.ipv4}:1024", input="".join(f"{n}\n" for n in range(200)))
    server.wait()
    assert heard(server)[1:-1] == [str(n) for n in range(200)]
    assert 0 < min(strengths(client)) < 100


def test_a_keep_alive_notices_that_the_server_has_died(a, b):
    server = script(a, "serve")
    client = peertool.start(b, "link", "connect", "--address", f"{a.ipv4}:1024", "--keep-alive", "0.2", "--json")
    client.wait_for("strength", percent=100)
    server.kill()
    client.wait(expect=5)
    assert strengths(client)[-5:] == [80, 60, 40, 20, 0] and states(client)[-1] == ("disconnected", "linkTooWeak")


def test_our_client_outlives_junk_and_leaves_on_a_goodbye(a, b):
    server = script(a, "serve")
    client = peertool.start(b, "link", "connect", "--address", f"{a.ipv4}:1024", "--json")
    client.wait_for("state", state="connected")
    for line in ("hex:fffe00", "x" * 5000, "dscv_ack", "dscv_shake", "hi \x1b[2J", "dscv_disconnect"):
        server.send(line)
    client.wait()
    assert [event["text"] for event in client.all("message")] == ["hi \x1b[2J"]
    assert states(client)[-1] == ("disconnected", "serverLeft") and len(heard(server)) == 1


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["nobody", "--timeout", "0.5"], "notDiscovered"),
        (["discoverable", "--timeout", "2", "--server", "Other"], "notDiscovered"),
        (["discoverable", "--timeout", "4", "-4"], "notResolved"),
        (["--address", "nobody.local:1024", "--timeout", "0.5"], "notResolved"),
        (["--address", "192.0.2.1:1025"], "refused"),
        (["--address", "198.51.100.1:1024"], "unreachable"),
        (["--address", "192.0.2.77:1024"], "unreachable"),
        (["--address", "[fe80::77%eth0]:1024"], "unreachable"),
        (["--address", "192.0.2.1:1024", "--prefix", "other_"], "noHandshake"),
    ],
)
def test_each_failure_has_its_own_cause(a, b, words, reason):
    script(a, "serve", "--advertise", a.ipv6)
    client = connect(b, *words, expect=3)
    assert states(client) == [("connecting", None), ("failed", reason)] and client.stderr.count("\n") == 1


def test_a_busy_port_is_named(alone):
    peertool.Program(alone, [sys.executable, "-c", BUSY_PORT]).wait_for_text("bound")
    assert "port 1024 is in use" in peertool.run(alone, "link", "serve", expect=1).stderr


def test_their_client_finds_our_server_which_outlives_junk_and_goodbyes(a, b):
    server = serve(a)
    phone = script(b, "connect")
    for line in ("hex:c0ff", "x" * 3000, "play", "dscv_disconnect"):
        phone.send(line)
    server.wait_for("state", peer="Phone", state="disconnected", reason="left")
    phone.wait_for_text("dscv_ack", count=5)
    assert heard(phone) == ["dscv_ack", f"dscv_shake:{a.ipv4}"] + ["dscv_ack"] * 4
    assert [event["text"] for event in server.all("message")] == ["play"]
    script(b, "connect", "--address", a.ipv4)


def test_our_server_answers_from_each_address_and_says_goodbye_to_each_client(a, b):
    a.run(["ip", "addr", "add", f"{SECOND_ADDRESS}/24", "dev", "eth0"])
    a.run(["ip", "addr", "add", "fe80::99/64", "dev", "eth0", "nodad"])
    server = serve(a)
    addresses = [a.ipv4, SECOND_ADDRESS, f"{a.ipv6}%eth0", "fe80::99%eth0"]
    phones = [script(b, "connect", "--address", address) for address in addresses]
    server.send("to all")
    phones[-1].wait_for("heard", text="to all")
    server.stop()
    for phone, address in zip(phones, addresses, strict=True):
        phone.wait_for("heard", text="dscv_disconnect")
        assert heard(phone) == ["dscv_ack", f"dscv_shake:{address.split('%')[0]}", "to all", "dscv_disconnect"]


def test_our_server_acknowledges_exactly_what_arrives_over_a_lossy_link(a, b):
    server = serve(a)
    a.firewall("input", "udp dport 1024 numgen inc mod 3 == 0 drop")
    phone = script(b, "connect", "--address", a.ipv4)
    for number in range(7):
        phone.send(str(number))
    server.wait_for("message", text="6")
    phone.wait_for_text("dscv_ack", count=6)
    assert [event["text"] for event in server.all("message")] == ["0", "2", "3", "5", "6"]
    assert heard(phone).count("dscv_ack") == 6


@pytest.mark.parametrize("family", ["-4", "-6"])
def test_our_ends_find_each_other_and_a_signal_says_goodbye(a, b, family):
    server = serve(a, "--port", "0", family)
    server.close_input()
    client = peertool.start(b, "link", "connect", "discoverable", "--timeout", "20", "--name", "Remote", "--json")
    client.send("play")
    assert server.wait_for("message", peer="Remote", text="play")["address"].startswith("[") == (family == "-6")
    client.stop()
    server.wait_for("state", peer="Remote", state="disconnected", reason="left")
    assert states(client)[-1] == ("disconnected", None)


def test_a_terminal_shows_a_live_meter(a, b):
    script(a, "serve")
    window = Terminal(b)
    window.enter(f"peertool link connect --address {a.ipv4}:1024")
    window.wait_for(r"^Strength █{20} 100 %")
    window.enter("lose this")
    assert window.wait_for(r"^Strength █{16}░{4} 80 %").count("Strength") == 1
    window.press("C-d")
    assert "Strength" not in window.wait_for(r"^Disconnected\n.*not acknowledged.*\n\$$")
