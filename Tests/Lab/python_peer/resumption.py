"""A peer whose conversation can move to another connection. The caller says when, and brings the socket.

with ResumablePeer(socket.create_connection(address), Party("bob"), is_inviter=True) as bob:
    bob.invite()
    bob.resume(socket.create_connection((address[0], bob.their_resumable["port"])), is_dialler=True)
"""

from __future__ import annotations

import socket
import threading
from collections import deque
from contextlib import suppress
from typing import Any

from . import frames
from .frames import NUMBERED, Frame, ProtocolError, frame
from .handshake import Party
from .peer import Peer
from .series import Incoming, Memory, Outgoing
from .wire import PATIENCE, EndedError, Wire

DUPLICATE, PROTOCOL_ERROR, NO_SUCH_CONVERSATION = 7, 9, 11


class RefusedError(EndedError):
    """One side answered an attempt to resume with `close`."""

    def __init__(self, reason: int, text: str) -> None:
        super().__init__(f"refused with reason {reason} ({text})")
        self.reason = reason


def await_resume(wire: Wire) -> Frame:
    """The other side's `resume` on a new connection."""
    for _ in range(int(PATIENCE)):  # a ping comes every second
        arrived = wire.receive()
        if arrived["type"] == "resume":
            return arrived
        if arrived["type"] == "close":
            raise RefusedError(arrived["reason"], arrived["text"])
        if arrived["type"] == "ping":
            wire.send("pong", token=arrived["token"], messagesReceived=0)
        elif arrived["type"] not in ("pong", "unknown"):
            raise ProtocolError(f"{arrived['type']} before resume")
    raise TimeoutError("nothing but heartbeats")


