"""Round trips and throughput of an encrypted session, beside the same link without one."""

from __future__ import annotations

import json
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import peertool
from lab import Argv, Host, Lab, polling, stop
from measuring import (
    PATIENCE,
    TYPE,
    WORKLOADS,
    Figure,
    Plan,
    Sample,
    Sampler,
    Stopwatch,
    duration,
    printed_sample,
    rate,
    side_by_side,
)
from probes import proc_field

PORT = "4000"
ASYNCIO = [sys.executable, str(Path(__file__).with_name("asyncio_pair.py"))]


def round_trip(plan: Plan) -> list[Figure]:
    direct = _workload("round-trip", plan.seconds, flags=["--on-network-thread"])
    contenders = [direct, _workload("round-trip", plan.seconds), _multipeer(plan.seconds), _sockperf()]
    ours, default, multipeer, plain = (each["median"] for each in side_by_side(plan.runs, *contenders))
    sockperf, async_api = f"sockperf: {duration(plain)}", f"the async API: {duration(default)}"
    return [
        Figure("Encrypted round trip of 64 bytes, on `networkExecutor`", duration(ours), sockperf, ours / plain, 3),
        Figure("... on Swift's default executor", duration(default), sockperf, default / plain, 2),
        Figure("... through `VicinityMultipeer`", duration(multipeer), async_api, multipeer / default, 1.5),
    ]


def pipe(plan: Plan) -> list[Figure]:
    ours, link, cipher = side_by_side(plan.runs, _pipe(plan.size(2 << 30)), _iperf3(), nullcontext(_openssl))
    a, link_rate, cipher_rate = ours["rate"] / 1e9, link["rate"] / 1e9, cipher["rate"] / 1e9
    ceiling = 1 / (1 / link_rate + 1 / cipher_rate)
    theirs = f"ceiling: {ceiling:.2f} GB/s (iperf3 {link_rate:.2f}, openssl {cipher_rate:.2f})"
    return [Figure("Encrypted stream through `--pipe`", f"{a:.2f} GB/s", theirs, a / ceiling, 0.7, more_is_better=True)]


def messages(plan: Plan) -> list[Figure]:
    ours, theirs = side_by_side(plan.runs, _workload("messages", plan.size(2_000_000)), _asyncio(plan.size(300_000)))
    a, b = ours["rate"], theirs["rate"]
    return [Figure("64-byte messages one way", rate(a), f"asyncio: {rate(b)}", a / b, 10, more_is_better=True)]


def under_load(plan: Plan) -> list[Figure]:
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        file.truncate(plan.size(1 << 30))
        (ours,) = side_by_side(plan.runs, _workload("under-load", plan.seconds, file.name))
    sending = (4 << 20) / ours["fileRate"]
    allowed = 5 * ours["idle"] + sending
    theirs = f"5 × {duration(ours['idle'])} idle + {duration(sending)} for 4 MiB"
    work = "Round trip during a file transfer, p99"
    return [Figure(work, duration(ours["loaded"]), theirs, ours["loaded"] / allowed, 1)]


def wait_for_port(host: Host) -> None:
    for _ in polling("a server to listen"):
        if host.run(["ss", "-Hltn", f"sport = {PORT}"]).stdout:
            break


@contextmanager
def serving(server: Argv) -> Iterator[tuple[Host, Host]]:
    """Two hosts, the first running `server` on PORT."""
    with Lab(2) as lab:
        a, b = lab.hosts
        process = a.popen(server, stdout=subprocess.DEVNULL)
        wait_for_port(a)
        yield a, b
        stop(process, signal.SIGKILL)


@contextmanager
def _workload(name: str, *words: peertool.Word, flags: Argv = ()) -> Iterator[Sampler]:
    # A lab host's /run is in memory, so the disk stays out of the figures.
    with serving([WORKLOADS, "serve", PORT, "/run", *flags]) as (a, b):
        yield lambda: printed_sample(b, [WORKLOADS, name, f"{a.ipv4}:{PORT}", *words, *flags])


@contextmanager
def _multipeer(seconds: float) -> Iterator[Sampler]:
    program = WORKLOADS.with_name("multipeer-echo")
    with Lab(2) as lab:
        a, b = lab.hosts
        a.popen([program], stdout=subprocess.DEVNULL)
        yield lambda: printed_sample(b, [program, seconds])


@contextmanager
def _asyncio(count: int) -> Iterator[Sampler]:
    with serving([*ASYNCIO, "serve", PORT]) as (a, b):
        yield lambda: printed_sample(b, [*ASYNCIO, "send", a.ipv4, PORT, str(count)])


@contextmanager
def _sockperf() -> Iterator[Sampler]:
    def sample() -> Sample:
        text = b.run(["sockperf", "ping-pong", "--tcp", "-i", a.ipv4, "-p", PORT, "-m64", "-t1", "--full-rtt"]).stdout
        return {"median": float(re.findall(r"percentile 50.000 = *([\d.]+)", text)[0]) / 1e6}

    with serving(["sockperf", "server", "--tcp", "-p", PORT]) as (a, b):
        yield sample


@contextmanager
def _iperf3() -> Iterator[Sampler]:
    def sample() -> Sample:
        report = json.loads(b.run(["iperf3", "--client", a.ipv4, "--port", PORT, "--time", "1", "--json"]).stdout)
        return {"rate": report["end"]["sum_received"]["bits_per_second"] / 8}

    with serving(["iperf3", "--server", "--port", PORT]) as (a, b):
        yield sample


def _openssl() -> Sample:
    argv = ["openssl", "speed", "-mr", "-elapsed", "-seconds", "1", "-bytes", "16384", "-evp", "aes-256-gcm"]
    text = subprocess.run(argv, capture_output=True, text=True, check=True, timeout=PATIENCE).stdout
    return {"rate": float(re.findall(r"^\+F:.*:([\d.]+)$", text, re.MULTILINE)[0])}


@contextmanager
def _pipe(size: int) -> Iterator[Sampler]:
    def sample() -> Sample:
        written = proc_field(server.process.pid, "io", "wchar")
        zeros.seek(0)
        argv = [peertool.BINARY, "connect", "--address", f"{a.ipv4}:{PORT}", "--pipe", "--json"]
        watch = Stopwatch(b, argv, stdin=zeros, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        start = watch.time_of('"connected"')
        seconds = watch.time_of('"notConnected"') - start
        if watch.process.wait(PATIENCE):
            raise RuntimeError(f"connect failed: {watch.lines}")
        server.wait_for("state", state="notConnected")
        if proc_field(server.process.pid, "io", "wchar") - written < size:
            raise RuntimeError("the stream arrived incomplete")
        return {"rate": size / seconds}

    with Lab(2) as lab, tempfile.TemporaryFile(dir="/dev/shm", buffering=0) as zeros:
        a, b = lab.hosts
        zeros.truncate(size)
        words = ["advertise", TYPE, "--port", PORT, "--accept", "all", "--pipe", "--json"]
        server = peertool.start(a, *words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        server.wait_for("published")
        yield sample
