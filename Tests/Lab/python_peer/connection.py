"""One connection on a blocking socket. Threads answer pings and sort what arrives, and the caller waits for it."""

from __future__ import annotations

import itertools
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self, TypeVar

from cryptography.exceptions import InvalidTag

from . import frames
from .frames import Frame, ProtocolError, frame
from .handshake import Handshake, Party, record

Value = TypeVar("Value")
PATIENCE = 30.0


class EndedError(Exception):
    """The connection ended before what was awaited."""


class Connection:
    """Runs the handshake, then carries frames. `Peer` adds their meaning."""

    def __init__(self, tcp: socket.socket, party: Party, *, is_inviter: bool) -> None:
        self.tcp, self.handshake = tcp, Handshake(party, is_inviter=is_inviter)
        self.messages_received = 0
        self._ended: str | None = None
        self._frames: list[Frame] = []
        self._changed = threading.Condition()
        self._sending = threading.Lock()
        self._silent = threading.Event()
        tcp.settimeout(PATIENCE)
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            self._shake_hands()
        except BaseException:
            tcp.close()
            raise
        for job in (self._read_records, self._send_pings):
            threading.Thread(target=job, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.drop()

    def send(self, type_: str, /, **fields: Any) -> None:
        self.send_content(frames.encode(frame(type_, **fields)), is_last=type_ == "close")

    def send_content(self, content: bytes, *, is_last: bool = False) -> None:
        """Send one record with any content, well formed or not."""
        with self._sending:
            if not self._silent.is_set():
                self.tcp.sendall(record(self.handshake.seal(content)))
            if is_last:
                self._silent.set()

    def expect(self, type_: str) -> Frame:
        """Take the oldest frame of this type that nothing else has used."""
        found = self.wait(type_, lambda: next((each for each in self._frames if each["type"] == type_), None))
        with self._changed:
            self._frames.remove(found)
        return found

    def wait(self, what: str, value: Callable[[], Value | None]) -> Value:
        with self._changed:
            self._changed.wait_for(lambda: value() or self._ended, PATIENCE)
            if result := value():
                return result
        raise EndedError(f"{self._ended} before {what}") if self._ended else TimeoutError(f"no {what}")

    def close(self, reason: int = 0) -> None:
        self.send("close", reason=reason, messagesReceived=self.messages_received, text="")
        self.wait("end", lambda: self._ended)
        self.drop()

    def drop(self) -> None:
        """Close the socket without a word."""
        self._silent.set()
        with suppress(OSError):
            self.tcp.shutdown(socket.SHUT_RDWR)
        self.tcp.close()

    def _handle(self, arrived: Frame) -> None:
        """Called with `_changed` held."""
        if arrived["type"] == "ping":
            self.send("pong", token=arrived["token"], messagesReceived=self.messages_received)
        else:
            self._frames.append(arrived)
        if arrived["type"] == "close":
            raise EndedError(f"closed with reason {arrived['reason']} ({arrived['text']})")

    def _shake_hands(self) -> None:
        handshake = self.handshake
        if handshake.is_inviter:
            self.tcp.sendall(handshake.preamble + record(handshake.write()))
        preamble = self._receive(6)
        if not handshake.is_inviter:
            self.tcp.sendall(handshake.preamble)
        if preamble != handshake.preamble:
            raise EndedError(f"the preamble is {preamble!r}")
        handshake.read(self._receive_record())
        self.tcp.sendall(record(handshake.write()))
        if not handshake.is_inviter:
            try:
                handshake.read(self._receive_record())
            except InvalidTag:
                self.tcp.sendall(record(b""))
                raise EndedError("the shared keys differ") from None
        if handshake.preferences_clash:
            raise EndedError("one side requires encryption and the other refuses it")

    def _read_records(self) -> None:
        try:
            while sealed := self._receive_record():
                with self._changed:
                    for arrived in frames.decode(self.handshake.open(sealed)):
                        self._handle(arrived)
                    self._changed.notify_all()
            raise ProtocolError("the shared keys differ")
        except Exception as error:  # whoever waits gets to see it
            self.drop()
            with self._changed:
                self._ended = f"{type(error).__name__}: {error}"
                self._changed.notify_all()

    def _send_pings(self) -> None:
        with suppress(OSError):
            for token in itertools.count():
                if self._silent.wait(1):
                    return
                self.send("ping", token=token)

    def _receive_record(self) -> bytes:
        return self._receive(int.from_bytes(self._receive(2)))

    def _receive(self, count: int) -> bytes:
        received = b""
        while len(received) < count:
            if not (piece := self.tcp.recv(count - len(received))):
                raise EndedError("the socket closed")
            received += piece
        return received
