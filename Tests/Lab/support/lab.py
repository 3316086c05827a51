"""Isolated test LANs built from Linux network namespaces.

Needs root, iproute2 and util-linux; faults need nftables, captures need tcpdump,
and Avahi hosts need avahi-daemon and dbus. Nothing is linked to the real network.

    with Lab(2) as lab:
        a, b = lab.hosts
        a.start_avahi([Service("Demo", "_demo._tcp", 4000)])
        b.start_avahi()
        print(b.run(["avahi-browse", "-rtp", "_demo._tcp"]).stdout)
"""

from __future__ import annotations

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

Argv = Sequence[str | Path]

_SUBNETS = ("192.0.2", "198.51.100", "203.0.113")  # RFC 5737, one per LAN
_EXIT_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
_lab_ids = itertools.count()

# Holds a host's mount and UTS namespaces open until its stdin closes.
_HOLDER = """set -e
mount -t tmpfs tmpfs /run
echo "$1" > /proc/sys/kernel/hostname
cd /proc/sys/net/ipv6/conf/default
echo 0 > accept_dad
echo 0 > router_solicitations
echo ready
exec cat"""

_DBUS_CONFIG = """<busconfig>
  <listen>unix:path=/run/dbus/system_bus_socket</listen>
  <auth>EXTERNAL</auth>
  <policy context="default">
    <allow user="*"/><allow own="*"/>
    <allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>"""


class LabError(RuntimeError):
    """A command failed or a helper process did not come up."""


@dataclass(frozen=True)
class Service:
    """A DNS-SD service for Avahi to publish."""

    name: str
    type: str
    port: int
    txt: Mapping[str, str] = field(default_factory=dict)

    def to_xml(self) -> str:
        txt = "".join(f"<txt-record>{escape(f'{k}={v}')}</txt-record>" for k, v in self.txt.items())
        return (
            f"<service-group><name>{escape(self.name)}</name><service>"
            f"<type>{escape(self.type)}</type><port>{self.port}</port>{txt}"
            "</service></service-group>"
        )


@dataclass(frozen=True)
class Lan:
    """A bridge, alone in its own namespace."""

    index: int
    netns: str


@dataclass(frozen=True)
class Link:
    """One interface of a host."""

    lan: Lan
    name: str
    ipv4: str
    ipv6: str  # link-local, without a zone


