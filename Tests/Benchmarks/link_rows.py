"""Sessions on links that are long, narrow, cut or idle, most of them beside plain TCP on the same link."""

from __future__ import annotations

import json
import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from functools import partial

import peertool
from lab import Host, Lab
from link_meters import TcpEcho, iperf3_mbit, round_trip
from measuring import PATIENCE, WORKLOADS, Figure, Plan, Sample, duration, side_by_side
from probes import Traffic, proc_field
from session_setup import IMPATIENT, PORT, advertise, chat, check_full_mesh, connect
from slow_link import slow_link, use_cubic
from waiting import let_timers_run, quiet_window

# A run takes many seconds, and differs little from the next.
MOST_RUNS = 3


def long_link(plan: Plan) -> list[Figure]:
    warm_up, seconds = (0, 1) if plan.is_quick else (5, 8)
    with slow_hosts(delay=75, mbit=200, queue_ms=150) as (a, b):
        advertise(a, "--echo")
        ours, theirs = side_by_side(
            min(plan.runs, MOST_RUNS),
            nullcontext(lambda: _download(b, a, warm_up, seconds)),
            nullcontext(lambda: {"mbit": iperf3_mbit(a, b, seconds=seconds, warm_up=warm_up)}),
        )
    result = f"{ours['mbit']:.0f} Mbit/s, in {ours['peak'] / 1024:.0f} MiB"
    work, ratio = "A stream at 200 Mbit with a 150 ms round trip", ours["mbit"] / theirs["mbit"]
    return [Figure(work, result, f"iperf3: {theirs['mbit']:.0f} Mbit/s", ratio, 0.9, more_is_better=True)]


def overtaking(plan: Plan) -> list[Figure]:
    figures = []
    for mbit in [10] if plan.is_quick else [2, 10, 50]:
        with slow_hosts(delay=15, mbit=mbit, queue_ms=50) as (a, b):
            advertise(a, "--echo")
            times = (0, 1) if plan.is_quick else (3, 6)
            (sample,) = side_by_side(min(plan.runs, MOST_RUNS), nullcontext(lambda t=times: _download(b, a, *t)))
        work = f"... at {mbit} Mbit" if figures else f"A message during a stream, at {mbit} Mbit"
        ours, theirs = sample["message"], sample["second"]
        figures.append(Figure(work, duration(ours), f"a second connection: {duration(theirs)}", ours / theirs, 1.5))
    return figures


def fast_wire(plan: Plan) -> list[Figure]:
    figures = []
    for mbit in [1000] if plan.is_quick else [100, 1000]:
        with Lab(2) as lab:
            a, b = lab.hosts
            use_cubic(a, b)
            a.run(f"tc qdisc add dev eth0 root tbf rate {mbit}mbit burst 128kb latency 5ms".split())
            advertise(a, "--echo")
            times = (0, 1) if plan.is_quick else (1, 2)
            (sample,) = side_by_side(plan.runs, nullcontext(partial(_download, b, a, *times)))
        work = f"... on a wire of {mbit:,} Mbit without delay"
        ours, theirs = sample["message"], sample["second"]
        result = f"{duration(ours)}, beside {sample['mbit']:,.0f} Mbit/s"
        figures.append(Figure(work, result, f"a second connection: {duration(theirs)}", ours / theirs, 2))
    return figures


def outage(plan: Plan) -> list[Figure]:
    generator = random.Random(1)
    # The odd part keeps the link's return out of step with anybody's retries.
    (sample,) = side_by_side(
        plan.runs, nullcontext(lambda: _after_outage(0.3 if plan.is_quick else 10 + generator.uniform(-0.5, 0.5)))
    )
    limit, theirs = min(sample["tcp"], 0.5), f"0.5 s, and plain TCP: {duration(sample['tcp'])}"
    works = {
        "session": "Talking again after a 10 s outage",
        "group": "... in a `chat` with `--patience 4`, which has to rejoin",
    }
    return [Figure(work, duration(sample[key]), theirs, sample[key] / limit, 1) for key, work in works.items()]


