"""Offers of files and folders: interrupted, on failing disks, on slow links, large, and with the Python peer."""

import os
import re
import time
from pathlib import Path

import pytest

from lab import Host, Lab
from peertool import PATIENCE
from probes import peak_memory
from python_peer.offers import Entry, open_offer, receive_offer, send_offer
from python_peer.peer import ChannelResetError
from relay import Relay
from session_setup import MIB, connect, listen, python_inviter, python_receiver
from slow_link import slow_link, use_cubic
from trees import make_tree, names, receive, send, snapshot


@pytest.fixture
def inbox(lab: Lab) -> Path:
    (lab.dir / "inbox").mkdir()
    return lab.dir / "inbox"


@pytest.mark.parametrize("victim", ["sender", "receiver"])
def test_an_offer_resumes_after_either_process_is_killed_twice(
    lab: Lab, a: Host, b: Host, inbox: Path, victim: str
) -> None:
    tree = make_tree(lab.dir / "trip", 240, 100_000)
    for _ in range(2):
        alice = receive(a, inbox, "--once")
        with Relay(b, a, hold_after=8 * MIB) as relay:
            bob = send(b, b.ipv4, tree, port=relay.port)
            assert relay.is_holding.wait(PATIENCE)
            (alice if victim == "receiver" else bob).kill()
        (bob if victim == "receiver" else alice).wait(5)
        assert names(inbox) == [".vicinity-partial"]
    held = sum(path.stat().st_size for path in inbox.glob("*/*.d/**/*") if path.is_file())
    assert held > 8 * MIB
    receive(a, inbox)
    with Relay(b, a) as relay:
        bob = send(b, b.ipv4, tree, port=relay.port)
        bob.wait()
    assert bob.all("sent", resumedBytes=held)
    assert relay.forwarded < 24_000_000 - held + 100_000
    assert names(inbox) == ["trip"]
    assert snapshot(inbox / "trip") == snapshot(tree)


def test_a_sender_of_the_first_revision_resumes_by_its_stamp_from_a_new_identity(a: Host, b: Host, inbox: Path) -> None:
    alice = receive(a, inbox)
    tree, stamp = [Entry(0, b"trip"), Entry(1, b"a", b"content")], os.urandom(32)
    with python_inviter(b, a) as python, pytest.raises(ChannelResetError, match="less than it announced"):
        send_offer(python, tree, revision=1, stamp=stamp, files=2)
    alice.wait_for("state", state="notConnected")
    with python_inviter(b, a) as python:
        assert send_offer(python, tree, revision=1).sent == 7
        assert send_offer(python, tree, revision=1, stamp=stamp).sent == 0
    assert names(inbox) == ["trip", "trip (2)"]


def test_a_receiver_killed_between_two_items_doubles_neither(lab: Lab, a: Host, b: Host, inbox: Path) -> None:
    paths = sorted(make_tree(lab.dir / "trip", 4, 1000).rglob("*.jpg"))
    receive(a, inbox, strace=("-P", inbox, "-e", "trace=renameat2", "-e", "inject=renameat2:signal=KILL:when=3"))
    send(b, a.ipv4, *paths).wait(5)
    assert names(inbox) == [".vicinity-partial", "img0.jpg", "img1.jpg"]
    receive(a, inbox)
    bob = send(b, a.ipv4, *paths)
    bob.wait()
    assert len(bob.all("sent", resumedBytes=1000)) == 4
    assert names(inbox) == [path.name for path in paths]


def test_a_sender_that_never_heard_the_confirmation_doubles_nothing(a: Host, b: Host, inbox: Path) -> None:
    alice = receive(a, inbox)
    tree, stamp = [Entry(0, b"trip"), Entry(1, b"a", b"content")], os.urandom(32)
    with python_inviter(b, a) as python:
        assert send_offer(python, tree, acknowledge=False, stamp=stamp).sent == 7
    alice.wait_for("folder", resumedBytes=0)
    with python_inviter(b, a) as python:
        assert send_offer(python, tree, stamp=stamp).sent == 0
        assert names(inbox) == ["trip"]
        assert send_offer(python, tree, stamp=stamp).sent == 7
    assert names(inbox) == ["trip", "trip (2)"]


@pytest.mark.parametrize(
    ("count", "call", "after_moving"),
    [(1, "fsync", False), (2, "fsync", False), (40, "syncfs", False), (1, "fsync", True), (40, "fsync", True)],
)
def test_a_failed_sync_fails_the_sender_and_spoils_what_had_arrived(
    lab: Lab, a: Host, b: Host, inbox: Path, count: int, call: str, after_moving: bool
) -> None:
    paths = sorted(make_tree(lab.dir / "trip", count, 1000).rglob("*.jpg"))
    flags = [word for path in paths for word in ("--file", path)]
    only = ("-P", inbox) if after_moving else ()
    alice = receive(a, inbox, "--once", strace=(*only, "-e", f"trace={call}", "-e", f"inject={call}:error=EIO"))
    bob = connect(b, a.ipv4, *flags)
    bob.wait(1)
    assert "Input/output error" in bob.stderr
    alice.wait(1)
    assert names(inbox) == []
    receive(a, inbox)
    bob = connect(b, a.ipv4, *flags)
    bob.wait()
    assert len(bob.all("sent", resumedBytes=0)) == count