class Host:
    """A machine with its own network stack, host name and /run."""

    def __init__(self, lab: Lab, number: int) -> None:
        self.name = f"h{number}"
        self.links: list[Link] = []
        self.netns = lab._add_netns(self.name)
        self.dir = lab.dir / self.name  # configuration and logs
        self.home = self.dir / "home"
        self.home.mkdir(parents=True)
        self.dbus: subprocess.Popen[str] | None = None
        self._lab, self._number = lab, number
        self._loss, self._partitioned = 0.0, False
        enter = ["ip", "netns", "exec", self.netns, "unshare", "--mount", "--uts"]
        self._holder = lab._spawn(
            [*enter, "sh", "-c", _HOLDER, "sh", self.name], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        _await_line(self._holder)
        _ip(self.netns, "link set lo up")

    @property
    def ipv4(self) -> str:
        return self.links[0].ipv4

    @property
    def ipv6(self) -> str:
        return self.links[0].ipv6

    def join(self, lan: Lan, *, default_route: bool = False, multicast_route: bool = False) -> Link:
        """Plug the next ethN into `lan`. Both optional routes are IPv4 and on-link."""
        n, dev = self._number, f"eth{len(self.links)}"
        link = Link(lan, dev, f"{_SUBNETS[lan.index]}.{n}", f"fe80::{lan.index + 1}:{n:x}")
        _ip(
            lan.netns,
            f"link add {self.name} type veth peer name {dev} netns {self.netns}",
            f"link set {self.name} master br0 up",
        )
        _ip(
            self.netns,
            f"link set {dev} address 02:00:00:00:{lan.index:02x}:{n:02x} addrgenmode none",
            f"addr add {link.ipv4}/24 dev {dev}",
            f"addr add {link.ipv6}/64 dev {dev} nodad",
            f"link set {dev} up",
            *([f"route add default dev {dev}"] if default_route else []),
            *([f"route add 224.0.0.0/4 dev {dev}"] if multicast_route else []),
        )
        # Carrier arrives asynchronously; until then frames are dropped.
        for _ in polling(f"{self.name} {dev}", 10):
            port = _check(["ip", "-n", lan.netns, "-d", "link", "show", self.name])
            if "state forwarding" in port and "state UP" in self.run(["ip", "link", "show", dev]).stdout:
                break
        self.links.append(link)
        if self._loss or self._partitioned:
            self._apply_faults()
        return link

    def popen(self, argv: Argv, **options: Any) -> subprocess.Popen[str]:
        """Start a program here, in text mode. The returned pid is the program's own."""
        cwd = Path(options.pop("cwd", ".")).absolute()
        options["env"] = self._with_own_home(options.get("env", os.environ))
        enter = ["nsenter", f"--target={self._holder.pid}", "--net", "--mount", "--uts", f"--wdns={cwd}"]
        return self._lab._spawn([*enter, "--", *argv], **options)

    def _with_own_home(self, environment: Mapping[str, str]) -> dict[str, str]:
        """Keeps programs out of the real user's files. What a test has set itself stays."""
        inherited = {item for item in os.environ.items() if item[0] == "HOME" or item[0].startswith("XDG_")}
        return {"HOME": str(self.home), **dict(environment.items() - inherited)}

    def run(self, argv: Argv, *, timeout: float = 30, check: bool = True) -> subprocess.CompletedProcess[str]:
        """Run a program here to its end and capture its output."""
        process = self.popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        try:
            out, err = process.communicate(timeout=timeout)
        finally:
            stop(process, signal.SIGKILL)
        if check and process.returncode:
            raise LabError(f"{self.name}: {list(argv)} exited {process.returncode}: {err.strip()}")
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def unplug(self, link: Link | None = None) -> None:
        """Take the carrier from a link, by default eth0, as pulling its cable would."""
        link = link or self.links[0]
        _ip(link.lan.netns, f"link set {self.name} down")
        for _ in polling(f"{self.name} to lose its carrier"):
            if "NO-CARRIER" in self.run(["ip", "link", "show", link.name]).stdout:
                break

    def change_addresses(self) -> None:
        """Give eth0 a new IPv4 and a new IPv6 address, and take the old ones away."""
        old, n = self.links[0], self._number + 100
        new = replace(old, ipv4=f"{_SUBNETS[old.lan.index]}.{n}", ipv6=f"fe80::{old.lan.index + 1}:{n:x}")
        # Otherwise the new IPv4 address would go with the old one, and the routes with both.
        self.run(["sh", "-c", "echo 1 > /proc/sys/net/ipv4/conf/eth0/promote_secondaries"])
        _ip(
            self.netns,
            f"addr add {new.ipv4}/24 dev eth0",
            f"addr add {new.ipv6}/64 dev eth0 nodad",
            f"addr del {old.ipv4}/24 dev eth0",
            f"addr del {old.ipv6}/64 dev eth0",
        )
        self.links[0] = new

    def reset_connections(self) -> None:
        """Abort every TCP connection: programs here get an error, and the other ends a reset."""
        if not self.run(["ss", "--kill", "-Htn", "state", "established"]).stdout:
            raise LabError(f"{self.name} has no connection to reset")

    def firewall(self, hook: str, rule: str) -> None:
        """Add an nftables rule to this host's own `input` or `output` hook."""
        chain = f"chain {hook} {{\n type filter hook {hook} priority 0\n {rule}\n }}"
        _check(["ip", "netns", "exec", self.netns, "nft", "-f", "-"], f"table inet firewall {{\n {chain}\n}}\n")

    def loss(self, percent: float) -> None:
        """Drop this share of frames in each direction, on every link."""
        if not 0 <= percent <= 100:
            raise ValueError("percent must be between 0 and 100")
        self._loss = percent
        self._apply_faults()

    def partition(self) -> None:
        """Drop every frame to and from this host; its links stay up."""
        self._partitioned = True
        self._apply_faults()

    def heal(self) -> None:
        """Undo `partition`. A rate set with `loss` stays."""
        self._partitioned = False
        self._apply_faults()

    def outage(self, seconds: float) -> None:
        self.partition()
        time.sleep(seconds)
        self.heal()

    def _apply_faults(self) -> None:
        # Filtering on the bridge keeps drops silent, as on a real network.
        share = 10_000 if self._partitioned else round(self._loss * 100)
        drop = "drop" if share == 10_000 else f"numgen random mod 10000 < {share} drop"
        table = f"table bridge {self.name}"
        script = f"{table}\ndelete {table}\n"
        if share:
            script += (
                f"{table} {{\n chain faults {{\n type filter hook forward priority 0\n"
                f' iifname "{self.name}" {drop}\n oifname "{self.name}" {drop}\n }}\n}}\n'
            )
        for link in self.links:
            _check(["ip", "netns", "exec", link.lan.netns, "nft", "-f", "-"], script)

    def start_avahi(
        self, services: Sequence[Service] = (), *, config: Mapping[str, str] | None = None, settle: bool = True
    ) -> subprocess.Popen[str]:
        """Start avahi-daemon, logging to `dir`/avahi.log. `config` overrides [server] keys.

        Returns once the host name and services are probed or, without `settle`,
        as soon as clients can connect. May be called again after the daemon ends.
        """
        etc = self.dir / "avahi"
        (etc / "services").mkdir(parents=True, exist_ok=True)
        for stale in (etc / "services").iterdir():
            stale.unlink()
        for i, service in enumerate(services):
            (etc / "services" / f"{i}.service").write_text(service.to_xml(), encoding="utf-8")
        # The rate limit is the one in the stock avahi-daemon.conf.
        server = {"deny-interfaces": "lo", "ratelimit-interval-usec": "1000000", "ratelimit-burst": "1000"}
        (etc / "avahi-daemon.conf").write_text(
            "[server]\n"
            + "".join(f"{k}={v}\n" for k, v in {**server, **(config or {})}.items())
            + "[wide-area]\nenable-wide-area=no\n[publish]\npublish-hinfo=no\npublish-workstation=no\n"
        )
        if self.dbus is None:
            bus = self.dir / "dbus.conf"
            bus.write_text(_DBUS_CONFIG)
            self.run(["mkdir", "/run/dbus"])
            self.run(["mount", "--bind", etc, "/etc/avahi"])
            argv = ["dbus-daemon", f"--config-file={bus}", "--nofork", "--print-address"]
            with (self.dir / "dbus.log").open("w") as log:
                self.dbus = self.popen(argv, stdout=subprocess.PIPE, stderr=log)
            _await_line(self.dbus)
        ready = {"enumeration completed": 1}
        if settle:
            ready = {"Server startup complete": 1, "successfully established": len(services)}
        argv = ["avahi-daemon", "--no-drop-root", "--no-chroot", "--no-rlimits"]
        return self._start_logged(argv, self.dir / "avahi.log", ready)

    def capture(
        self, path: str | Path, expression: str = "udp port 5353", *, interface: str = "eth0"
    ) -> subprocess.Popen[str]:
        """Record to a pcap file until `stop` is called on the result or the lab closes."""
        argv = ["tcpdump", "-nU", "--immediate-mode", "-s9216", "-B32768", "-Zroot", "-i", interface]
        log = self.dir / f"{Path(path).name}.log"
        return self._start_logged([*argv, "-w", path, expression], log, {"listening on": 1})

    def _start_logged(self, argv: Argv, log: Path, ready: Mapping[str, int]) -> subprocess.Popen[str]:
        """Start a program and wait until each phrase in `ready` is logged that many times."""
        with log.open("w") as file:
            process = self.popen(argv, stdout=file, stderr=file)
        for _ in polling(f"{argv[0]} on {self.name}", 60):
            text = log.read_text(errors="replace")
            if all(text.count(phrase) >= count for phrase, count in ready.items()):
                break
            if process.poll() is not None or "Failed to add service" in text:
                raise LabError(f"{argv[0]} failed on {self.name}: {log.read_text(errors='replace')}")
        return process


class Lab:
    """One LAN of `hosts` hosts. Leaving the block removes all that was made in it."""

    def __init__(self, hosts: int = 2, *, default_route: bool = False, multicast_route: bool = False) -> None:
        self.hosts: list[Host] = []
        self.lans: list[Lan] = []
        self._size = hosts
        self._routes = {"default_route": default_route, "multicast_route": multicast_route}
        self._prefix = f"lab{os.getpid()}-{next(_lab_ids)}"
        self._undo = ExitStack()

    def __enter__(self) -> Lab:
        try:
            if threading.current_thread() is threading.main_thread():
                for number in _EXIT_SIGNALS:
                    self._undo.callback(signal.signal, number, signal.signal(number, _exit_on_signal))
            self.dir = Path(tempfile.mkdtemp(prefix=f"{self._prefix}-"))
            self._undo.callback(shutil.rmtree, self.dir, ignore_errors=True)
            self.add_lan()
            for _ in range(self._size):
                self.add_host()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with _signals_deferred():
            self._undo.close()

    def add_lan(self) -> Lan:
        """Add an empty LAN; connect hosts with `Host.join` or `add_host`."""
        if len(self.lans) == len(_SUBNETS):
            raise LabError(f"at most {len(_SUBNETS)} LANs")
        lan = Lan(len(self.lans), self._add_netns(f"lan{len(self.lans)}"))
        quiet = "echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6"  # the switch itself sends nothing
        _check(["ip", "netns", "exec", lan.netns, "sh", "-c", quiet])
        _ip(lan.netns, "link add br0 up type bridge mcast_snooping 0")
        self.lans.append(lan)
        return lan

    def add_host(self, lan: Lan | None = None, *, plugged: bool = True) -> Host:
        """Add a host to `lan`, by default the first. One that is not `plugged` has only loopback."""
        if len(self.hosts) == 254:
            raise LabError("at most 254 hosts")
        host = Host(self, len(self.hosts) + 1)
        self.hosts.append(host)
        if plugged:
            host.join(lan or self.lans[0], **self._routes)
        return host

    def run_on_switch(self, lan: Lan, argv: Argv, stdin: str = "") -> str:
        """Run a program to its end beside the bridge of `lan`, and return its output."""
        return _check(["ip", "netns", "exec", lan.netns, *argv], stdin)

    def start_on_switch(self, lan: Lan, argv: Argv, **options: Any) -> subprocess.Popen[str]:
        """Start a program beside the bridge of `lan`. It is stopped when the lab closes."""
        return self._spawn(["ip", "netns", "exec", lan.netns, *argv], **options)

    def _add_netns(self, suffix: str) -> str:
        name = f"{self._prefix}-{suffix}"
        with _signals_deferred():
            _check(["ip", "netns", "add", name])
            self._undo.callback(_delete_netns, name)
        return name

    def _spawn(self, argv: Argv, **options: Any) -> subprocess.Popen[str]:
        options = {"stdin": subprocess.DEVNULL, "text": True, **options, "start_new_session": True}
        process: subprocess.Popen[str] = subprocess.Popen(argv, **options)
        self._undo.enter_context(process)  # closes its pipes
        self._undo.callback(stop, process)
        return process


def stop(process: subprocess.Popen[str], number: int = signal.SIGTERM) -> None:
    """Signal a lab process and its group; kill them if it outlives three seconds."""
    for attempt in (number, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, attempt)
            with suppress(subprocess.TimeoutExpired):
                process.wait(3)


def _delete_netns(name: str) -> None:
    # Descendants that detached from their process group are still listed here.
    for pid in _check(["ip", "netns", "pids", name]).split():
        with suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)
    _check(["ip", "netns", "delete", name])


def _check(argv: Argv, stdin: str = "") -> str:
    done = subprocess.run(argv, input=stdin, capture_output=True, text=True, timeout=30, check=False)
    if done.returncode:
        raise LabError(f"{list(argv)} exited {done.returncode}: {done.stderr.strip()}")
    return done.stdout


def _ip(netns: str, *commands: str) -> None:
    _check(["ip", "-n", netns, "-batch", "-"], "\n".join(commands) + "\n")


def _await_line(process: subprocess.Popen[str]) -> None:
    if not (process.stdout and process.stdout.readline()):
        raise LabError(f"{process.args!r} did not start")


def polling(what: str, timeout: float = 30, *, interval: float = 0.01) -> Iterator[None]:
    """Yield again and again until the caller breaks out; fail once `timeout` has passed."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        yield
        time.sleep(interval)
    raise LabError(f"timed out waiting for {what}")


def _exit_on_signal(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)


@contextmanager
def _signals_deferred() -> Iterator[None]:
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, (*_EXIT_SIGNALS, signal.SIGINT))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
