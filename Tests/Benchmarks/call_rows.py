"""Typed calls beside gRPC's C++ library over TLS, and calls beside video frames on a narrow link."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from grpc_programs import build, make_certificate
from lab import Argv
from link_rows import MOST_RUNS, slow_hosts
from measuring import WORKLOADS, Figure, Plan, Sampler, duration, printed_sample, rate, side_by_side
from session_rows import PORT, serving, wait_for_port


def calls(plan: Plan) -> list[Figure]:
    cores = [str(core) for core in sorted(os.sched_getaffinity(0))]
    shared, apart = ([], []), (["taskset", "-c", cores[0]], ["taskset", "-c", cores[-1]])
    cases = [(1, shared), (64, apart), (64, shared)]
    contenders = [contender(count, plan.seconds, pins) for count, pins in cases for contender in (_vicinity, _grpc)]
    samples = side_by_side(plan.runs, *contenders)
    a, b = (sample["median"] for sample in samples[:2])
    c, d, e, f = (sample["rate"] for sample in samples[2:])
    return [
        Figure("Round trip of a small typed call", duration(a), f"gRPC: {duration(b)}", a / b, 0.7),
        Figure(
            "Calls with 64 in flight, a core for each end", rate(c), f"gRPC: {rate(d)}", c / d, 2, more_is_better=True
        ),
        Figure("... with both ends sharing the cores", rate(e), f"gRPC: {rate(f)}", e / f, 2, more_is_better=True),
    ]


def frames(plan: Plan) -> list[Figure]:
    with slow_hosts(delay=0, mbit=10, queue_ms=50) as (a, b):
        a.popen([WORKLOADS, "serve-calls", PORT, "30"], stdout=subprocess.DEVNULL)
        wait_for_port(a)
        argv = [WORKLOADS, "frames", f"{a.ipv4}:{PORT}", 1 if plan.is_quick else 6]
        (sample,) = side_by_side(min(plan.runs, MOST_RUNS), nullcontext(lambda: printed_sample(b, argv)))
    count, age, call = sample["frames"], sample["age"], sample["call"]
    work = "Frames of 100 kB that arrive at 10 Mbit, of 30 a second"
    return [
        Figure(work, f"{count:.1f}/s", "10/s", count / 10, 1, more_is_better=True),
        Figure("... the median frame's age", duration(age), "250 ms", age / 0.25, 1),
        Figure("... the median call beside them", duration(call), "100 ms", call / 0.1, 1),
    ]


@contextmanager
def _vicinity(in_flight: int, seconds: float, pins: tuple[Argv, Argv]) -> Iterator[Sampler]:
    with serving([*pins[0], WORKLOADS, "serve-calls", PORT, "0"]) as (a, b):
        yield lambda: printed_sample(b, [*pins[1], WORKLOADS, "calls", f"{a.ipv4}:{PORT}", in_flight, seconds])


@contextmanager
def _grpc(in_flight: int, seconds: float, pins: tuple[Argv, Argv]) -> Iterator[Sampler]:
    program, (certificate, key) = build("grpc_pair", "zoom"), make_certificate()
    with serving([*pins[0], program, "serve", PORT, certificate, key]) as (a, b):
        yield lambda: printed_sample(
            b, [*pins[1], program, "call", f"{a.ipv4}:{PORT}", certificate, in_flight, seconds]
        )
