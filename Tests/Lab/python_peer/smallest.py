"""The smallest profile of docs/reference/protocol.md: one thread, no timer, and nothing kept for a resumption."""

from __future__ import annotations

import os
import time

from .frames import NUMBERED, Frame, ProtocolError
from .wire import PATIENCE, EndedError, Wire

_TERMS = {"maximumMessageSize": 16 << 20, "meshPort": 0, "addresses": []}
_PIECE = 60_000


class SmallestPeer:
    """It reads, and so answers pings, only while a call waits."""

    def __init__(self, wire: Wire) -> None:
        self.messages: list[bytes] = []
        self._wire = wire
        self._frames_received = self._messages_received = 0
        self._credit = 1 << 20
        self._partial, self._size = bytearray(), 0

    def invite(self) -> None:
        self._send_resumable()
        self._wire.send("invite", flags=0, timeoutMilliseconds=30_000, **_TERMS)
        self._wire.send("context", bytes=b"")
        self._wire.handshake.learn_nonce(self.read_until("reveal")["nonce"])
        self.read_until("accept")
        self._wire.send("confirm")

    def accept(self) -> None:
        self.read_until("invite")
        self._wire.send("reveal", nonce=self._wire.handshake.nonce)
        self.read_until("context")
        self._send_resumable()
        self._wire.send("accept", **_TERMS)
        self.read_until("confirm")

    def send_message(self, message: bytes) -> None:
        while self._credit <= 0:
            self.read_until("credit")
        self._credit -= len(message) + 64
        self._wire.send("message", totalSize=len(message), bytes=message[:_PIECE])
        for start in range(_PIECE, len(message), _PIECE):
            self._wire.send("more", bytes=message[start : start + _PIECE])

    def leave(self) -> None:
        self._wire.send("close", reason=0, messagesReceived=self._messages_received, text="")

    def read_until(self, type_: str) -> Frame:
        deadline = time.monotonic() + PATIENCE
        while (arrived := self.read())["type"] != type_:
            if time.monotonic() > deadline:
                raise TimeoutError(f"no {type_}")
            if arrived["type"] == "close":
                raise EndedError(f"closed with reason {arrived['reason']} ({arrived['text']})")
        return arrived

    def read(self) -> Frame:
        arrived = self._wire.receive()
        self._frames_received += arrived["type"] in NUMBERED
        match arrived["type"]:
            case "ping":
                self._wire.send("pong", token=arrived["token"], messagesReceived=self._messages_received)
                if self._frames_received:
                    counts = {"framesReceived": self._frames_received, "messagesReceived": self._messages_received}
                    self._wire.send("receipt", **counts)
            case "message" | "more":
                self._add_to_message(arrived)
            case "credit" if arrived["channel"] == 0:
                self._credit += arrived["amount"]
            case "open":
                self._wire.send("reset", channel=arrived["channel"], reason=1, text="")
            case "resume":
                self._wire.send("close", reason=11, messagesReceived=0, text="")
        return arrived

    def _send_resumable(self) -> None:
        self._wire.send("resumable", port=0, token=os.urandom(16), instance=os.urandom(16), flags=0)

    def _add_to_message(self, arrived: Frame) -> None:
        self._size = arrived.get("totalSize", self._size)
        self._partial += arrived["bytes"]
        if not len(self._partial) <= self._size <= _TERMS["maximumMessageSize"]:
            raise ProtocolError("a message is too long")
        if len(self._partial) == self._size:
            self.messages.append(bytes(self._partial))
            self._messages_received += 1
            self._wire.send("credit", channel=0, amount=self._size + 64)
            self._partial, self._size = bytearray(), 0
