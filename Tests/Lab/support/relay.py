"""Stands between two peers of a test, to count, hold back or damage what the inviter sends."""

from __future__ import annotations

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from lab import Host
from peertool import PATIENCE
from session_setup import dial, listen


class Relay:
    """Takes one connection on `host`, and passes it on to `target` record by record."""

    def __init__(self, host: Host, target: Host, *, hold_after: int | None = None) -> None:
        self.edit: Callable[[bytes], bytes] = bytes  # given each record with its length, returns what to send
        self.forwarded = 0
        self.is_holding, self.is_released = threading.Event(), threading.Event()
        self._host, self._target, self._hold_after = host, target, hold_after
        self._listener = listen(host, 0)
        self.port: int = self._listener.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.is_holding.is_set() and not self.is_released.is_set():
            self.edit = lambda _: b""  # so that what has arrived does not depend on the size of the sender's window
        self.is_released.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)  # wakes the thread, which closes it

    def _serve(self) -> None:
        with (
            suppress(OSError),
            self._listener,
            self._listener.accept()[0] as inviter,
            dial(self._host, self._target) as receiver,
        ):
            back = threading.Thread(target=_copy, args=(receiver, inviter), daemon=True)
            back.start()
            with suppress(OSError):
                self._forward(inviter, receiver)
            with suppress(OSError):
                receiver.shutdown(socket.SHUT_WR)
            back.join(PATIENCE)

    def _forward(self, inviter: socket.socket, receiver: socket.socket) -> None:
        with inviter.makefile("rb") as source:
            receiver.sendall(source.read(6))
            while length := source.read(2):
                record = self.edit(length + source.read(int.from_bytes(length)))
                receiver.sendall(record)
                self.forwarded += len(record)
                if self._hold_after is not None and self.forwarded >= self._hold_after:
                    self.is_holding.set()
                    self.is_released.wait(PATIENCE)


def _copy(source: socket.socket, destination: socket.socket) -> None:
    with suppress(OSError):
        while piece := source.recv(1 << 16):
            destination.sendall(piece)
    with suppress(OSError):
        destination.shutdown(socket.SHUT_WR)
