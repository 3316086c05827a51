"""Updates of a folder: what crosses the wire, from either revision, and the memory that they take."""

from pathlib import Path

import pytest

from lab import Host, Lab
from peertool import PATIENCE
from probes import peak_memory
from python_peer.offers import Entry, send_offer
from relay import Relay
from session_setup import MIB, connect, python_inviter
from trees import make_tree, names, receive, send, snapshot


def test_only_what_has_changed_crosses_the_wire(lab: Lab, a: Host, b: Host) -> None:
    tree, inbox = make_tree(lab.dir / "trip", 100, 50_000), lab.dir / "inbox"
    alice = receive(a, inbox, "--once")
    send(b, a.ipv4, tree).wait()
    alice.wait()
    (tree / "day 1/img60.jpg").write_bytes(bytes(50_000))
    receive(a, inbox, "--update")
    with Relay(b, a) as relay:
        send(b, b.ipv4, tree, port=relay.port).wait()
    assert 50_000 < relay.forwarded < 70_000
    assert names(inbox) == ["trip"]
    assert snapshot(inbox / "trip") == snapshot(tree)


@pytest.mark.parametrize("revision", [1, 2])
def test_python_updates_a_folder(lab: Lab, a: Host, b: Host, revision: int) -> None:
    def album(last: bytes) -> list[Entry]:
        return [Entry(0, b"album"), Entry(1, b"a", b"same", version=1), Entry(1, b"b", last, version=len(last))]

    receive(a, lab.dir / "inbox", "--update")
    with python_inviter(b, a) as python:
        assert [send_offer(python, album(last), revision=revision).sent for last in [b"old", b"newer"]] == [7, 5]
    assert {path.name: path.read_bytes() for path in lab.dir.glob("inbox/*/*")} == {"a": b"same", "b": b"newer"}


@pytest.mark.full
def test_memory_stays_under_64_mib_at_100_000_files(lab: Lab, a: Host, b: Host) -> None:
    tree: Path = make_tree(lab.dir / "trip", 100_000, 100)
    alice = receive(a, lab.dir / "inbox", "--update")
    for resumed in [0, 99_999 * 100]:
        # Waiting keeps it there to be measured.
        bob = connect(b, a.ipv4, "--file", tree, "--identity", lab.dir / "key", "--wait", 1)
        bob.wait_for("sent", resumedBytes=resumed, timeout=10 * PATIENCE)
        peaks = [peak_memory(side.process.pid) / MIB for side in (bob, alice)]
        print("sender {:.1f} MiB, receiver {:.1f} MiB".format(*peaks))
        assert max(peaks) < 64
        bob.kill()
        (tree / "day 0/img0.jpg").write_bytes(bytes(100))
    assert names(lab.dir / "inbox") == ["trip"]