class ResumablePeer(Peer):
    """`port` is where the caller takes resumptions. With a `memory`, messages are sent in a series."""

    def __init__(
        self, tcp: socket.socket, party: Party, *, is_inviter: bool, port: int = 0, memory: Memory | None = None
    ) -> None:
        self.party, self.is_leader = party, is_inviter
        self.generation = 0  # the last one that the follower answered
        self.frames_sent = 0
        self.frames_resent = self.duplicates = 0
        self._highest_generation = 0
        self._kept: deque[bytes] = deque()
        self._numbering = threading.RLock()  # frames leave in the order in which they are kept
        self._is_switching = False
        self._is_leaving = False
        self._sends_series, self._memory = memory is not None, memory or Memory()
        self._outgoing: Outgoing | None = None
        self._incoming: Incoming | None = None
        self._messages_confirmed = self._next_number = 0
        super().__init__(tcp, party, is_inviter=is_inviter, port=port)
        self.resumable["instance"] = self._memory.instance

    @property
    def frames_confirmed(self) -> int:
        with self._numbering:
            return self.frames_sent - len(self._kept)

    def invite(self, context: bytes = b"") -> None:
        super().invite(context)
        self._begin()

    def accept(self) -> None:
        super().accept()
        self._begin()

    def send(self, type_: str, /, **fields: Any) -> None:
        content = frames.encode(frame(type_, **fields))
        with self._numbering, suppress(OSError):  # what a broken socket loses is sent again
            if type_ in NUMBERED:
                self._kept.append(content)
                self.frames_sent += 1
            self.send_content(content, is_last=type_ == "close")

    def send_message(self, message: bytes) -> None:
        if self._outgoing:
            self._outgoing.unconfirmed.append(message)
        super().send_message(message)

    def flush(self) -> None:
        """Wait until the other side has confirmed every numbered frame."""
        self.send("ping", token=0)
        self.wait("receipt", lambda: not self._kept)

    def close(self, reason: int = 0) -> None:
        self.flush()
        self._is_leaving = True
        super().close(reason)

    def resume_fields(self, generation: int) -> dict[str, Any]:
        token = self.their_resumable["token"]
        return {"token": token, "generation": generation, "framesReceived": self.frames_received, "addresses": []}

    def resume(self, tcp: socket.socket, *, is_dialler: bool) -> None:
        """Move the conversation to `tcp`. If that fails, the socket is closed and another can be tried."""
        wire = Wire(tcp, self.party, is_inviter=is_dialler)
        try:
            if wire.handshake.peer_fingerprint != self.handshake.peer_fingerprint:
                self._refuse(wire, NO_SUCH_CONVERSATION, "another key")
            if wire.handshake.is_encrypted != self.handshake.is_encrypted:
                self._refuse(wire, NO_SUCH_CONVERSATION, "another encryption")
            theirs = self._lead(wire) if self.is_leader else self._follow(wire)
        except BaseException:
            wire.drop()
            raise
        with self._changed, self._numbering:
            self.generation = theirs["generation"]
            self._confirm_frames(theirs["framesReceived"])
            self.frames_resent += len(self._kept)
            self._is_switching = False
            self._use(wire)
            for content in self._kept:
                wire.send_content(content)

    def _lead(self, wire: Wire) -> Frame:
        if not wire.handshake.is_inviter and self._checked(wire, is_request=True)["generation"] < self.generation:
            self._refuse(wire, DUPLICATE, "a stale request")
        self._leave_old_connection()
        self._highest_generation += 1
        wire.send("resume", **self.resume_fields(self._highest_generation))
        answer = self._checked(wire)
        if answer["generation"] != self._highest_generation:
            self._refuse(wire, PROTOCOL_ERROR, "an answer for another generation")
        return answer

    def _follow(self, wire: Wire) -> Frame:
        if wire.handshake.is_inviter:
            wire.send("resume", **self.resume_fields(self.generation))
        order = self._checked(wire)
        if order["generation"] <= self.generation:
            self._refuse(wire, DUPLICATE, "a stale generation")
        self._leave_old_connection()
        wire.send("resume", **self.resume_fields(order["generation"]))
        return order

    def _checked(self, wire: Wire, *, is_request: bool = False) -> Frame:
        theirs = await_resume(wire)
        if theirs["token"] != self.resumable["token"]:
            self._refuse(wire, NO_SUCH_CONVERSATION, "another token")
        if not (0 if is_request else self.frames_confirmed) <= theirs["framesReceived"] <= self.frames_sent:
            self._refuse(wire, PROTOCOL_ERROR, "a count out of range")
        return theirs

    def _refuse(self, wire: Wire, reason: int, text: str) -> None:
        wire.send("close", reason=reason, messagesReceived=0, text=text)
        if reason != DUPLICATE:  # which crossed attempts can earn honestly
            raise ProtocolError(text)
        raise RefusedError(reason, text)

    def _leave_old_connection(self) -> None:
        """From here on, `frames_received` stands still."""
        self.drop()
        with self._changed:
            self._is_switching = True

    def _begin(self) -> None:
        if self._sends_series:
            outgoing = self._memory.outgoing(self.handshake.peer_fingerprint, self.their_resumable["instance"])
            self.send("series", series=outgoing.series, first=outgoing.first)
            self._outgoing = outgoing
            for message in list(outgoing.unconfirmed):
                super().send_message(message)

    def _is_reading(self, wire: Wire) -> bool:
        return super()._is_reading(wire) and not self._is_switching

    def _handle_break(self, error: Exception) -> None:
        if not self.their_resumable or self._is_leaving:
            super()._handle_break(error)

    def _act_on(self, arrived: Frame) -> None:
        if "messagesReceived" in arrived:
            self._confirm_messages(arrived["messagesReceived"])
        match arrived["type"]:
            case "receipt":
                self._confirm_frames(arrived["framesReceived"])
            case "series":
                self._incoming = self._memory.incoming(self.handshake.peer_fingerprint, arrived["series"])
                self._next_number = arrived["first"]
            case _:
                super()._act_on(arrived)

    def _confirm_frames(self, count: int) -> None:
        with self._numbering:
            if not self.frames_confirmed <= count <= self.frames_sent:
                raise ProtocolError(f"a count of {count}, outside {self.frames_confirmed} to {self.frames_sent}")
            for _ in range(count - self.frames_confirmed):
                self._kept.popleft()

    def _confirm_messages(self, count: int) -> None:
        if self._outgoing and count > self._messages_confirmed:
            self._outgoing.confirm(count - self._messages_confirmed)
            self._messages_confirmed = count

    def _deliver(self, message: bytes) -> None:
        if self._incoming is None or self._incoming.take(self._next_number):
            super()._deliver(message)
        else:
            self.duplicates += 1
            self.give_credit(0, len(message) + 64)
        self._next_number += 1
