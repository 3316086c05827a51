"""Eavesdropping, damaged records, junk and crowds of connections."""

import os
import random
import select
import socket
import struct
from contextlib import ExitStack, suppress

import pytest

import peertool
from lab import polling, stop
from probes import descriptor_count, proc_field, resident_memory
from python_peer import frames
from python_peer.frames import frame
from python_peer.handshake import Handshake, Party, record
from python_peer.peer import TERMS, Peer
from python_peer.wire import EndedError
from relay import Relay
from session_setup import MIB, advertise, connect, dial, echoes, python_inviter, read_until_closed

CYCLES = int(os.environ.get("LAB_CYCLES", 1000))


@pytest.mark.parametrize("encryption", ["required", "none"])
def test_a_capture_shows_nothing_unless_encryption_is_off(lab, a, b, encryption):
    secrets = ["secret-inviter", "secret-context", "secret-message", "secret-name", "secret-content"]
    (lab.dir / "secret-name").write_text("secret-content")
    pcap = lab.dir / "all.pcap"
    capture = a.capture(pcap, "")
    advertise(a, "--echo", "--save-to", lab.dir / "inbox", "--encryption", encryption)
    flags = ["--name", secrets[0], "--context", secrets[1], "--send", secrets[2], "--file", lab.dir / secrets[3]]
    peertool.run(b, "connect", "demo", "alice", *flags, "--wait", 1, "--encryption", encryption)
    b.run(["bash", "-c", f"echo end-of-capture > /dev/udp/{a.ipv4}/9"])
    for _ in polling("the end of the capture"):
        if b"end-of-capture" in pcap.read_bytes():
            break
    stop(capture)
    # The handshake hides the inviter's name either way.
    readable = [secret for secret in secrets if secret.encode() in pcap.read_bytes()]
    assert readable == (secrets[1:] if encryption == "none" else [])


