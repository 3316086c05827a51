"""What needs a small disk, few descriptors or a user who is not root: the offer arrives, or the cause is named."""

import filecmp
import os
import random
import resource
import subprocess
from pathlib import Path

import pytest

from lab import Host, Lab
from peertool import BINARY, PATIENCE, Program
from probes import peak_memory
from python_peer.offers import Entry, send_offer
from relay import Relay
from session_setup import MIB, PORT, python_inviter
from trees import make_tree, names, receive, send, snapshot

# Root without these is held to modes as any owner is.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search,-fowner"]


@pytest.fixture
def inbox(lab: Lab) -> Path:
    (lab.dir / "inbox").mkdir()
    return lab.dir / "inbox"


def write(path: Path, size: int) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(random.Random(size).randbytes(size))
    return path


def kill_sender(a: Host, b: Host, alice: Program, source: Path, inbox: Path, after: int) -> None:
    with Relay(b, a, hold_after=after) as relay:
        bob = send(b, b.ipv4, source, port=relay.port)
        assert relay.is_holding.wait(PATIENCE)
        bob.kill()
    alice.wait_for("state", state="notConnected")
    # The parts are idle once the receiver has written what it still had, and has let go of its record.
    a.run(["sh", "-c", 'flock "$0"/.vicinity-partial/*.offer true', inbox])


def test_what_cannot_be_read_is_named_and_read_only_folders_arrive(lab: Lab, a: Host, b: Host, inbox: Path) -> None:
    for name in ["disk/a", "disk/lost+found/x", "disk/fixed/b", "other"]:
        write(lab.dir / name, 10)
    write(lab.dir / "disk/secret", 5 * MIB)  # more than an offer may grow by
    for name, mode in {"disk/secret": 0, "disk/lost+found": 0, "other": 0, "disk/fixed": 0o555, "disk": 0o550}.items():
        (lab.dir / name).chmod(mode)
    words = ["receive", "demo", "--port", PORT, "--accept", "all", "--save-to", inbox, "--json"]
    Program(a, [*map(str, [*AS_A_USER, BINARY, *words])]).wait_for("published")
    words = ["send", "demo", "--address", f"{a.ipv4}:{PORT}", "--json", "disk", "other"]
    bob = Program(b, [*map(str, [*AS_A_USER, BINARY, *words])], cwd=lab.dir)
    bob.wait(6)
    assert {each["path"] for each in bob.all("skipped", reason="unreadable")} == {
        "disk/secret",
        "disk/lost+found",
        "other",
    }
    sent = snapshot(lab.dir / "disk")
    assert snapshot(inbox / "disk") == {name: sent[name] for name in [".", "a", "fixed", "fixed/b"]}


def test_a_file_that_never_rests_is_named_and_the_rest_arrives(lab: Lab, a: Host, b: Host, inbox: Path) -> None:
    tree = make_tree(lab.dir / "trip", 20, 1000)
    write(tree / "log", 16 * MIB)  # more than can be on its way at once
    receive(a, inbox)

    def grow(record: bytes) -> bytes:
        with (tree / "log").open("a") as log:
            log.write("line\n")
        return record

    with Relay(b, a) as relay:
        relay.edit = grow
        bob = send(b, b.ipv4, tree, port=relay.port)
        bob.wait(6)
    assert [each["path"] for each in bob.all("skipped", reason="changing")] == [str(tree / "log")]
    assert snapshot(inbox / "trip") == {name: each for name, each in snapshot(tree).items() if name != "log"}


@pytest.mark.parametrize("sequel", ["a subfolder is renamed", "another file", "another sender's file"])
def test_idle_parts_make_way_on_a_small_disk(lab: Lab, a: Host, b: Host, inbox: Path, sequel: str) -> None:
    a.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", inbox])
    source = write(lab.dir / "trip/old/large", 12 * MIB).parent.parent
    alice = receive(a, inbox)
    kill_sender(a, b, alice, source, inbox, 10 * MIB)
    assert int(a.run(["du", "-sk", inbox]).stdout.split()[0]) > 6 << 10
    if sequel == "a subfolder is renamed":
        (source / "old").rename(source / "new")
    else:
        source = write(lab.dir / "other", 11 * MIB)
    if sequel == "another sender's file":
        with python_inviter(b, a) as python:
            send_offer(python, [Entry(0, b"other", source.read_bytes())])
    else:
        send(b, a.ipv4, source).wait()
    a.run(["diff", "-r", source, inbox / source.name])


