"""Shared state beside etcd, each with three members on hosts of their own."""

from __future__ import annotations

import http.client
import json
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial

from grpc_programs import build, make_certificate
from lab import Argv, Host, Lab, polling, stop
from measuring import PATIENCE, WORKLOADS, Figure, Plan, Sample, Sampler, duration, rate, side_by_side
from probes import Traffic, inside, resident_memory

Process = subprocess.Popen[str]
MOST_FAULTS = 5
MIB = 1 << 20


@dataclass(frozen=True)
class Cluster:
    """The leader comes first. The client runs on a follower's host."""

    hosts: list[Host]
    members: list[Process]
    client: Process

    def tell(self, command: str) -> None:
        assert self.client.stdin
        self.client.stdin.write(command + "\n")
        self.client.stdin.flush()

    def act(self, in_flight: int, seconds: float) -> Sample:
        self.tell(f"actions {in_flight} {seconds}")
        return _next_sample(self.client)


def actions(plan: Plan) -> list[Figure]:
    with _vicinity() as ours, _etcd(asks_leader=True) as theirs:
        turns = [partial(cluster.act, count, plan.seconds) for count in (1, 64) for cluster in (ours, theirs)]
        one, their_one, crowd, their_crowd = side_by_side(plan.runs, *map(nullcontext, turns))
    a, b, c, d = one["median"], their_one["median"], crowd["rate"], their_crowd["rate"]
    return [
        Figure("Round trip of an action on a shared state", duration(a), f"etcd: {duration(b)}", a / b, 0.5),
        Figure("Actions with 64 in flight", rate(c), f"etcd: {rate(d)}", c / d, 2, more_is_better=True),
    ]


def new_host(plan: Plan) -> list[Figure]:
    faults: list[tuple[str, int, Callable[[Cluster], None]]] = [
        ("From a host's kill to the next answer", 1, lambda cluster: stop(cluster.members[0], signal.SIGKILL)),
        ("... from its link going silent", 4, lambda cluster: cluster.hosts[0].partition()),
    ]
    figures = []
    for work, limit, fault in faults:
        contenders = [_gap(_vicinity, fault), _gap(partial(_etcd, asks_leader=False), fault)]
        ours, theirs = (each["gap"] for each in side_by_side(min(plan.runs, MOST_FAULTS), *contenders))
        figures.append(Figure(work, duration(ours), f"{limit} s (etcd: {duration(theirs)})", ours / limit, 1))
    return figures


def large_model(plan: Plan) -> list[Figure]:
    with _vicinity(kib=1024) as cluster:
        meters = [Traffic(host) for host in cluster.hosts]
        sample = cluster.act(1, 2 * plan.seconds)
        size = sum(meter.bytes for meter in meters) / sample["count"] / 2
    ours = f"{size:,.0f} bytes, in {duration(sample['median'])}"
    return [Figure("An action on a model of 1 MiB, on the wire for each member", ours, "4,000 bytes", size / 4000, 1)]


def memory(plan: Plan) -> list[Figure]:
    def after(rounds: int) -> tuple[float, float]:
        # In rounds, since the caller keeps the time of each action of one.
        count = sum(cluster.act(64, plan.seconds)["count"] for _ in range(rounds))
        return count, max(resident_memory(member.pid) for member in cluster.members) / MIB

    with _vicinity() as cluster:
        # The allocator takes some seconds to reach its working size.
        (first, early), (more, late) = after(15), after(30)
    work = f"A member's memory after {first + more:,.0f} actions"
    return [Figure(work, f"{late:.1f} MiB", f"after {first:,.0f}: {early:.1f} MiB", late / early, 1.1)]


def _gap(
    start: Callable[[], AbstractContextManager[Cluster]], fault: Callable[[Cluster], None]
) -> AbstractContextManager[Sampler]:
    def sample() -> Sample:
        with start() as cluster:
            cluster.tell("gap")
            time.sleep(0.3)  # so that the fault strikes a stream of actions
            fault(cluster)
            gap = _next_sample(cluster.client)
            for member in cluster.members:
                stop(member, signal.SIGKILL)  # etcd would take seconds to look for a successor
            return gap

    return nullcontext(sample)


@contextmanager
def _vicinity(kib: int = 0) -> Iterator[Cluster]:
    with Lab(3) as lab:
        commands = [["hold-state", str(kib)], ["hold-state"], ["play"]]
        members = [_ready(host, [WORKLOADS, *words]) for host, words in zip(lab.hosts, commands, strict=True)]
        yield Cluster(lab.hosts, members, members[2])


@contextmanager
def _etcd(*, asks_leader: bool) -> Iterator[Cluster]:
    client, (certificate, key) = build("etcd_client", "etcd"), make_certificate()
    with Lab(3) as lab:
        peers = {host: f"https://{host.ipv4}:2380" for host in lab.hosts}
        servers = {}
        for host, own in peers.items():
            options = {
                "name": host.name,
                "data-dir": "/run/etcd",  # a tmpfs
                "initial-cluster": ",".join(f"{each.name}={url}" for each, url in peers.items()),
                "listen-peer-urls": own,
                "initial-advertise-peer-urls": own,
                "peer-auto-tls": "true",
                "listen-client-urls": f"https://{host.ipv4}:2379",
                "advertise-client-urls": f"https://{host.ipv4}:2379",
                "cert-file": certificate,
                "key-file": key,
                "listen-metrics-urls": "http://127.0.0.1:2381",
            }
            argv = ["etcd", *(f"--{name}={value}" for name, value in options.items())]
            servers[host] = host.popen(argv, stderr=subprocess.DEVNULL, env={"PATH": "/usr/bin"})
        leader = next(host for _ in polling("a leader of etcd", interval=0.1) for host in lab.hosts if _leads(host))
        hosts = sorted(lab.hosts, key=lambda host: host is not leader)
        endpoint = f"{hosts[0 if asks_leader else 2].ipv4}:2379"
        yield Cluster(hosts, [servers[host] for host in hosts], _ready(hosts[2], [client, endpoint, certificate]))


def _leads(host: Host) -> bool:
    with inside(host), suppress(OSError):
        connection = http.client.HTTPConnection("127.0.0.1", 2381, timeout=1)
        connection.request("GET", "/metrics", headers={"Connection": "close"})
        return b"\netcd_server_is_leader 1" in connection.getresponse().read()
    return False


def _ready(host: Host, argv: Argv) -> Process:
    process = host.popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    _next_sample(process)
    return process


def _next_sample(process: Process) -> Sample:
    assert process.stdout
    if not select.select([process.stdout], [], [], PATIENCE)[0]:
        raise RuntimeError(f"{process.args!r} printed nothing")
    return json.loads(process.stdout.readline())
