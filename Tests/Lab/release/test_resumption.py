"""A conversation between the last release and this version moves to a new connection, whoever dials."""

from __future__ import annotations

import subprocess

import pytest

from lab import Host, polling
from named_peers import texts
from peertool import PATIENCE
from session_setup import MIB
from versions import PAYLOAD, Roles, write


@pytest.mark.parametrize("dialler", ["server", "client"])
def test_messages_lost_both_ways_arrive_once_and_in_order(a: Host, b: Host, roles: Roles, dialler: str) -> None:
    alice = roles.server.advertise(a, "--echo", "--patience", PATIENCE)
    bob = roles.client.connect(b, "--patience", PATIENCE)
    bob.send("before")
    bob.wait_for("message", text="before")
    (a if dialler == "server" else b).firewall("input", "tcp flags & (syn | ack) == syn drop")
    port = b.run(["ss", "-Htn", "state", "established"]).stdout.split()[2].rpartition(":")[2]
    b.firewall("input", f"tcp dport {port} drop")
    bob.send("its echo is lost")
    alice.wait_for("message", text="its echo is lost")
    a.firewall("input", f"tcp sport {port} drop")
    bob.send("lost")
    bob.wait_for("message", text="lost")
    bob.send("after")
    bob.wait_for("message", text="after")
    for side in (alice, bob):
        assert texts(side) == ["before", "its echo is lost", "lost", "after"]
        assert [event["state"] for event in side.all("state")] == ["connecting", "connected"]


def test_a_stream_that_is_reset_midway_arrives_byte_for_byte(a: Host, b: Host, roles: Roles) -> None:
    b.run("tc qdisc add dev eth0 root tbf rate 2mbit burst 32kb latency 50ms".split())
    alice = roles.server.advertise(a, "--pipe", "--once", stdin=subprocess.DEVNULL)
    with write(b.dir / "request", PAYLOAD).open() as stdin:
        bob = roles.client.connect(b, "--pipe", stdin=stdin)
    for _ in polling("the stream to be under way"):
        if alice.stdout_path.stat().st_size > MIB // 8:
            break
    b.reset_connections()
    b.run("tc qdisc del dev eth0 root".split())
    bob.wait()
    alice.wait()
    assert bob.all("restored")
    assert alice.stdout_path.read_bytes() == PAYLOAD
