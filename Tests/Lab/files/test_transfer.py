"""Files, pipes, chat and bench."""

import contextlib
import json
import random
import signal
import subprocess
from pathlib import Path
from typing import IO

import pytest

import peertool
from lab import Host
from named_peers import advertise, connect, texts
from peertool import Program
from probes import bytes_received
from waiting import wait_until_steady


@pytest.fixture
def payload(b):
    path = b.dir / "payload.bin"
    path.write_bytes(random.Random(1).randbytes(5_000_000))
    return path


def test_files_arrive_whole_and_overwrite_nothing(a, b, payload):
    (b.dir / "empty").touch()
    alice = advertise(a, "--save-to", "in/box", "--once", cwd=a.dir)
    bob = connect(b, "alice", "--file", payload, "--file", payload, "--file", b.dir / "empty")
    alice.wait()
    files = alice.all("file", peer="bob")
    assert [file["bytes"] for file in files] == [sent["bytes"] for sent in bob.all("sent")] == [5_000_000] * 2 + [0]
    assert files[0]["path"] == "in/box/payload.bin" != files[1]["path"]
    assert [(a.dir / file["path"]).read_bytes() == payload.read_bytes() for file in files] == [True, True, False]


def test_without_a_folder_files_are_declined(a, b, payload):
    alice = advertise(a)
    connect(b, "alice", "--file", payload, expect=4)
    alice.wait_for_text("--save-to")


def test_a_pipe_carries_bytes_both_ways_and_its_events_go_to_standard_error(a, b, payload):
    reply = a.dir / "reply"
    reply.write_bytes(payload.read_bytes()[::-1])
    with reply.open() as stdin:
        alice = advertise(a, "--pipe", "--once", stdin=stdin)
    bob = connect(b, "alice", "--pipe", input=payload.read_bytes())
    alice.wait()
    assert alice.stdout_path.read_bytes() == payload.read_bytes()
    assert bob.stdout_path.read_bytes() == reply.read_bytes()
    assert bob.all("state", state="connected")