@pytest.mark.parametrize("options", ["size=4m", "size=64m,nr_inodes=1000"])
def test_small_files_that_would_fill_the_disk_are_refused_before_any_data(
    lab: Lab, a: Host, b: Host, inbox: Path, options: str
) -> None:
    a.run(["mount", "-t", "tmpfs", "-o", options, "tmpfs", inbox])
    receive(a, inbox)
    with Relay(b, a) as relay:
        bob = send(b, b.ipv4, make_tree(lab.dir / "many", 2500, 200), port=relay.port)
        bob.wait(1)
    assert "no space" in bob.stderr
    assert relay.forwarded < 10_000
    send(b, a.ipv4, make_tree(lab.dir / "fewer", 800, 4096)).wait()


def test_the_deepest_offer_resumes_with_few_descriptors(lab: Lab, a: Host, b: Host, inbox: Path) -> None:
    source = lab.dir / "deep"
    write(source / ("d/" * 127) / "large", 6 * MIB)
    alice = receive(a, inbox)
    resource.prlimit(alice.process.pid, resource.RLIMIT_NOFILE, (64, 64))
    kill_sender(a, b, alice, source, inbox, 4 * MIB)
    words = ["prlimit", "--nofile=64", BINARY, "send", "demo", "--address", f"{a.ipv4}:{PORT}", "--json", source]
    bob = Program(b, [*map(str, words)])
    bob.wait()
    assert bob.all("sent")[0]["resumedBytes"] > 0
    assert names(inbox) == ["deep"]
    assert snapshot(inbox / "deep") == snapshot(source)


def test_a_pipe_is_sent_in_bounded_memory(lab: Lab, a: Host, b: Host, inbox: Path) -> None:
    chunk, count = random.Random(1).randbytes(MIB), 128
    os.mkfifo(lab.dir / "dump")
    alice = receive(a, inbox)
    bob = send(b, a.ipv4, lab.dir / "dump")
    with (lab.dir / "copy").open("wb") as copy:
        feeder = b.popen(["tee", lab.dir / "dump"], stdin=subprocess.PIPE, stdout=copy)
    for _ in range(count):
        feeder.stdin.buffer.write(chunk)
    assert max(peak_memory(side.process.pid) for side in (alice, bob)) < 64 * MIB
    feeder.stdin.close()
    bob.wait()
    feeder.wait(PATIENCE)
    assert (inbox / "dump").stat().st_size == count * MIB
    assert filecmp.cmp(lab.dir / "copy", inbox / "dump", shallow=False)


def test_no_link_that_a_sender_lists_leads_outside_or_is_written_through(a: Host, b: Host, inbox: Path) -> None:
    refused = [b"..", b"../top/a", b"/", b"sub/up/..", b"sub/../..", b"", b"a\0"]
    tree = [Entry(0, b"top"), Entry(1, b"sub", target=b"."), Entry(1, b"sub"), Entry(2, b"up", target=b"..")]
    tree += [Entry(2, b"a", b"x", mode=0o6755)]
    tree += [Entry(1, b"%d" % index, target=target) for index, target in enumerate(refused)]
    receive(a, inbox)
    with python_inviter(b, a) as python:
        notes = send_offer(python, tree).notes
    assert notes == [(0, 0, b"sub", b"top/sub (2)"), *((3, 0, b"%d" % index, b"") for index in range(len(refused)))]
    assert names(inbox / "top") == ["sub", "sub (2)"]
    assert (inbox / "top/sub/up").readlink() == Path("..")
    assert (inbox / "top/sub/a").stat().st_mode & 0o7000 == 0
