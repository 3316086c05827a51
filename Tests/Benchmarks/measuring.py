"""What the rows share: taking turns, timing a program's output, and the figures that result."""

from __future__ import annotations

import json
import os
import select
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import Argv, Host, polling
from peertool import BINARY
from probes import Traffic

WORKLOADS = BINARY.with_name("workloads")
ZEROCONF = [sys.executable, str(Path(__file__).with_name("zeroconf_workloads.py"))]
TYPE = "_bench._tcp"
PATIENCE = 120.0

Sample = dict[str, float]
Sampler = Callable[[], Sample]


@dataclass(frozen=True)
class Plan:
    runs: int
    is_quick: bool

    def size(self, full: int) -> int:
        return full // 50 if self.is_quick else full

    @property
    def seconds(self) -> float:
        """How long a rate is measured for."""
        return 0.1 if self.is_quick else 1.0


@dataclass(frozen=True)
class Figure:
    work: str
    ours: str
    theirs: str
    ratio: float
    target: float
    more_is_better: bool = False

    @property
    def is_met(self) -> bool:
        return self.ratio >= self.target if self.more_is_better else self.ratio <= self.target


def side_by_side(runs: int, *contenders: AbstractContextManager[Sampler]) -> list[Sample]:
    """The medians of each contender. They take turns, so that a busy moment of the machine hits them alike."""
    with ExitStack() as stack:
        samplers = [stack.enter_context(contender) for contender in contenders]
        rounds = [[sample() for sample in samplers] for _ in range(runs)]
    return [
        {key: statistics.median(sample[key] for sample in samples) for key in samples[0]}
        for samples in zip(*rounds, strict=True)
    ]


class Stopwatch:
    """Starts a program, and tells when its lines arrive."""

    def __init__(self, host: Host, argv: Argv, **options: Any) -> None:
        self.started = time.monotonic()
        self.process = host.popen(argv, **{"stdout": subprocess.PIPE, **options})
        self._output = self.process.stdout or self.process.stderr
        self._title, self._text = " ".join(map(str, argv)), b""

    def time_of(self, phrase: str, count: int = 1) -> float:
        """Seconds from the start until `phrase` has been printed `count` times."""
        assert self._output
        for _ in range(count * 10 + 1000):
            if self._text.count(phrase.encode()) >= count:
                return time.monotonic() - self.started
            is_ready = select.select([self._output], [], [], max(0, self.started + PATIENCE - time.monotonic()))[0]
            if not (is_ready and (piece := os.read(self._output.fileno(), 1 << 20))):
                break
            self._text += piece
            if count > 1:
                time.sleep(0.002)  # to read in batches, and leave the processors to the contenders
        raise RuntimeError(f"{self._title} printed {phrase} {self._text.count(phrase.encode())} times, not {count}")

    @property
    def lines(self) -> list[bytes]:
        """The whole lines read so far."""
        return self._text.split(b"\n")[:-1]


def printed_sample(host: Host, argv: Argv) -> Sample:
    """Run a workload that measures itself."""
    return json.loads(host.run([str(word) for word in argv], timeout=PATIENCE).stdout)


def wait_for_silence(sent: Traffic, seconds: float) -> None:
    count, since = -1, 0.0
    for _ in polling("a responder to fall silent", PATIENCE):
        if (latest := sent.packets) != count:
            count, since = latest, time.monotonic()
        elif time.monotonic() - since >= seconds:
            return
        time.sleep(0.2)


def let_announcements_end(sent: Traffic, plan: Plan) -> None:
    """A browser must not get its answer from an announcement. They are at most 2 s apart, plus jitter."""
    if not plan.is_quick:
        wait_for_silence(sent, 4.5)


def let_answers_age(sent: Traffic, plan: Plan) -> None:
    """A responder multicasts a record at most once a second (RFC 6762 §6)."""
    wait_for_silence(sent, 0 if plan.is_quick else 1.2)


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e6, "µs") if seconds < 1e-3 else (seconds * 1e3, "ms")
    return f"{value:,.{1 if value < 10 else 0}f} {unit}"


def rate(per_second: float) -> str:
    return f"{float(f'{per_second:.3g}'):,.0f}/s"