def test_new_parent_folders_are_synced_and_many_files_cost_one_sync(lab: Lab, a: Host, b: Host) -> None:
    tree, log = make_tree(lab.dir / "trip", 200, 10), lab.dir / "calls"
    tracing = ("-o", log, "-e", "trace=fsync,syncfs,renameat2", "-e", "signal=none")
    alice = receive(a, a.dir / "in/box", "--once", "--identity", a.dir / "keys/own/key", strace=tracing)
    send(b, a.ipv4, tree).wait()
    alice.wait()
    calls = [(call, os.path.relpath(path, a.dir)) for call, path in re.findall(r"(\w+)\(\d+<([^>]*)>", log.read_text())]
    calls = [(call, path) for call, path in calls if not path.startswith("home")]
    assert calls[:2] == [("fsync", "."), ("fsync", "keys")]
    assert calls[-5:-2] == [("fsync", "."), ("fsync", "in"), ("syncfs", "in/box")]
    assert calls[-2][0] == "renameat2"
    assert calls[-1] == ("fsync", "in/box")


def test_a_file_system_that_is_not_known_to_sync_as_a_whole_gets_a_sync_for_each_entry(
    lab: Lab, a: Host, b: Host, inbox: Path
) -> None:
    a.run(["mount", "-t", "ramfs", "ramfs", inbox])
    alice = receive(a, inbox, "--once", strace=("-o", lab.dir / "calls", "-e", "trace=fsync,syncfs"))
    send(b, a.ipv4, make_tree(lab.dir / "trip", 40, 10)).wait()
    alice.wait()
    paths = map(Path, re.findall(r"fsync\(\d+<([^>]*)>", (lab.dir / "calls").read_text()))
    synced = [path.name for path in paths if path.is_relative_to(inbox)]
    assert set(synced) >= {path.name for path in (lab.dir / "trip").rglob("*")}
    assert synced[-1] == "inbox"


@pytest.mark.parametrize("refusal", ["EINVAL", "ENOENT"])  # from the kernel's FAT, and from FUSE's exFAT
def test_a_name_that_the_file_system_refuses_arrives_in_a_form_that_it_takes(
    lab: Lab, a: Host, b: Host, inbox: Path, refusal: str
) -> None:
    (lab.dir / "trip").mkdir()
    (lab.dir / "trip/12:30?").write_text("lunch")
    receive(a, inbox, strace=("-P", "12:30?", "-e", f"inject=openat:error={refusal}"))
    send(b, a.ipv4, lab.dir / "trip").wait()
    assert {path.name: path.read_text() for path in (inbox / "trip").iterdir()} == {"12_30_": "lunch"}


def test_an_offer_larger_than_the_disk_is_refused_before_any_content(lab: Lab, a: Host, b: Host, inbox: Path) -> None:
    a.run(["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", inbox])
    receive(a, inbox)
    with Relay(b, a) as relay:
        bob = send(b, b.ipv4, make_tree(lab.dir / "trip", 20, 100_000), port=relay.port)
        bob.wait(1)
    assert "no space" in bob.stderr
    assert relay.forwarded < 10_000
    assert a.run(["ls", "-A", inbox]).stdout == ""


@pytest.mark.parametrize("revision", [1, 2])
def test_python_receives_a_tree(lab: Lab, a: Host, b: Host, revision: int) -> None:
    (lab.dir / "trip/empty").mkdir(parents=True)
    (lab.dir / "trip/empty").chmod(0o700)
    (lab.dir / "trip/empty/up").symlink_to("..")
    (lab.dir / "run").write_bytes(b"#!/bin/sh\n")
    (lab.dir / "run").chmod(0o4755)
    for index, name in enumerate(["trip", "trip/empty", "run", "trip/empty/up"]):
        os.utime(lab.dir / name, ns=(0, index * 1_000_000_001), follow_symlinks=False)
    with listen(a) as listener:
        bob = send(b, a.ipv4, lab.dir / "trip", lab.dir / "run")
        with python_receiver(listener) as python:
            summary, tree = receive_offer(python, revision=revision)
            bob.wait(0 if revision == 2 else 6)
    assert [summary[key] for key in ("name", "items", "files", "folders", "size")] == ["trip", 2, 1, 2, 10]
    assert tree == [
        Entry(0, b"trip", None, 0),
        Entry(1, b"empty", None, 1_000_000_001, 0o700 if revision == 2 else 0o755),
        *([Entry(2, b"up", None, 3_000_000_003, 0o777, target=b"..")] if revision == 2 else []),
        Entry(0, b"run", b"#!/bin/sh\n", 2_000_000_002, 0o755),
    ]


REFUSED_NAMES = [b"", b".", b"..", b"../escape", b"/tmp", b"a/b", b"a\0b", b"..\0", b"\xff", b"\xc0\xae\xc0\xae"]