def test_a_pipe_waits_for_a_reader_that_starts_late_and_loses_nothing(a, b, payload):
    data = payload.read_bytes()[:1_400_000]  # all of it fits in the receiver's window
    payload.write_bytes(data)
    alice = advertise(a, "--pipe", "--once", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    with payload.open() as stdin:
        bob = peertool.start(b, "connect", "demo", "alice", "--pipe", stdin=stdin)
    alice.wait_for("state", state="connected")
    with pytest.raises(subprocess.TimeoutExpired):
        bob.process.wait(2)
    assert alice.process.stdout.buffer.read() == data
    bob.wait()
    alice.wait()


@pytest.mark.parametrize("size", [2_500_000, 3_500_000, 4_500_000, 5_500_000])
def test_a_pipe_waits_for_a_reader_that_pauses_near_the_end(a, b, size):
    """For some of these sizes the input ends while its tail is still queued at the sender."""
    data = random.Random(size).randbytes(size)
    (b.dir / "data").write_bytes(data)
    alice = advertise(a, "--pipe", "--once", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    with (b.dir / "data").open() as stdin:
        bob = peertool.start(b, "connect", "demo", "alice", "--pipe", stdin=stdin)
    with contextlib.suppress(subprocess.TimeoutExpired):
        bob.process.wait(7)  # longer than a closing session waits for a stalled peer
    assert alice.process.stdout.buffer.read() == data
    bob.wait()
    alice.wait()


def test_pipes_follow_each_other(a, b):
    alice = advertise(a, "--pipe", stdin=subprocess.DEVNULL)
    for text in ["one ", "two"]:
        connect(b, "alice", "--pipe", input=text)
    alice.wait_for_text("one two")


def test_echo_sends_a_pipe_back(a, b, payload):
    advertise(a, "--echo")
    assert connect(b, "alice", "--pipe", input=payload.read_bytes()).stdout_path.read_bytes() == payload.read_bytes()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_pipe_that_is_cut_short_is_a_failure(a, b, number):
    alice = advertise(a, "--pipe", "--once", stdin=subprocess.DEVNULL)
    bob = peertool.start(b, "connect", "demo", "alice", "--pipe")
    bob.send("the start")
    alice.wait_for_text("the start")
    bob.stop(number, expect=None)
    alice.wait(5)
    assert "incomplete" in alice.stderr


def start_pipe(a: Host, b: Host, sender: str, size: int, output: IO[str] | int) -> tuple[Program, Program]:
    """Returns the sender and the receiver. `sender` names the command that sends."""
    (b.dir / "data").write_bytes(bytes(size))
    with (b.dir / "data").open() as data:
        sending, receiving = {"stdin": data}, {"stdin": subprocess.DEVNULL, "stdout": output}
        alice = advertise(a, "--pipe", "--once", **(sending if sender == "advertise" else receiving))
        bob = peertool.start(b, "connect", "demo", "alice", "--pipe", **(sending if sender == "connect" else receiving))
    return (bob, alice) if sender == "connect" else (alice, bob)


@pytest.mark.parametrize("size", [10, 5_000_000])
@pytest.mark.parametrize("command", ["connect", "advertise"])
def test_a_pipe_to_a_full_disk_fails_at_both_ends(a, b, command, size):
    with Path("/dev/full").open("w") as full:
        sender, receiver = start_pipe(a, b, command, size, full)
    sender.wait(5)
    assert receiver.wait(None) != 0


@pytest.mark.parametrize("size", [1_500_000, 5_000_000])  # more than a pipe holds; within the window, and beyond
@pytest.mark.parametrize("command", ["connect", "advertise"])
def test_a_pipe_whose_reader_dies_fails_at_the_sender(a, b, command, size):
    sender, receiver = start_pipe(a, b, command, size, subprocess.PIPE)
    assert receiver.process.stdout.read(1) == "\0"
    wait_until_steady("what fits to arrive", lambda: [sum(bytes_received(host).values()) >> 12 for host in (a, b)], 0.3)
    receiver.process.stdout.close()
    sender.wait(5)


def test_a_pipe_to_a_peer_that_takes_none_says_so(a, b):
    advertise(a)
    assert "--pipe" in connect(b, "alice", "--pipe", input="lost", expect=5).stderr


def test_chat_joins_everyone_and_outlives_its_input(lab):
    lab.add_host()
    chats = {host.name: peertool.start(host, "chat", "demo", "--json") for host in lab.hosts}
    for name, chat in chats.items():
        for other in chats.keys() - {name}:
            chat.wait_for("state", peer=other, state="connected")
    for name, chat in chats.items():
        chat.send(f"from {name}")
        chat.close_input()
    for name, chat in chats.items():
        chat.wait_for("published", name=name)
        for other in chats.keys() - {name}:
            chat.wait_for("message", peer=other, text=f"from {other}")
        assert len(texts(chat)) == 2
    chats["h1"].stop()
    chats["h2"].wait_for("state", peer="h1", reason="peerLeft")


def test_piped_chat_lines_wait_for_a_reader(a, b):
    early = peertool.start(a, "chat", "demo", "--json")
    early.send("anybody?")
    early.wait_for("published")
    peertool.start(b, "chat", "demo").wait_for_text("h1: anybody?\n")


def test_bench_counts_no_more_than_crossed_the_link(a, b):
    advertise(a)
    bench = peertool.run(b, "bench", "demo", "alice", "--time", 0.3, "--json")
    [trip] = bench.all("roundTrip", peer="alice")
    assert 0 < trip["minimum"] <= trip["median"] <= trip["p99"]
    [link] = json.loads(b.run(["ip", "-json", "-stats", "link", "show", "eth0"]).stdout)
    for direction, counter in [("send", "tx"), ("receive", "rx")]:
        [result] = bench.all("throughput", direction=direction)
        assert 0 < result["bytes"] <= link["stats64"][counter]["bytes"]
        assert result["bitsPerSecond"] == pytest.approx(result["bytes"] * 8 / result["seconds"], rel=0.001)
