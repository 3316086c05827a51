"""File transfers that are interrupted, cannot be finished, or are large."""

import filecmp
import os
import random

import pytest

from peertool import PATIENCE
from probes import peak_memory
from python_peer.offers import Entry, send_offer
from python_peer.peer import ChannelResetError
from relay import Relay
from session_setup import MIB, advertise, connect, echoes, python_inviter

LARGE_FILE = int(os.environ.get("LAB_LARGE_FILE_MIB", 256)) * MIB


@pytest.fixture
def source(lab):
    path = lab.dir / "a.bin"
    path.write_bytes(random.Random(5).randbytes(64 * MIB))
    return path


@pytest.fixture
def inbox(lab):
    (lab.dir / "inbox").mkdir()
    return lab.dir / "inbox"


def files_in(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


def interrupt(a, b, source, inbox, victim, *flags):
    """Kill one side when 40 MiB have reached the receiver. Returns how many bytes exactly."""
    alice = advertise(a, "--save-to", inbox)
    with Relay(b, a, hold_after=40 * MIB) as relay:
        bob = connect(b, b.ipv4, "--file", source, *flags, port=relay.port)
        assert relay.is_holding.wait(PATIENCE)
        arrived = relay.forwarded
        (alice if victim == "receiver" else bob).kill()
    if victim == "receiver":
        bob.wait(5)
    else:
        alice.wait_for("state", state="notConnected")
        alice.stop()
        arrived = relay.forwarded  # with what the sender's kernel still held
    assert files_in(inbox) and "a.bin" not in files_in(inbox)
    return arrived


def send_again(a, b, source, inbox, *flags):
    """Send with new processes, and so new identities unless `flags` name one. Returns the bytes that it took."""
    advertise(a, "--save-to", inbox)
    with Relay(b, a) as relay:
        connect(b, b.ipv4, "--file", source, *flags, port=relay.port).wait()
    assert files_in(inbox) == ["a.bin"]
    assert filecmp.cmp(source, inbox / "a.bin", shallow=False)
    return relay.forwarded


@pytest.mark.parametrize("victim", ["sender", "receiver"])
def test_a_transfer_resumes_after_either_process_is_killed(a, b, source, inbox, victim):
    arrived = interrupt(a, b, source, inbox, victim)
    resent = arrived + send_again(a, b, source, inbox) - source.stat().st_size
    print(f"resent {resent} bytes, framing included")
    assert 0 <= resent <= 16 * MIB


def overwrite(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"something else")


def test_a_source_edited_between_attempts_is_sent_afresh(a, b, source, inbox):
    interrupt(a, b, source, inbox, "sender", "--identity", b.dir / "key")
    overwrite(source, MIB)
    assert send_again(a, b, source, inbox, "--identity", b.dir / "key") > source.stat().st_size


CHANGES = {
    "in the part already sent": lambda path: overwrite(path, MIB),
    "in the part to come": lambda path: overwrite(path, 60 * MIB),
    "shorter": lambda path: os.truncate(path, 50 * MIB),
    "longer": lambda path: overwrite(path, 64 * MIB),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_source_that_changes_on_its_way_arrives_as_it_then_is(a, b, source, inbox, change):
    advertise(a, "--save-to", inbox)
    with Relay(b, a, hold_after=8 * MIB) as relay:
        bob = connect(b, b.ipv4, "--file", source, port=relay.port)
        assert relay.is_holding.wait(PATIENCE)
        CHANGES[change](source)
        relay.is_released.set()
        bob.wait()
    assert filecmp.cmp(source, inbox / "a.bin", shallow=False)


def test_a_full_disk_fails_that_transfer_only(a, b, source, inbox):
    a.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", inbox])
    advertise(a, "--save-to", inbox, "--echo")
    bob = connect(b, a.ipv4, "--file", source)
    bob.wait(1)
    assert "space" in bob.stderr

    with python_inviter(b, a) as python:
        with pytest.raises(ChannelResetError, match="space"):
            send_offer(python, [Entry(0, b"large.bin", bytes(8 * MIB))])
        assert echoes(python)
        send_offer(python, [Entry(0, b"small.bin", bytes(MIB))])
    assert a.run(["ls", inbox]).stdout == "small.bin\n"


def test_memory_stays_flat_for_a_large_file(lab, a, b, inbox):
    source = lab.dir / "large.bin"
    with source.open("wb") as file:
        for offset in range(0, LARGE_FILE, 16 * MIB):
            file.seek(offset)
            file.write(offset.to_bytes(8))
        file.truncate(LARGE_FILE)
    alice = advertise(a, "--save-to", inbox)
    bob = connect(b, a.ipv4, "--file", source, "--wait", 1)  # waiting keeps it there to be measured
    bob.wait_for("sent", bytes=LARGE_FILE, timeout=PATIENCE + LARGE_FILE / (10 * MIB))
    peaks = [peak_memory(side.process.pid) / MIB for side in (bob, alice)]
    print("peak memory: sender {:.1f} MiB, receiver {:.1f} MiB".format(*peaks))
    assert max(peaks) < 64
    assert filecmp.cmp(source, inbox / "large.bin", shallow=False)