DAMAGE = {
    "altered": lambda record: record[:50] + bytes([record[50] ^ 1]) + record[51:],
    "replayed": lambda record: record + record,
    "dropped": lambda record: b"",
    "shortened": lambda whole: record(whole[2:-1]),
    "oversized": lambda whole: record(whole[2:].ljust(65_535, b"\0")),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_record_closes_that_connection_only(lab, a, b, damage):
    alice = advertise(a, "--echo")
    middle, marked = lab.add_host(), "x" * 500
    with python_inviter(b, a) as bystander, Relay(middle, a) as relay:
        bob = connect(b, middle.ipv4, port=relay.port)
        bob.send("before")
        bob.wait_for("message", text="before")
        relay.edit = lambda record: DAMAGE[damage](record) if len(record) > len(marked) else record
        bob.send(marked)
        alice.wait_for("state", peer="bob", state="notConnected", reason="protocolViolation")
        bob.wait(5)
        assert len(alice.all("message", text=marked)) == (1 if damage == "replayed" else 0)
        assert echoes(bystander)


VIOLATIONS = {
    "a message over the limit": [frame("message", totalSize=16 * MIB + 1, bytes=b"")],
    "a message of 4 GiB": [frame("message", totalSize=2**32 - 1, bytes=b"")],
    "a message longer than it said": [frame("message", totalSize=1, bytes=b"ab")],
    "a message inside another": [frame("message", totalSize=2, bytes=b"a")] * 2,
    "more of no message": [frame("more", bytes=b"a")],
    "an unknown type below 128": [frame("unknown", number=127)],
    "a second invitation": [frame("invite", flags=0, timeoutMilliseconds=1, **TERMS)],
    "the other side's channel number": [frame("open", channel=2, kind=0, name="a")],
    "data after finish": [
        frame("open", channel=1, kind=0, name="a"),
        frame("finish", channel=1),
        frame("data", channel=1, bytes=b"a"),
    ],
}


def test_a_peer_that_breaks_a_rule_loses_its_own_connection_only(a, b):
    alice = advertise(a, "--echo")
    contents = {name: b"".join(map(frames.encode, sent)) for name, sent in VIOLATIONS.items()}
    contents["a frame that overruns its record"] = b"\x08\xff\xff\0\0\0\1a"
    with python_inviter(b, a) as bystander:
        for name, content in contents.items():
            with python_inviter(b, a, Party(name)) as offender:
                offender.send_content(content)
                assert offender.expect("close")["reason"] == 9, name
            alice.wait_for("state", peer=name, state="notConnected", reason="protocolViolation")
            assert echoes(bystander)


def first_flight():
    handshake = Handshake(Party(), is_inviter=True)
    return handshake.preamble + record(handshake.write())


def test_junk_is_hung_up_on_and_never_reaches_the_app(a, b):
    alice = advertise(a, "--echo")
    noise = random.Random(4)
    samples = [
        b"GET / HTTP/1.1\r\n\r\n",
        b"VCNY\1\0\xff\xff",  # a handshake record over the limit
        b"VCNY\1\0" + record(b""),
        b"VCNY\1\0" + record(bytes(64)),  # a public key of low order
        first_flight() + record(noise.randbytes(101)),
        *(noise.randbytes(noise.randrange(6, 100_000)) for _ in range(50)),
    ]
    with python_inviter(b, a) as bystander:
        for sample in samples:
            with dial(b, a) as tcp, suppress(ConnectionError):
                tcp.settimeout(8)  # less than an unfinished handshake is given
                tcp.sendall(sample)
                read_until_closed(tcp)
        with dial(b, a) as tcp:
            tcp.sendall(b"VCNY\2\0")
            assert read_until_closed(tcp) == b"VCNY\1\0"
        assert echoes(bystander)
    assert len(alice.all("invitation")) == 1


@pytest.mark.parametrize("kind", ["silent", "half a preamble", "half a handshake", "no invitation", "no context"])
def test_two_hundred_idle_connections_do_not_keep_another_host_out(lab, a, b, kind):
    alice = advertise(a, "--echo")
    crowd = lab.add_host()
    with ExitStack() as stack:
        for _ in range(200):
            tcp = stack.enter_context(dial(crowd, a))
            with suppress(ConnectionError, EndedError):
                if kind in ("no invitation", "no context"):
                    peer = stack.enter_context(Peer(tcp, Party(), is_inviter=True))  # and it keeps pinging
                    if kind == "no context":
                        peer.send("resumable", **peer.resumable)
                        peer.send("invite", flags=1, timeoutMilliseconds=3_000_000, **TERMS)
                else:
                    tcp.sendall({"silent": b"", "half a preamble": b"VCN", "half a handshake": first_flight()}[kind])
        connect(b, a.ipv4, "--send", "hello", "--wait", 1, "--timeout", 8).wait()
        assert descriptor_count(alice.process.pid) < 300


def test_a_crowd_does_not_push_out_a_handshake_from_another_host(lab, a, b):
    advertise(a, "--echo")
    crowd = lab.add_host()
    with ExitStack() as stack:
        slow = stack.enter_context(dial(b, a))
        others = [stack.enter_context(dial(crowd, a)) for _ in range(200)]
        assert select.select(others, [], [], 8)[0], "none of the crowd was turned away"
        python = stack.enter_context(Peer(slow, Party(), is_inviter=True))
        python.invite()
        assert echoes(python)


def test_an_unfinished_handshake_is_timed_out(a, b):
    advertise(a)
    with dial(b, a) as silent, dial(b, a) as halfway:
        halfway.sendall(first_flight())
        assert read_until_closed(halfway).startswith(b"VCNY")
        assert b"VCNY\1\0".startswith(read_until_closed(silent))


def test_connecting_and_closing_leaks_nothing(a, b):
    alice = advertise(a, "--echo")
    pid = alice.process.pid
    descriptors = descriptor_count(pid)

    def wait_for_departures():
        for _ in polling("every departure"):
            if len(alice.all("state", state="notConnected")) == len(alice.all("state", state="connecting")):
                break

    def cycles(count):
        for number in range(count):
            # A peer that hangs up without a goodbye keeps its place for a moment, and a session has 64.
            if number % 50 == 0:
                wait_for_departures()
            with python_inviter(b, a) as python:
                assert echoes(python)
                if number % 4 == 0:
                    python.close()
                elif number % 4 == 1:
                    python.open_channel("left open")
                elif number % 4 == 2:
                    python.tcp.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        for _ in polling("the descriptors to be closed"):
            if descriptor_count(pid) <= descriptors:
                return resident_memory(pid), proc_field(pid, "status", "Threads")

    memory, threads = cycles(400)
    later_memory, later_threads = cycles(CYCLES)
    print(f"{CYCLES} cycles: {memory} to {later_memory} bytes, {threads} to {later_threads} threads")
    # The allowance is less than one task or connection left behind in each cycle would take.
    assert later_memory - memory < MIB // 4 + 100 * CYCLES
    assert later_threads <= threads + 4
    wait_for_departures()
    assert len(alice.all("state", state="connected")) == 400 + CYCLES
