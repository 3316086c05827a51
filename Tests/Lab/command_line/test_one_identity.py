"""Several commands, or several machines, with the same key."""

import shutil

import pytest

import peertool
from lab import Host, polling
from session_setup import advertise, chat, connect

STORED_IDENTITY = peertool.ROOT / "Fixtures/Stored/identity-v1"


def test_twenty_commands_are_connected_at_once(a: Host, b: Host) -> None:
    alice = advertise(a, "--echo")
    bobs = [connect(b, a.ipv4, "--identity", b.dir / "bob.id", "--wait", 1) for _ in range(20)]
    for bob in bobs:
        bob.wait_for("state", state="connected")
    for number, bob in enumerate(bobs):
        bob.send(str(number))
        bob.close_input()
    for number, bob in enumerate(bobs):
        bob.wait()
        assert [each["text"] for each in bob.all("message")] == [str(number)]
    assert len({each["id"] for each in alice.all("message")}) == 1


@pytest.mark.parametrize("has_higher_key", [False, True])
def test_they_wait_for_each_other_at_a_peer_with_one_session(a: Host, b: Host, has_higher_key: bool) -> None:
    keys = {}
    for path in (a.dir / "one.id", a.dir / "other.id"):
        maker = chat(a, "maker", "--identity", path, type_=path.stem)
        keys[maker.wait_for("published")["id"]] = path
    alices_key, bobs_key = (keys[key] for key in sorted(keys, reverse=has_higher_key))
    shutil.copy(bobs_key, b.dir / "bob.id")
    alice = chat(a, "alice", "--identity", alices_key)
    port = alice.wait_for("published")["port"]
    first = connect(b, a.ipv4, "--identity", b.dir / "bob.id", port=port)
    first.wait_for("state", state="connected")
    others = [connect(b, a.ipv4, "--identity", b.dir / "bob.id", "--send", n, port=port) for n in range(9)]
    for other in others:
        other.wait_for_text("Waiting: ")
    first.close_input()
    for bob in [first, *others]:
        bob.wait()
    assert sorted(int(alice.wait_for("message")["text"]) for _ in others) == list(range(9))


def test_a_clone_is_named_by_connect_chat_and_doctor(a: Host, b: Host) -> None:
    here, there = (["--identity", shutil.copy(STORED_IDENTITY, host.dir)] for host in (b, a))
    advertise(a, *there)
    assert "same key" in peertool.run(b, "connect", "demo", "alice", *here, expect=3).stderr
    assert "same key" in peertool.run(b, "doctor", "demo", "alice", *here, "--timeout", 6, expect=1).stderr
    bob = chat(b, "bob", *here)
    bob.wait_for_text("same key")
    bob.wait_for("published")
    for _ in polling("the clone to answer doctor in time"):
        if "same key as 'bob'" in (doctor := peertool.run(b, "doctor", "demo", "alice", expect=None)).stderr:
            break
    assert doctor.process.returncode == 1


def test_a_ticket_is_not_made_for_a_mistyped_identity(alone: Host) -> None:
    result = peertool.run(alone, "trust", "ticket", "box.trust", "--identity", "bx.id", expect=1, cwd=alone.dir)
    assert "bx.id" in result.stderr
    assert not list(alone.dir.glob("b*x.*"))
