"""Looks into lab hosts and their processes from outside."""

from __future__ import annotations

import ctypes
import json
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lab import Host, polling
from peertool import Program
from waiting import quiet_window


@contextmanager
def inside(host: Host) -> Iterator[None]:
    """Sockets that this thread makes in the block belong to `host`, and stay there afterwards."""
    with Path("/proc/thread-self/ns/net").open("rb") as home, Path("/run/netns", host.netns).open("rb") as there:
        _enter(there)
        try:
            yield
        finally:
            _enter(home)


def _enter(namespace: BinaryIO) -> None:
    if ctypes.CDLL(None, use_errno=True).setns(namespace.fileno(), 0):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


class Traffic:
    """Counts the packets that `host` sends to others and that match an nftables expression."""

    def __init__(self, host: Host, match: str = "") -> None:
        self._host, self._comment = host, f"traffic {id(self)}"
        host.firewall("output", f'oifname != "lo" {match} counter comment "{self._comment}"')

    @property
    def packets(self) -> int:
        return self._read()["packets"]

    @property
    def bytes(self) -> int:
        """With the Ethernet headers."""
        counter = self._read()
        return counter["bytes"] + 14 * counter["packets"]

    def _read(self) -> dict[str, int]:
        items = json.loads(self._host.run(["nft", "-j", "list", "ruleset"]).stdout)["nftables"]
        rule = next(item["rule"] for item in items if item.get("rule", {}).get("comment") == self._comment)
        return rule["expr"][-1]["counter"]


def bytes_received(host: Host) -> dict[str, int]:
    """For each TCP connection that has received any, by its two ends."""
    rows = host.run(["ss", "-HtniO", "state", "connected"]).stdout.splitlines()
    counts = {" ".join(row.split()[3:5]): re.search(r"bytes_received:(\d+)", row) for row in rows}
    return {ends: int(count[1]) for ends, count in counts.items() if count}


def cpu_seconds(pid: int) -> float:
    """User and system time of all threads, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)  # how Linux numbers a process's CPU clock


def assert_at_rest(program: Program, seconds: float = 2) -> None:
    before = cpu_seconds(program.process.pid)
    quiet_window(seconds)
    assert cpu_seconds(program.process.pid) - before < seconds / 10


def peak_memory(pid: int) -> int:
    return proc_field(pid, "status", "VmHWM") * 1024


def resident_memory(pid: int) -> int:
    return proc_field(pid, "status", "VmRSS") * 1024


def descriptor_count(pid: int) -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def wake_ups(pid: int) -> dict[str, int]:
    """How often each thread has woken, but for libdispatch's manager, which ticks in every Swift program."""
    # The manager is known by where it waits, which the kernel shows only while a thread sleeps.
    for _ in polling("every thread to sleep"):
        waits = {task.name: (task / "wchan").read_text() for task in Path(f"/proc/{pid}/task").iterdir()}
        if "0" not in waits.values():
            break
    threads = [thread for thread, wait in waits.items() if not re.search("e(p_)?poll", wait)]
    return {thread: proc_field(pid, f"task/{thread}/status", "voluntary_ctxt_switches") for thread in threads}


def proc_field(pid: int, file: str, key: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{key}:"))
