"""Typed calls beside gRPC's C++ library over TLS, and calls beside video frames on a narrow link."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from grpc_programs import build, make_certificate
from link_rows import MOST_RUNS, slow_hosts
from measuring import WORKLOADS, Figure, Plan, Sampler, duration, printed_sample, rate, side_by_side
from session_rows import PORT, serving, wait_for_port


def calls(plan: Plan) -> list[Figure]:
    contenders = [contender(count, plan.seconds) for count in (1, 64) for contender in (_vicinity, _grpc)]
    ours, theirs, our_crowd, their_crowd = side_by_side(plan.runs, *contenders)
    a, b, c, d = ours["median"], theirs["median"], our_crowd["rate"], their_crowd["rate"]
    return [
        Figure("Round trip of a small typed call", duration(a), f"gRPC: {duration(b)}", a / b, 0.7),
        Figure("Calls with 64 in flight", rate(c), f"gRPC: {rate(d)}", c / d, 2, more_is_better=True),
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
def _vicinity(in_flight: int, seconds: float) -> Iterator[Sampler]:
    with serving([WORKLOADS, "serve-calls", PORT, "0"]) as (a, b):
        yield lambda: printed_sample(b, [WORKLOADS, "calls", f"{a.ipv4}:{PORT}", in_flight, seconds])


@contextmanager
def _grpc(in_flight: int, seconds: float) -> Iterator[Sampler]:
    program, (certificate, key) = build("grpc_pair", "zoom"), make_certificate()
    with serving([program, "serve", PORT, certificate, key]) as (a, b):
        yield lambda: printed_sample(b, [program, "call", f"{a.ipv4}:{PORT}", certificate, in_flight, seconds])
