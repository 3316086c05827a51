"""Records the captures in this folder in the lab, and writes tshark's reading beside each. Needs root.

    .build/venv/bin/python Fixtures/Captures/record.py [NAME]...

In each story one host publishes a service, a second claims the same name and has to rename, a third asks with
dig, and the publishers say goodbye. Everything is captured, so that the files also hold traffic to skip.
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "Tests/Lab/support"))

import peertool  # noqa: E402
import tshark  # noqa: E402
from lab import Host, Lab, Service, stop  # noqa: E402

# Starts a publisher, waits until it has a name, and returns what stops it.
Publisher = Callable[[Host], Callable[[], object]]
ANNOUNCING_SECONDS = 1.5


def avahi(host: Host) -> Callable[[], object]:
    return partial(stop, host.start_avahi([Service("Café 2.1", "_demo._tcp", 4000, {"path": "/", "empty": ""})]))


def zeroconf(host: Host, padding: int = 0) -> Callable[[], object]:
    argv = [sys.executable, HERE / "zeroconf_publisher.py", host.name, host.ipv4, host.ipv6, str(padding)]
    peer = peertool.Program(host, argv)
    peer.wait_for("published")
    return lambda: (peer.close_input(), peer.wait())


def vicinity(host: Host) -> Callable[[], object]:
    words = ["publish", "demo", "--name", "Café 2.1", "--port", "4000", "--txt", "path=/", "--txt", "flag", "--json"]
    peer = peertool.start(host, *words, "--subtype", "printer")
    peer.wait_for("published")
    return peer.stop


def record(path: Path, publish: Publisher, *, publishers: int = 2, interface: str = "eth0", form: str = "pcap") -> None:
    with Lab(publishers + 1, multicast_route=True) as lab:
        observer, *hosts = lab.hosts
        recording = lab.dir / "recording.pcap"
        tcpdump = observer.capture(recording, "ip or ip6", interface=interface)
        stoppers = []
        for host in hosts:
            stoppers.append(publish(host))
            time.sleep(ANNOUNCING_SECONDS)
        observer.run(["dig", "+notcp", "+ignore", "-p", "5353", f"@{hosts[0].ipv4}", "_demo._tcp.local", "PTR"])
        for stopper in stoppers:
            stopper()
        time.sleep(0.5)
        stop(tcpdump)
        subprocess.run(["editcap", "-F", form, recording, path], check=True)
    lines = [json.dumps(datagram, ensure_ascii=False, separators=(",", ":")) for datagram in tshark.dissect(path)]
    path.with_suffix(".tshark.jsonl").write_text("\n".join(lines) + "\n", encoding="utf-8")


STORIES: dict[str, Callable[[Path], None]] = {
    "avahi.pcap": partial(record, publish=avahi),
    "zeroconf.pcapng": partial(record, publish=zeroconf, form="pcapng"),
    # A TXT record above the MTU, which the kernel fragments; "any" gives Linux SLL2 frames.
    "fragments.pcap": partial(
        record, publish=partial(zeroconf, padding=8), publishers=1, interface="any", form="nsecpcap"
    ),
    "vicinity.pcap": partial(record, publish=vicinity),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STORIES:
        STORIES[name](HERE / name)