def idle_mesh(plan: Plan) -> list[Figure]:
    size, settling, seconds = (4, 0, 1) if plan.is_quick else (16, 15, 30)
    with Lab(size) as lab:
        members = {host.name: chat(host, host.name) for host in lab.hosts}
        check_full_mesh(lab, members)
        counters = [(Traffic(host), Traffic(host, "udp dport 5353")) for host in lab.hosts]
        let_timers_run(settling)  # past the receipts for those first lines, and discovery's first questions
        starts = [(time.monotonic(), sent.packets, mdns.packets) for sent, mdns in counters]
        quiet_window(seconds)
        rates = [
            [count / (time.monotonic() - start) for count in (sent.packets - all_before, mdns.packets - mdns_before)]
            for (sent, mdns), (start, all_before, mdns_before) in zip(counters, starts, strict=True)
        ]
        if any(each.all("interrupted") or each.all("state", state="notConnected") for each in members.values()):
            raise RuntimeError("the idle mesh did not stay connected")
    each_way, discovery = (sum(column) / (size * (size - 1)) for column in zip(*rates, strict=True))
    work, ours = "An idle mesh of 16: packets each way for each pair", f"{each_way:.2f}/s ({discovery:.2f} of mDNS)"
    return [Figure(work, ours, "0.3/s", each_way / 0.3, 1)]


@contextmanager
def slow_hosts(*, delay: int, mbit: float | None = None, queue_ms: int = 200) -> Iterator[tuple[Host, Host]]:
    with Lab(2) as lab:
        a, b = lab.hosts
        slow_link(lab, a, delay=delay, mbit=mbit, queue_ms=queue_ms)
        use_cubic(a, b)
        yield a, b


def _download(client: Host, server: Host, warm_up: int, seconds: int) -> Sample:
    argv = [WORKLOADS, "download", f"{server.ipv4}:{PORT}", str(warm_up), str(seconds)]
    times, peak = [], 0
    with TcpEcho(client, server) as second:
        process = client.popen(argv, stdout=subprocess.PIPE)
        time.sleep(warm_up)
        end = time.monotonic() + seconds * 0.9
        while time.monotonic() < end:
            peak = proc_field(process.pid, "status", "VmHWM")
            times.append(round_trip(second.exchange))
            time.sleep(0.003)  # back to back, most samples would fall in the moments when the queue is empty
    return json.loads(process.communicate(timeout=PATIENCE)[0]) | {"second": statistics.median(times), "peak": peak}


def _after_outage(seconds: float) -> Sample:
    """All three send just after the link has gone, and each is timed from its return until that has arrived."""
    with slow_hosts(delay=15) as (a, b), TcpEcho(b, a) as tcp, ThreadPoolExecutor(3) as pool:
        alice = advertise(a, "--patience", 30)
        bob = connect(b, a.ipv4, "--patience", 30)
        carol, dave = chat(a, "carol", *IMPATIENT, type_="room"), chat(b, "dave", *IMPATIENT, type_="room")
        for program in (alice, bob, carol, dave):
            program.wait_for("state", state="connected")
        a.partition()
        for program in (bob, dave):
            program.send("back")
        arrivals = {
            "session": pool.submit(_time_when, lambda: alice.wait_for("message")),
            "group": pool.submit(_time_when, lambda: carol.wait_for("message")),
            "tcp": pool.submit(_time_when, tcp.send_one_way),
        }
        time.sleep(seconds)
        healed = time.monotonic()  # packets pass before the call returns
        a.heal()
        return {key: arrival.result(peertool.PATIENCE) - healed for key, arrival in arrivals.items()}


def _time_when(wait: Callable[[], object]) -> float:
    wait()
    return time.monotonic()
