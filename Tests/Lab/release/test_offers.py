"""Offers pass between the last release's peertool and this one, in both roles."""

from __future__ import annotations

import os
import re

from lab import Host
from session_setup import PORT
from trees import make_tree, names, receive, send, snapshot
from versions import PAYLOAD, Roles, Version, write


def test_a_file_arrives_whole(a: Host, b: Host, roles: Roles) -> None:
    alice = roles.server.advertise(a, "--save-to", a.dir / "inbox", "--once")
    bob = roles.client.send(b, write(b.dir / "payload.bin", PAYLOAD))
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


def test_a_folder_arrives_with_its_times(a: Host, b: Host, roles: Roles) -> None:
    tree = make_tree(b.dir / "trip", 120, 30_000)
    (tree / "empty").mkdir()
    roles.server.receive(a, a.dir / "inbox")
    roles.client.send(b, tree, write(b.dir / "notes.txt", b"notes")).wait()
    assert names(a.dir / "inbox") == ["notes.txt", "trip"]
    assert snapshot(a.dir / "inbox/trip") == snapshot(tree)


def test_a_declined_offer_gives_exit_code_4(a: Host, b: Host, roles: Roles) -> None:
    roles.server.advertise(a)
    roles.client.send(b, write(b.dir / "unwanted", b"x")).wait(4)


def test_what_the_release_cannot_carry_is_reported(a: Host, b: Host, released: Version) -> None:
    tree = make_tree(b.dir / "trip", 3, 10)
    (tree / "latest").symlink_to("day 0")
    os.mkfifo(b.dir / "pipe")
    alice = released.receive(a, a.dir / "inbox")
    bob = send(b, a.ipv4, tree)
    bob.wait(6)
    assert [each["path"] for each in bob.all("skipped")] == [str(tree / "latest")]
    alice.wait_for_text("left out")
    bob = send(b, a.ipv4, b.dir / "pipe")
    assert bob.wait(None) not in (0, 6)
    assert "upgrade" in bob.stderr
    assert names(a.dir / "inbox") == ["trip"]


def test_a_single_file_from_the_release_is_told_to_upgrade(a: Host, b: Host, released: Version) -> None:
    receive(a, a.dir / "inbox")
    bob = released.start(b, "connect", "--address", f"{a.ipv4}:{PORT}", "--file", write(b.dir / "a", b"x"))
    bob.wait(1)
    assert re.search("incompatible.*upgrade", bob.stderr)
