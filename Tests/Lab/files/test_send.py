"""send and receive, as people and scripts use them."""

import os
import re
import shlex

import pytest

import peertool
from lab import Host
from session_setup import advertise, connect
from terminal import Terminal
from trees import make_tree, names, receive, send, snapshot


def test_a_tree_and_a_pattern_arrive_as_they_were_and_the_rest_is_reported(a: Host, b: Host) -> None:
    tree = make_tree(b.dir / "trip", 60, 1000)
    (tree / "empty").mkdir()
    (tree / ".run").touch(0o777)
    (tree / "link").symlink_to("/etc")
    os.mkfifo(tree / "pipe")
    for name in ["a.txt", "b.txt"]:
        (b.dir / name).write_text(name)
    os.utime(tree / "empty", ns=(0, -1_000_000_001))
    (a.dir / "inbox").mkdir()
    alice = peertool.start(a, "receive", "demo", "--name", "alice", "--once", "--json", cwd=a.dir / "inbox")
    bob = peertool.start(b, "send", "demo", "--to", "alice", "trip/", "*.txt", "--name", "bob", "--json", cwd=b.dir)
    alice.wait_for("offer", peer="bob", names=["trip/", "a.txt", "b.txt"], files=63, folders=4, bytes=60_010)
    assert names(a.dir / "inbox") == []
    alice.send("y")
    bob.wait(6)
    alice.wait(6)
    assert snapshot(a.dir / "inbox/trip") == {k: v for k, v in snapshot(tree).items() if k not in ("link", "pipe")}
    assert names(a.dir / "inbox") == ["a.txt", "b.txt", "trip"]
    assert {(each["path"], each["reason"]) for each in bob.all("skipped")} == {
        ("trip/link", "symbolicLink"),
        ("trip/pipe", "specialFile"),
    }
    assert [each["path"] for each in bob.all("sent")] == ["trip/", "a.txt", "b.txt"]
    assert alice.all("folder", path="./trip", files=61, bytes=60_000, resumedBytes=0)
    assert [each["path"] for each in alice.all("file")] == ["./a.txt", "./b.txt"]
    assert "left out" in alice.stderr


def test_names_that_are_not_utf8_arrive_repaired_and_apart(a: Host, b: Host) -> None:
    (b.dir / "old").mkdir()
    for name in [b"caf\xe9", b"caf\xe8"]:
        (b.dir / "old" / os.fsdecode(name)).write_bytes(name)
    receive(a, a.dir / "inbox")
    send(b, a.ipv4, b.dir / "old").wait()
    assert names(a.dir / "inbox/old") == ["caf\ufffd", "caf\ufffd (2)"]
    assert {path.read_bytes() for path in (a.dir / "inbox/old").iterdir()} == {b"caf\xe9", b"caf\xe8"}


def test_no_is_exit_code_4_for_an_offer_and_for_a_single_file_and_silence_is_3(a: Host, b: Host) -> None:
    (b.dir / "a.txt").write_text("a")
    alice = peertool.start(a, "receive", "demo", "--port", 4000, "--save-to", a.dir / "inbox", "--json")
    alice.wait_for("published")
    for sender in [lambda: send(b, a.ipv4, b.dir / "a.txt"), lambda: connect(b, a.ipv4, "--file", b.dir / "a.txt")]:
        bob = sender()
        alice.wait_for("offer", names=["a.txt"], bytes=1)
        alice.send("n")
        bob.wait(4)
        alice.wait_for("declined")
    send(b, a.ipv4, b.dir / "a.txt", "--timeout", 4).wait(3)
    alice.wait_for("expired")
    assert names(a.dir / "inbox") == []


def test_advertise_takes_folders_from_send_and_from_connect_and_numbers_the_second(a: Host, b: Host) -> None:
    tree = make_tree(b.dir / "trip", 3, 10)
    advertise(a, "--save-to", a.dir / "inbox")
    send(b, a.ipv4, tree).wait()
    connect(b, a.ipv4, "--file", tree).wait()
    assert names(a.dir / "inbox") == ["trip", "trip (2)"]
    assert snapshot(a.dir / "inbox/trip (2)") == snapshot(tree)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("connect demo --file a.jpg b.jpg", "'b.jpg' is taken as PEER.*peertool send"),
        ("connect demo --file a.jpg b.jpg c.jpg", "'c.jpg'.*peertool send"),
        ("send a.jpg b.jpg", "must name its receiver"),
        ("send a.jpg alice", "write --to alice"),
        ("send demo", "missing PATH"),
        ("send demo a.jpg c.jpg", "c.jpg: No such file"),
        ("send demo '*.png'", "nothing matches"),
        ("receive ./photos", "not a TYPE.*--save-to"),
        ("receive demo --save-to a.jpg", "a.jpg"),
    ],
)
def test_a_mistake_is_named_without_a_wait_for_a_peer(alone: Host, line: str, words: str) -> None:
    for name in ["a.jpg", "b.jpg", "photos"]:
        (alone.dir / name).touch()
    assert re.search(words, peertool.run(alone, *shlex.split(line), expect=2, cwd=alone.dir, timeout=15).stderr)


def test_a_peer_may_have_the_name_of_a_file(a: Host, b: Host) -> None:
    (b.dir / "alice").mkdir()
    (b.dir / "a.jpg").touch()
    advertise(a, "--save-to", a.dir / "inbox")
    bob = peertool.run(b, "connect", "demo", "--file", "a.jpg", "alice", cwd=b.dir)
    assert "peertool send" in bob.stderr
    assert names(a.dir / "inbox") == ["a.jpg"]


def test_a_person_sees_the_offer_and_one_bar_for_the_whole(a: Host, b: Host) -> None:
    make_tree(b.dir / "trip", 40, 100_000)
    (b.dir / "x\x1b[2J.txt").touch()
    b.run(["tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "2mbit", "burst", "128kb", "latency", "100ms"])
    here, there = Terminal(b), Terminal(a)
    there.enter("peertool receive demo --name alice --save-to inbox")
    here.enter("peertool send demo --to alice --name bob trip *.txt")
    here.wait_for("same code")
    here.enter("y")
    here.wait_for("Waiting for alice to accept")
    screen = there.wait_for(r"Accept\? \[y/N\]")
    assert re.search(
        r"Offer from bob\n(.*\n){2}  names +trip/\n +x_\[2J.txt\n  size +4.00 MB in 41 files and 2 f", screen
    )
    there.enter("y")
    there.wait_for(r"^\d+/41 trip and 1 more \[#+-+\] +\d+% .* left\Z")
    b.run(["tc", "qdisc", "del", "dev", "eth0", "root"])
    assert "%" not in here.wait_for(r"Sent trip and 1 more to alice \(41 files, 4.00 MB in ")
    there.wait_for(r"Saved inbox/trip from bob \(40 files, 4.00 MB\)")

    here.enter("peertool send demo --to alice trip")
    there.wait_for(r"Accept\? \[y/N\]")
    here.press("C-c")
    assert "Accept?" not in there.wait_for("The offer of 'trip' from h2 has ended")
