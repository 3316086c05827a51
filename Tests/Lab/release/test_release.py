"""The peertool of the last release talks to this one, in both roles."""

from __future__ import annotations

import fcntl
import random
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from lab import Host, Lab, polling
from peertool import BINARY, PATIENCE, ROOT, Program, Word
from relay import Relay
from session_setup import check_full_mesh
from slow_link import wifi

# More than any window, so that each side depends on the credit that the other gives.
PAYLOAD: bytes = random.Random(1).randbytes(5_000_000)


@dataclass(frozen=True)
class Version:
    binary: Path

    def start(self, host: Host, *words: Word, **options: Any) -> Program:
        argv = [self.binary, *map(str, words), "--json"]
        return Program(host, argv, events_on_stderr="--pipe" in words, **options)

    def advertise(self, host: Host, *words: Word, **options: Any) -> Program:
        alice = self.start(host, "advertise", "demo", "--name", "alice", "--accept", "all", *words, **options)
        alice.wait_for("published")
        return alice

    def connect(self, host: Host, *words: Word, **options: Any) -> Program:
        return self.start(host, "connect", "demo", "alice", "--name", "bob", *words, **options)


@dataclass(frozen=True)
class Roles:
    """The server publishes and is invited. The client browses and invites."""

    server: Version
    client: Version


CURRENT: Version = Version(BINARY)


@pytest.fixture(scope="module")
def released() -> Version:
    script = ROOT / ".ci/build-released"
    with script.open() as lock:  # Every worker of pytest comes here, and only one may build.
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = subprocess.run([script], capture_output=True, text=True, check=False, timeout=1800)
    if result.returncode != 0:
        pytest.fail(f"cannot build the released peertool:\n{result.stderr[-3000:]}", pytrace=False)
    return Version(Path(result.stdout.strip(), ".build/debug/peertool"))


@pytest.fixture(params=["released-serves", "current-serves"])
def roles(request: pytest.FixtureRequest, released: Version) -> Roles:
    return Roles(released, CURRENT) if request.param == "released-serves" else Roles(CURRENT, released)


def texts(program: Program) -> list[str]:
    return [event["text"] for event in program.all("message")]


