"""Gives a lab host a delayed, jittery or rate-limited link. Needs vde-switch, vde-wirefilter and tc.

    slow_link(lab, a, delay=15, jitter=5)                 # each way, so the round trip is 30 ms
    slow_link(lab, a, delay=15, mbit=10, queue_ms=1000)   # a bottleneck with a deep queue, both ways
    use_cubic(a, b)

`Host.loss` and `Host.partition` go on working. The delay is made in user space, because not every kernel has netem:

    host eth0 - hN [near bridge] tap a = wirefilter = tap b [far bridge] veth x - y [br0]
"""

from __future__ import annotations

import ipaddress
import subprocess

from lab import Host, Lab, Lan, polling

# Both programs end when their standard input does.
_QUIET = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
# Their socket holds under 100 packets, and drops more. On a fast link they must neither wait for a core nor get bursts.
_URGENT = ["nice", "-n", "-20"]
_FAST_MBIT = 100


def slow_link(
    lab: Lab, host: Host, *, delay: int, jitter: int = 0, mbit: float | None = None, queue_ms: int = 200
) -> None:
    """Slow every link of `host`, once. `delay` and `jitter` (plus or minus, never reordering) are ms each way."""
    for link in host.links:
        _splice_taps(lab, link.lan, host.name)
        _join_taps(lab, link.lan, host.name, f"{delay}+{jitter}" if jitter else str(delay))
        if mbit:
            # Both queues sit behind a tap, so the sending kernel cannot see them and hold back (TCP small queues).
            bucket = f"rate {round(mbit * 1000)}kbit burst {max(3200, round(mbit * 500))} latency {queue_ms}ms"
            for device in (host.name, f"{host.name}x"):
                lab.run_on_switch(link.lan, f"tc qdisc add dev {device} root tbf {bucket}".split())
        if mbit and mbit > _FAST_MBIT:
            pace = f"rate {round(mbit * 1.25)}mbit burst 15k limit 20mb"
            lab.run_on_switch(link.lan, f"tc qdisc add dev {host.name}a root tbf {pace}".split())


def use_cubic(*hosts: Host) -> None:
    """Most machines run cubic, which fills queues and backs off at every loss. A kernel's default may be BBR."""
    for host in hosts:
        for link in host.links:
            # A namespace may not be free to change its default. These routes outrank the kernel's own and, unlike
            # those, outlive an address.
            for half in ipaddress.ip_interface(f"{link.ipv4}/24").network.subnets():
                host.run(f"ip route add {half} dev {link.name} congctl cubic".split())
            host.run(f"ip -6 route append fe80::/64 dev {link.name} metric 1 congctl cubic".split())


def wifi(lab: Lab, round_trip: int, *, mbit: float | None = None) -> None:
    """Put a link like poor Wi-Fi between the first host and the others: jitter, 1 % loss each way, and cubic."""
    slow_link(lab, lab.hosts[0], delay=round_trip // 2, jitter=round_trip // 6, mbit=mbit)
    lab.hosts[0].loss(1)
    use_cubic(*lab.hosts)


def _splice_taps(lab: Lab, lan: Lan, port: str) -> None:
    commands = [
        *(f"tuntap add {port}{end} mode tap" for end in "ab"),
        *(f"link set {port}{end} txqueuelen 10000" for end in "ab"),
        *(f"link add {port}{end} up type bridge mcast_snooping 0" for end in ("near", "far")),
        f"link add {port}x type veth peer name {port}y",
        f"link set {port} master {port}near",
        f"link set {port}a master {port}near up",
        f"link set {port}b master {port}far up",
        f"link set {port}x master {port}far up",
        f"link set {port}y master br0 up",
    ]
    lab.run_on_switch(lan, ["ip", "-batch", "-"], "\n".join(commands) + "\n")


def _join_taps(lab: Lab, lan: Lan, port: str, delay: str) -> None:
    hub = lab.dir / f"{port}-{lan.index}.vde"
    lab.run_on_switch(lan, ["tee", "/proc/sys/net/unix/max_dgram_qlen"], "1000")
    lab.start_on_switch(lan, [*_URGENT, "vde_switch", "--hub", "--tap", f"{port}a", "--sock", hub], **_QUIET)
    for _ in polling("vde_switch"):
        if (hub / "ctl").exists():
            break
    lab.start_on_switch(lan, [*_URGENT, "wirefilter", "-v", f"{hub}:tap://{port}b", "-d", delay], **_QUIET)
    for end in "abxy":
        for _ in polling(f"{port}{end} to forward"):
            if "state forwarding" in lab.run_on_switch(lan, ["bridge", "link", "show", "dev", port + end]):
                break