def test_hostile_names_and_figures_end_that_offer_only_and_nothing_leaves_the_folder(
    lab: Lab, a: Host, b: Host
) -> None:
    inbox = lab.dir / "home/inbox"
    receive(a, inbox)
    honest = [Entry(0, b"top"), Entry(1, b"a", b"x")]
    with python_inviter(b, a) as python:
        for name in REFUSED_NAMES:
            for tree in [
                [Entry(0, b"top"), Entry(1, name, b"x")],
                [Entry(0, b"top"), Entry(1, name), Entry(2, b"a", b"x")],
                [Entry(0, b"top"), Entry(0, name, b"x")],
            ]:
                with pytest.raises(ChannelResetError, match="a name"):
                    send_offer(python, tree)
        for lie in [{"size": 0}, {"size": 2}, {"files": 0}, {"folders": 2}, {"items": 0}, {"name": "cat.jpg"}]:
            with pytest.raises(ChannelResetError, match="protocol error"):
                send_offer(python, honest, revision=1, **lie)
        with pytest.raises(ChannelResetError, match="128 folders deep"):
            send_offer(python, [Entry(0, b"top"), *(Entry(depth, b"d") for depth in range(1, 200))])
        with pytest.raises(ChannelResetError, match="at most 10000000"):
            python.read(open_offer(python, honest, files=2**32 - 1))
        send_offer(python, honest)
    assert [str(path.relative_to(inbox.parent)) for path in inbox.parent.rglob("*")] == [
        "inbox",
        "inbox/top",
        "inbox/top/a",
    ]


def test_odd_names_stay_text_and_all_survive(lab: Lab, a: Host, b: Host, inbox: Path) -> None:
    (lab.dir / "outside").mkdir()
    (inbox / "top").symlink_to(lab.dir / "outside")
    receive(a, inbox)
    longest = "é" * 127 + "x"
    arrivals = {
        "same": "same",
        "\x1b[2J\n": "_[2J_",
        "cat\u202egpj.exe": "cat_gpj.exe",
        "..\\..\\up": "..\\..\\up",
        "...": "...",
        "-rf": "-rf",
        longest: longest,
    }
    tree = [Entry(0, b"top"), *(Entry(1, name.encode(), name.encode()) for name in arrivals)]
    tree += [Entry(1, b"same", b"again", 2**63 * 10**9 - 1), Entry(1, b"same"), Entry(2, b"inner", b"")]
    tree += [Entry(1, longest.encode(), b"long again"), Entry(0, b".ssh"), Entry(0, b".vicinity-partial", b"")]
    with python_inviter(b, a) as python:
        notes = send_offer(python, tree).notes
    assert names(inbox) == ["_.ssh", "_.vicinity-partial", "top", "top (2)"]
    assert {name: (inbox / "top (2)" / saved).read_text() for name, saved in arrivals.items()} == {
        name: name for name in arrivals
    }
    assert (inbox / "top (2)/same (2)").read_text() == "again"
    assert names(inbox / "top (2)/same (3)") == ["inner"]
    assert (inbox / "top (2)" / ("é" * 125 + " (2)")).read_text() == "long again"
    assert names(lab.dir / "outside") == []
    assert len(notes) == 8


@pytest.mark.parametrize("form", ["folder", "--file"])
def test_a_small_file_costs_under_a_quarter_of_a_round_trip(lab: Lab, a: Host, b: Host, inbox: Path, form: str) -> None:
    count, round_trip = 200, 0.15
    tree = make_tree(lab.dir / "trip", count, 1000)
    slow_link(lab, a, delay=round(round_trip * 500))
    use_cubic(a, b)
    receive(a, inbox)
    paths = [tree] if form == "folder" else tree.rglob("*.jpg")
    start = time.monotonic()
    connect(b, a.ipv4, *(word for path in paths for word in ("--file", path))).wait()
    trips = (time.monotonic() - start) / round_trip / count
    print(f"{trips:.3f} round trips for each file, with the handshake")
    assert trips < 0.25
    assert len(list(inbox.rglob("*.jpg"))) == count


@pytest.mark.full
@pytest.mark.parametrize("per_folder", [100, 100_000])
def test_memory_stays_flat_at_100_000_files(lab: Lab, a: Host, b: Host, inbox: Path, per_folder: int) -> None:
    peaks = {}
    for count in [5_000, 100_000]:
        tree = make_tree(lab.dir / f"trip{count}", count, 1000, per_folder=per_folder)
        alice = receive(a, inbox)
        start = time.monotonic()
        bob = connect(b, a.ipv4, "--file", tree, "--wait", 1)  # waiting keeps it there to be measured
        bob.wait_for("sent", files=count, timeout=10 * PATIENCE)
        peaks[count] = [peak_memory(side.process.pid) / MIB for side in (bob, alice)]
        print(
            count,
            "files: {:.1f} s, sender {:.1f} MiB, receiver {:.1f} MiB".format(time.monotonic() - start, *peaks[count]),
        )
        bob.kill()
        alice.stop()
    assert all(large < small + 16 for small, large in zip(*peaks.values(), strict=True))
    assert snapshot(inbox / tree.name) == snapshot(tree)
