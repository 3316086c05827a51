"""Sessions on sockets that are reclaimed and denied as Darwin's are, and within its limit on descriptors."""

import socket
from contextlib import ExitStack

import darwin_sockets
import peertool
from darwin_sockets import KEY
from probes import assert_at_rest, descriptor_count
from session_setup import PORT, advertise, connect, dial, send_until_datagram
from waiting import let_fault_last

ADVERTISE = ("advertise", "demo", "--name", "alice", "--port", PORT, "--accept", "all", "--echo", "--json")


def test_a_deaf_listener_is_opened_again_on_its_port(a, b):
    alice = darwin_sockets.start(a, *ADVERTISE)
    alice.wait_for("published")
    descriptors = descriptor_count(alice.process.pid)
    alice.reclaim()
    assert_at_rest(alice)
    assert descriptor_count(alice.process.pid) == descriptors
    for address in (a.ipv4, f"[{a.ipv6}%eth0]"):
        connect(b, address, "--send", "hello", "--wait", 1).wait()


def test_a_group_comes_back_from_a_reclaim(a, b):
    phone = darwin_sockets.start(a, "chat", "demo", "--name", "phone", "--json")
    other = peertool.start(b, "chat", "demo", "--name", "other", "--json")
    for member in (phone, other):
        member.wait_for("state", state="connected")
    phone.reclaim()
    assert_at_rest(phone)
    other.send("again")
    phone.wait_for("message", text="again")


def test_a_dial_that_is_denied_at_first_gets_through(a, b):
    advertise(a, "--echo")
    bob = darwin_sockets.start(
        b, "connect", "--address", f"{a.ipv4}:{PORT}", "--send", "hello", "--wait", 1, "--json", denied=True
    )
    let_fault_last(0.7)
    bob.allow()
    bob.wait()


def test_a_lasting_denial_of_a_dial_names_the_key(a, b):
    advertise(a)
    bob = darwin_sockets.start(b, "connect", "--address", f"{a.ipv4}:{PORT}", "--send", "hello", denied=True)
    bob.wait(3)
    assert KEY in bob.stderr


def test_a_full_queue_costs_datagrams_but_not_their_path(a, b):
    alice = advertise(a)
    bob = darwin_sockets.start(b, "connect", "--address", f"{a.ipv4}:{PORT}", "--unreliable", "--json")
    send_until_datagram(bob, alice)
    bob.fill_queue()
    for line in ("dropped", "dropped", "too long for a datagram" * 100):
        bob.send(line)
    alice.wait_for("message", text="too long for a datagram" * 100)
    bob.allow()
    bob.send("after")
    assert alice.wait_for("message", text="after").get("datagram")
    assert not alice.all("message", text="dropped")


def test_strangers_leave_most_of_256_descriptors_to_the_app(a, b):
    alice = peertool.Program(a, ["prlimit", "--nofile=256", peertool.BINARY, *map(str, ADVERTISE)])
    alice.wait_for("published")
    at_rest = descriptor_count(alice.process.pid)
    with ExitStack() as stack:
        strangers: list[socket.socket] = [stack.enter_context(dial(b, a)) for _ in range(300)]
        assert strangers[267].recv(1) == b""
        assert descriptor_count(alice.process.pid) - at_rest <= 32 + 1  # and one that follows the interfaces
        connect(b, a.ipv4, "--send", "hello", "--wait", 1).wait()
