"""Messages and streams pass between the last release's peertool and this one, in both roles."""

from __future__ import annotations

import pytest

from lab import Host, polling
from named_peers import texts
from versions import PAYLOAD, Roles, write
from waiting import quiet_window


@pytest.mark.parametrize("encryption", ["required", "none"])
def test_an_invitation_leads_to_messages_both_ways(a: Host, b: Host, roles: Roles, encryption: str) -> None:
    lines = [f"line {number}" for number in range(2000)] + ["x" * 3_000_000]
    alice = roles.server.advertise(a, "--echo", "--once", "--encryption", encryption)
    with write(b.dir / "lines", "\n".join(lines).encode()).open() as stdin:
        bob = roles.client.connect(b, "--context", "hi", "--wait", len(lines), "--encryption", encryption, stdin=stdin)
    bob.wait()
    alice.wait()
    assert texts(alice) == lines
    assert texts(bob) == lines
    [invitation] = alice.all("invitation", peer="bob", context="hi", encrypted=encryption == "required")
    assert bob.all("handshake", peer="alice", code=invitation["code"])
    assert alice.all("state", state="notConnected", reason="peerLeft")


def test_unreliable_messages_go_over_udp_both_ways(a: Host, b: Host, roles: Roles) -> None:
    members = [
        version.start(host, "chat", "demo", "--unreliable") for version, host in [(roles.server, a), (roles.client, b)]
    ]
    for member in members:
        member.wait_for("state", state="connected")
    # Messages take TCP until the path for datagrams is confirmed.
    for _ in polling("a datagram at each end"):
        for member in members:
            member.send("ping")
        if all(member.all("message", text="ping", datagram=True) for member in members):
            break


def test_an_idle_session_outlasts_the_timeout_of_the_release(a: Host, b: Host, roles: Roles) -> None:
    alice, bob = roles.server.advertise(a, "--once"), roles.client.connect(b)
    alice.wait_for("state", state="connected")
    quiet_window(6)  # The release waits for 4 s.
    bob.send("still here")
    alice.wait_for("message", text="still here")
    assert [event["state"] for event in alice.all("state")] == ["connecting", "connected"]
    # A busy machine may hold one of them up once. A fault of the protocol would come again, or end the session.
    assert max(len(side.all("interrupted")) for side in (alice, bob)) <= 1


def test_a_refusal_gives_exit_code_4(a: Host, b: Host, roles: Roles) -> None:
    roles.server.advertise(a, "--expect-context", "sesame")
    bob = roles.client.connect(b, "--context", "wrong", "--send", "x")
    bob.wait(4)
    assert bob.all("state", state="notConnected", reason="declined")


def test_a_shared_key_admits_its_holder(a: Host, b: Host, roles: Roles) -> None:
    key = write(a.dir / "key", b"5a" * 32)
    key.chmod(0o600)
    alice = roles.server.advertise(a, "--key-file", key)
    roles.client.connect(b, "--send", "without").wait(1)
    roles.client.connect(b, "--send", "with", "--key-file", key).wait()
    assert alice.wait_for("message")["text"] == "with"


def test_a_pipe_carries_bytes_both_ways(a: Host, b: Host, roles: Roles) -> None:
    with write(a.dir / "reply", PAYLOAD[::-1]).open() as stdin:
        alice = roles.server.advertise(a, "--pipe", "--once", stdin=stdin)
    with write(b.dir / "request", PAYLOAD).open() as stdin:
        bob = roles.client.connect(b, "--pipe", stdin=stdin)
    bob.wait()
    alice.wait()
    assert alice.stdout_path.read_bytes() == PAYLOAD
    assert bob.stdout_path.read_bytes() == PAYLOAD[::-1]


def test_a_service_is_found_and_lost(a: Host, b: Host, roles: Roles) -> None:
    publisher = roles.server.start(a, "publish", "http", "--name", "Wiki", "--port", 8080, "--txt", "path=/")
    browser = roles.client.start(b, "browse", "http")
    found = browser.wait_for("found", name="Wiki", type="_http._tcp", port=8080, txt={"path": "/"})
    assert a.ipv4 in found["addresses"]
    publisher.stop()
    browser.wait_for("lost", name="Wiki")


def test_the_acknowledged_link_carries_messages_both_ways(a: Host, b: Host, roles: Roles) -> None:
    server = roles.server.start(a, "link", "serve")
    server.wait_for("published")
    client = roles.client.start(b, "link", "connect", "discoverable", "--name", "Remote", "--timeout", 20)
    client.send("play")
    server.wait_for("message", peer="Remote", text="play")
    server.send("playing")
    client.wait_for("message", text="playing")
    client.close_input()
    client.wait()
    assert {event["percent"] for event in client.all("strength")} == {100}
    server.wait_for("state", state="disconnected", reason="left")
