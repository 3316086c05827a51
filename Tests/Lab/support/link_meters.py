"""Measures a link with plain TCP, as a yardstick for sessions on it."""

from __future__ import annotations

import json
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from lab import Host
from peertool import PATIENCE, Program
from probes import inside
from session_setup import listen


class TcpEcho:
    """A connection from `client` to `server`, which sends every byte back."""

    def __init__(self, client: Host, server: Host) -> None:
        with listen(server, 0) as listener:
            with inside(client):
                self._near = socket.create_connection(listener.getsockname(), PATIENCE)
            self._far = listener.accept()[0]
        for end in (self._near, self._far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._arrived = threading.Event()
        threading.Thread(target=self._echo, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._near.close()

    def exchange(self) -> bool:
        self._near.sendall(b"?")
        return self._near.recv(1) == b"?"

    def send_one_way(self) -> None:
        """Return when the far end has a byte. Its echo stays unread."""
        self._arrived.clear()
        self._near.sendall(b"?")
        if not self._arrived.wait(PATIENCE):
            raise TimeoutError("the byte did not arrive")

    def _echo(self) -> None:
        with self._far, suppress(OSError):
            while byte := self._far.recv(1):
                self._arrived.set()
                self._far.sendall(byte)


def round_trip(exchange: Callable[[], bool]) -> float:
    """The seconds that one exchange takes."""
    start = time.monotonic()
    assert exchange()
    return time.monotonic() - start


def iperf3_mbit(sender: Host, receiver: Host, *, seconds: int, warm_up: int = 2) -> float:
    """What the receiver gets in a second, after `warm_up` seconds for slow start."""
    Program(sender, ["iperf3", "--server", "--one-off", "--forceflush"]).wait_for_text("listening")
    argv = f"iperf3 --client {sender.ipv4} --reverse --omit {warm_up} --time {seconds} --length 8K --json".split()
    report = json.loads(receiver.run(argv, timeout=PATIENCE + seconds).stdout)
    return report["end"]["sum_received"]["bits_per_second"] / 1e6