def write(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path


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


def test_an_idle_session_outlasts_the_heartbeat_timeout(a: Host, b: Host, roles: Roles) -> None:
    alice = roles.server.advertise(a, "--once")
    bob = roles.client.connect(b)
    alice.wait_for("state", state="connected")
    with pytest.raises(subprocess.TimeoutExpired):
        bob.process.wait(6)  # The timeout is 4 s.
    bob.send("still here")
    alice.wait_for("message", text="still here")
    assert [event["state"] for event in alice.all("state")] == ["connecting", "connected"]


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


def test_a_file_arrives_whole(a: Host, b: Host, roles: Roles) -> None:
    alice = roles.server.advertise(a, "--save-to", a.dir / "inbox", "--once")
    bob = roles.client.connect(b, "--file", write(b.dir / "payload.bin", PAYLOAD))
    bob.wait()
    alice.wait()
    assert (a.dir / "inbox/payload.bin").read_bytes() == PAYLOAD
    assert bob.all("sent", bytes=len(PAYLOAD))


def test_several_files_arrive_whole(a: Host, b: Host, roles: Roles) -> None:
    contents = {"first": b"1", "large": PAYLOAD, **{f"small{size}": PAYLOAD[:size] for size in range(30)}}
    alice = roles.server.advertise(a, "--save-to", a.dir / "inbox", "--once")
    bob = roles.client.connect(b, *(f"--file={write(b.dir / name, content)}" for name, content in contents.items()))
    bob.wait()
    alice.wait()
    assert {path.name: path.read_bytes() for path in (a.dir / "inbox").iterdir()} == contents
    assert [event["bytes"] for event in bob.all("sent")] == [len(content) for content in contents.values()]


def test_the_release_gets_a_file_from_send_and_a_folder_is_a_clear_error(a: Host, b: Host, released: Version) -> None:
    (b.dir / "photos").mkdir()
    write(b.dir / "a.txt", b"a")
    released.advertise(a, "--save-to", a.dir / "inbox")
    bob = CURRENT.start(b, "send", "demo", "a.txt", "photos", cwd=b.dir)
    bob.wait(1)
    assert "alice takes only single files, and photos is a folder" in bob.stderr
    CURRENT.start(b, "send", "demo", "a.txt", cwd=b.dir).wait()
    assert [path.name for path in (a.dir / "inbox").iterdir()] == ["a.txt"]


def test_a_part_that_the_release_left_resumes_in_an_offer(a: Host, b: Host, released: Version) -> None:
    source = write(b.dir / "payload.bin", PAYLOAD)
    alice = released.advertise(a, "--save-to", a.dir / "inbox", "--port", 4000, "--once")
    with Relay(b, a, hold_after=2_500_000) as relay:  # over one window, and over one short of the end
        bob = released.start(b, "connect", "--address", f"{b.ipv4}:{relay.port}", "--file", source)
        assert relay.is_holding.wait(PATIENCE)
        bob.kill()
    alice.wait(5)
    [held] = [path.stat().st_size for path in (a.dir / "inbox").glob("*/*.part")]
    CURRENT.advertise(a, "--save-to", a.dir / "inbox")
    bob = CURRENT.start(b, "send", "demo", source)
    bob.wait()
    assert bob.all("sent", resumedBytes=held)
    assert {path.name: path.read_bytes() for path in (a.dir / "inbox").iterdir()} == {"payload.bin": PAYLOAD}


def test_a_group_of_both_versions_forms_a_mesh(lab: Lab, released: Version) -> None:
    for _ in range(2):
        lab.add_host()
    versions = zip(lab.hosts, [released, CURRENT, released, CURRENT], strict=True)
    members = {host.name: version.start(host, "chat", "demo", "--name", host.name) for host, version in versions}
    check_full_mesh(lab, members)
    for host in lab.hosts[:2]:
        members.pop(host.name).stop()
        for member in members.values():
            member.wait_for("state", peer=host.name, state="notConnected", reason="peerLeft")


def test_one_version_introduces_members_who_cannot_discover_each_other(lab: Lab, a: Host, roles: Roles) -> None:
    spokes = {lab.hosts[1]: roles.client, lab.add_host(): roles.client, lab.add_host(): roles.server}
    for host in spokes:
        host.firewall("input", f"ip saddr != {a.ipv4} udp dport 5353 drop")
        host.firewall("input", f"ip6 saddr != {a.ipv6} udp dport 5353 drop")
    versions = {a: roles.server, **spokes}
    members = {host.name: each.start(host, "chat", "demo", "--name", host.name) for host, each in versions.items()}
    check_full_mesh(lab, members)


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


def test_an_identity_that_the_release_made_keeps_its_fingerprint(a: Host, b: Host, released: Version) -> None:
    identity = a.dir / "identity"
    before = released.advertise(a, "--identity", identity)
    fingerprint = before.all("published")[0]["id"]
    before.stop()

    after = CURRENT.advertise(a, "--identity", identity)
    released.connect(b, "--pin", fingerprint, "--send", "still you").wait()
    assert after.all("published")[0]["id"] == fingerprint
    after.wait_for("message", text="still you")


def test_a_reset_ends_a_session_with_the_release_at_once(a: Host, b: Host, roles: Roles) -> None:
    alice, bob = roles.server.advertise(a), roles.client.connect(b)
    alice.wait_for("state", state="connected")
    b.reset_connections()
    for side in (alice, bob):
        side.wait_for("state", state="notConnected", reason="connectionLost", timeout=3)
        assert not side.all("interrupted")
    bob.wait(5)


def test_chat_rejoins_the_release_and_reports_what_may_not_have_reached_it(
    lab: Lab, a: Host, b: Host, released: Version
) -> None:
    wifi(lab, 30)
    old, new = released.start(a, "chat", "demo", "--name", "old"), CURRENT.start(b, "chat", "demo", "--name", "new")
    for side in (old, new):
        side.wait_for("state", state="connected")
    b.partition()
    new.send("one\ntwo\nthree")
    assert new.wait_for("state", state="notConnected", reason="connectionLost")["unconfirmed"] == 3
    old.wait_for("state", state="notConnected")
    b.heal()
    for side in (old, new):
        side.wait_for("state", state="connected")
    new.send("back")
    old.wait_for("message", text="back")
    # The release cannot drop duplicates, so nothing that it may have had is sent again.
    assert texts(old) == ["back"]
    assert new.wait_for("undelivered", peer="old")["count"] == 3
    new.wait_for_text("could not be delivered")
