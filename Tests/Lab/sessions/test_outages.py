"""Chat, files and pipes lose nothing to the faults of a link like Wi-Fi. `-rP` shows how soon they go on."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable

import pytest

from lab import Host
from session_setup import advertise, connect
from slow_link import wifi
from waiting import let_timers_run, paced, quiet_window
from workloads import Chat, File, Pipe, Workload


def lose_the_link_in_use(host: Host) -> None:
    local = host.run(["ss", "-Htn", "state", "established"]).stdout.split()[2]
    [link] = [link for link in host.links if link.ipv4 in local or link.ipv6 in local]
    host.unplug(link)


# Each is given the sender's host, the receiver's host and the workload, and returns when the fault is over.
FAULTS: dict[str, Callable[[Host, Host, Workload], None]] = {
    "outage_2s": lambda a, b, work: a.outage(2),
    "outage_8s": lambda a, b, work: a.outage(8),
    "outage_20s": lambda a, b, work: a.outage(20),
    "sender_stopped": lambda a, b, work: work.bob.suspend(10),
    "receiver_stopped": lambda a, b, work: work.alice.suspend(10),
    "reset": lambda a, b, work: a.reset_connections(),
    "sender_moves": lambda a, b, work: a.change_addresses(),
    "receiver_moves": lambda a, b, work: b.change_addresses(),
    "one_link_of_two": lambda a, b, work: lose_the_link_in_use(a),
}
# These outlast the 4 s that this chat waits, but not the 30 s of a transfer.
LONG_FAULTS = {"outage_8s", "outage_20s", "sender_stopped", "receiver_stopped"}
# No connection survives these.
FATAL_FAULTS = {"reset", "sender_moves", "receiver_moves", "one_link_of_two"}
WORKLOADS = {"chat": Chat, "file": File, "pipe": Pipe}
# Every fault, and each workload at both round trips.
USUAL = {
    ("chat", "outage_8s", 150),
    ("chat", "sender_stopped", 30),
    ("chat", "reset", 150),
    ("chat", "sender_moves", 30),
    ("chat", "one_link_of_two", 30),
    ("file", "outage_2s", 150),
    ("file", "outage_20s", 30),
    ("file", "receiver_moves", 30),
    ("pipe", "outage_8s", 30),
    ("pipe", "receiver_stopped", 30),
    ("pipe", "sender_moves", 150),
}
CASES = [
    pytest.param(*case, marks=[] if case in USUAL else [pytest.mark.full])
    for case in itertools.product(WORKLOADS, FAULTS, (30, 150))
]


@pytest.mark.parametrize(("workload", "fault", "round_trip"), CASES)
def test_everything_arrives_once_and_in_order(lab, a, b, workload, fault, round_trip):
    if fault == "one_link_of_two":
        second = lab.add_lan()
        for host in (a, b):
            host.join(second)
    wifi(lab, round_trip, mbit=2)
    work = WORKLOADS[workload](a, b)
    FAULTS[fault](a, b, work)
    start = time.monotonic()
    work.wait_until_talking(needs_new_connection=fault in FATAL_FAULTS)
    seconds = time.monotonic() - start
    print(f"{workload}, {fault}, {round_trip} ms: talking again after {seconds:.2f} s")
    work.finish()
    # Left to TCP's back-off, the 20 s outage would take longer than this.
    assert seconds < 5
    if workload != "chat" or fault not in LONG_FAULTS:
        for side in (work.bob, work.alice):
            assert len(side.all("state", state="connected")) == 1
            assert not side.all("state", reason="connectionLost")


@pytest.mark.parametrize("round_trip", [pytest.param(30, marks=pytest.mark.full), 150])
def test_thirty_idle_sessions_outlast_an_outage_shorter_than_their_patience(lab, a, b, round_trip):
    wifi(lab, round_trip)
    alice = advertise(b, "--patience", 12)
    # At intervals, so that the outage meets every phase of the heartbeat.
    guests = [connect(a, b.ipv4, "--patience", 12) for _ in paced(range(30), 0.17)]
    for guest in guests:
        guest.wait_for("state", state="connected")
    let_timers_run(2)  # past the pings that follow the start
    a.outage(8)
    quiet_window(5)
    dropped = [guest for guest in guests if guest.all("state", state="notConnected")]
    print(f"{round_trip} ms: {len(dropped)} of 30 dropped, {len(alice.all('interrupted'))} interrupted")
    assert not dropped
    for number, guest in enumerate(guests):
        guest.send(str(number))
    for number in range(30):
        alice.wait_for("message", text=str(number))
    assert not alice.all("state", state="notConnected")
    assert len(alice.all("restored")) >= len(alice.all("interrupted")) > 0
