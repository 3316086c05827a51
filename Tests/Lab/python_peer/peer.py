"""The smallest profile of docs/reference/protocol.md, with channels and datagrams. It ends with its connection.

with Peer(socket.create_connection(address), Party("bob"), is_inviter=True) as bob:
    bob.invite(b"hi")
    bob.send_message(b"hello")
"""

from __future__ import annotations

import itertools
import os
import socket
from dataclasses import dataclass, field
from typing import Any

from . import datagrams
from .connection import Connection
from .frames import NUMBERED, Frame, ProtocolError
from .handshake import Party
from .wire import PATIENCE

TERMS = {"maximumMessageSize": 16 << 20, "meshPort": 0, "addresses": []}
_PIECE = 60_000  # leaves room in a record for the frame's header and the tag


class ChannelResetError(Exception):
    """The other side ended a channel early."""


@dataclass
class _Channel:
    credit: int = 65_536  # ours to spend
    allowance: int = 65_536  # theirs
    unread: bytearray = field(default_factory=bytearray)
    is_finished: bool = False
    reset: Frame | None = None

    def unless_reset(self) -> _Channel:
        if self.reset:
            raise ChannelResetError(f"reason {self.reset['reason']}: {self.reset['text']}")
        return self


class Peer(Connection):
    """`port` is the one that it names in `resumable`."""

    def __init__(self, tcp: socket.socket, party: Party, *, is_inviter: bool, port: int = 0) -> None:
        self.resumable = {"port": port, "token": os.urandom(16), "instance": os.urandom(16), "flags": 0}
        self.their_resumable: Frame = {}
        self.terms = dict(TERMS)
        self.their_terms: Frame = {}
        self.frames_received = 0
        self._last_receipt = (0, 0)
        self._messages: list[bytes] = []
        self._partial, self._partial_size = bytearray(), 0
        self._channels = {0: _Channel(credit=1 << 20, allowance=1 << 20)}
        self._numbers = itertools.count(1 if is_inviter else 2, 2)
        super().__init__(tcp, party, is_inviter=is_inviter)

    def invite(self, context: bytes = b"") -> None:
        self.send("resumable", **self.resumable)
        self.send("invite", flags=0, timeoutMilliseconds=30_000, **self.terms)
        self.send("context", bytes=context)
        self.handshake.learn_nonce(self.expect("reveal")["nonce"])
        self.their_terms = self.expect("accept")
        self.their_resumable = self.expect("resumable")
        self.send("confirm")

    def await_invitation(self) -> bytes:
        """Returns the context. Answer with `accept` or `close`."""
        self.their_terms = self.expect("invite")
        self.send("reveal", nonce=self.handshake.nonce)
        return self.expect("context")["bytes"]

    def accept(self) -> None:
        self.send("resumable", **self.resumable)
        self.send("accept", **self.terms)
        self.expect("confirm")
        self.their_resumable = self.expect("resumable")

    def send_message(self, message: bytes) -> None:
        self.wait("credit", lambda: self._channels[0].credit > 0)
        with self._changed:
            self._channels[0].credit -= len(message) + 64
        self.send("message", totalSize=len(message), bytes=message[:_PIECE])
        for start in range(_PIECE, len(message), _PIECE):
            self.send("more", bytes=message[start : start + _PIECE])

    def receive_message(self) -> bytes:
        message = self.wait("message", lambda: self._messages).pop(0)
        self.give_credit(0, len(message) + 64)
        return message

    def open_channel(self, name: str, kind: int = 0, **file_fields: Any) -> int:
        number = next(self._numbers)
        self._channels[number] = _Channel()
        self.send("open", channel=number, kind=kind, name=name, **file_fields)
        return number

    def write(self, number: int, data: bytes, *, finish: bool = False) -> None:
        channel, rest = self._channels[number], memoryview(data)
        while rest:
            count = min(len(rest), _PIECE, self.wait("credit", lambda: channel.unless_reset().credit))
            with self._changed:
                channel.credit -= count
            self.send("data", channel=number, bytes=bytes(rest[:count]))
            rest = rest[count:]
        if finish:
            self.send("finish", channel=number)

    def read(self, number: int, count: int = 1 << 62) -> bytes:
        """Read `count` bytes, or fewer if the other side finishes first."""
        channel, data = self._channels[number], bytearray()
        while len(data) < count:
            self.wait("data", lambda: channel.unread or channel.unless_reset().is_finished)
            with self._changed:
                piece = channel.unread[: count - len(data)]
                del channel.unread[: len(piece)]
            if not piece:
                break
            data += piece
            self.give_credit(number, len(piece))
        return bytes(data)

    def start_datagrams(self, udp: socket.socket) -> None:
        """Exchange keys, and return when the other side has heard a probe and been told that we hear its own."""
        local, remote = self.tcp.getsockname(), self.tcp.getpeername()
        udp.bind((local[0], 0, *local[2:]))
        udp.settimeout(PATIENCE)
        self.udp, self._key, self._counters = udp, os.urandom(32), itertools.count()
        self.send("datagramKey", port=udp.getsockname()[1], key=self._key)
        theirs = self.expect("datagramKey")
        udp.connect((remote[0], theirs["port"], *remote[2:]))
        self._peer_key = theirs["key"]
        self.receive_datagram(datagrams.PROBE)
        udp.send(self.seal_datagram(datagrams.PROBE))
        self.expect("probeSeen")

    def seal_datagram(self, kind: int, body: bytes = b"") -> bytes:
        return datagrams.seal(self._key, next(self._counters), kind, body)

    def receive_datagram(self, wanted: int = datagrams.MESSAGE) -> bytes:
        for _ in range(int(PATIENCE)):  # a probe comes every second
            _, kind, body = datagrams.unseal(self._peer_key, self.udp.recv(2048))
            if kind == datagrams.PROBE:
                self.send("probeSeen")
            if kind == wanted:
                return body
        raise TimeoutError("nothing but probes")

    def give_credit(self, number: int, amount: int) -> None:
        with self._changed:
            self._channels[number].allowance += amount
        self.send("credit", channel=number, amount=amount)

    def _handle(self, arrived: Frame) -> None:
        self.frames_received += arrived["type"] in NUMBERED
        self._act_on(arrived)
        counts = (self.frames_received, self.messages_received)
        if arrived["type"] == "ping" and counts != self._last_receipt:
            self._last_receipt = counts
            self.send("receipt", framesReceived=counts[0], messagesReceived=counts[1])

    def _act_on(self, arrived: Frame) -> None:
        channel = self._channels.get(arrived.get("channel", 0), _Channel())
        match arrived["type"]:
            case "message":
                if channel.allowance <= 0 or self._partial_size:
                    raise ProtocolError("a message without credit, or inside another")
                channel.allowance -= arrived["totalSize"] + 64
                self._partial_size = arrived["totalSize"]
                self._add_to_message(arrived["bytes"])
            case "more":
                self._add_to_message(arrived["bytes"])
            case "credit":
                channel.credit += arrived["amount"]
            case "data":
                channel.allowance -= len(arrived["bytes"])
                if channel.allowance < 0:
                    raise ProtocolError("data beyond the credit")
                channel.unread += arrived["bytes"]
            case "finish":
                channel.is_finished = True
                self.send("finishSeen", channel=arrived["channel"])
            case "reset":
                channel.reset = arrived
            case "open":
                self._channels[arrived["channel"]] = channel
                super()._handle(arrived)
            case _:
                super()._handle(arrived)

    def _deliver(self, message: bytes) -> None:
        self._messages.append(message)

    def _add_to_message(self, piece: bytes) -> None:
        self._partial += piece
        if len(self._partial) > self._partial_size:
            raise ProtocolError("a message overruns its size")
        if len(self._partial) == self._partial_size:
            self._deliver(bytes(self._partial))
            self.messages_received += 1
            self._partial, self._partial_size = bytearray(), 0
