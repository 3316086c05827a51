"""A peer that calls and answers calls. It has a new instance for each conversation, and so never meets a repeat.

with CallingPeer(socket.create_connection(address), Party("bob"), is_inviter=True) as bob:
    bob.invite()
    print(bob.call("zoom", b'{"factor": 2}').body)
    call = bob.next_call()
    bob.answer(call, call.body)
"""

from __future__ import annotations

import itertools
import socket
import time
from collections import Counter
from enum import IntEnum

from . import frames
from .frames import Frame, ProtocolError
from .handshake import Party
from .parcels import LEAST_TERMS, Joiner, Kind, Parcel, may_be_together
from .peer import Peer
from .wire import PATIENCE

TAKES_PARCELS = 2
MAXIMUM_CALLS = 64


class Status(IntEnum):
    DONE = 0
    FAILED = 1
    NO_HANDLER = 2
    UNREADABLE = 3
    BUSY = 4
    LATE = 5
    CANCELLED = 6
    FORGOTTEN = 7
    LEAVING = 8


class CallingPeer(Peer):
    def __init__(self, tcp: socket.socket, party: Party, *, is_inviter: bool, port: int = 0) -> None:
        self.parcels_received: Counter[int] = Counter()  # by kind
        self._began: int | None = None
        self._readings: list[tuple[int, int]] = []  # their clock, and ours when that arrived
        self._joiner = Joiner()
        self._parcel_numbers, self._call_numbers = itertools.count(), itertools.count(1)
        self._outgoing: dict[int, int] = {}  # the size of each request under way
        self._replies: dict[int, Parcel] = {}
        self._incoming: dict[int, Parcel] = {}
        self._waiting: list[Parcel] = []
        self._cancelled: set[int] = set()
        super().__init__(tcp, party, is_inviter=is_inviter, port=port)
        self.resumable["flags"] |= TAKES_PARCELS

    @property
    def has_parcels(self) -> bool:
        return bool(self.their_resumable.get("flags", 0) & TAKES_PARCELS)

    @property
    def largest_body(self) -> int:
        return max(self.their_terms["maximumMessageSize"], LEAST_TERMS)

    def invite(self, context: bytes = b"") -> None:
        super().invite(context)
        self._start_clock()

    def accept(self) -> None:
        super().accept()
        self._start_clock()

    def send_parcel(self, parcel: Parcel) -> None:
        """Send any parcel, whether or not the rules allow it."""
        for each in parcel.frames(next(self._parcel_numbers)):
            self.send_content(frames.encode(each))

    def deadline(self, seconds: float) -> int:
        """What the other side's clock shows at least, so many seconds from now."""
        ours = time.monotonic_ns() + int(seconds * 1e9)
        readings = self.wait("clock", lambda: list(self._readings))
        return max(0, *(theirs + (ours - arrival) - (ours - arrival) // 5000 for theirs, arrival in readings))

    def start_call(self, name: str, request: bytes = b"{}", *, flags: int = 0, timeout: float = PATIENCE) -> int:
        if not self.has_parcels or len(request) > self.largest_body:
            raise ValueError("the other side takes no calls, or none so large")
        deadline = self.deadline(timeout)
        self.wait("room for a call", lambda: self._has_room([*self._outgoing.values(), len(request)]))
        number = next(self._call_numbers)
        self.send_call(Parcel(Kind.CALL, number, deadline, name, request, flags))
        return number

    def send_call(self, call: Parcel) -> None:
        """Without regard to the limits."""
        self.await_replies_to(call)
        self.send_parcel(call)

    def await_replies_to(self, *calls: Parcel) -> None:
        """Count these as under way, for a caller that sends their frames itself."""
        with self._changed:
            self._outgoing |= {call.subject: len(call.body) for call in calls}

    def cancel(self, number: int) -> None:
        self.send_parcel(Parcel(Kind.CANCEL, number))

    def reply_to(self, number: int) -> Parcel:
        """Its amount is the status."""
        self.wait("reply", lambda: number in self._replies)
        return self._replies.pop(number)

    def call(self, name: str, request: bytes = b"{}", *, flags: int = 0, timeout: float = PATIENCE) -> Parcel:
        return self.reply_to(self.start_call(name, request, flags=flags, timeout=timeout))

    def next_call(self) -> Parcel:
        """The oldest call that may still start. It must be answered."""
        while True:
            call = self.wait("call", lambda: self._waiting).pop(0)
            if self.time_left(call) > 0:
                return call
            self.answer(call, status=Status.LATE)

    def time_left(self, call: Parcel) -> float:
        return (call.amount - self._clock()) / 1e9

    def await_cancel(self, call: Parcel) -> None:
        self.wait("cancel", lambda: call.subject in self._cancelled)

    def answer(self, call: Parcel, body: bytes = b"", *, status: int = Status.DONE, flags: int = 0) -> None:
        if len(body) > self.largest_body:
            body, status, flags = b"the reply is too large", Status.FAILED, 0
        with self._changed:
            self._incoming.pop(call.subject, None)
            self._cancelled.discard(call.subject)
        self.send_parcel(Parcel(Kind.REPLY, call.subject, status, body=body, flags=flags))

    def _clock(self) -> int:
        return time.monotonic_ns() - (self._began or 0)

    def _start_clock(self) -> None:
        if self.has_parcels:
            self._began = time.monotonic_ns()
            self.send("clock", nanoseconds=self._clock())

    def _act_on(self, arrived: Frame) -> None:
        match arrived["type"]:
            case "clock":
                self._readings = [*self._readings[-7:], (arrived["nanoseconds"], time.monotonic_ns())]
            case "parcel" | "parcelMore" | "parcelDrop":
                if parcel := self._joiner.add(arrived, self.terms["maximumMessageSize"]):
                    self.parcels_received[parcel.kind] += 1
                    self._take(parcel)
            case _:
                super()._act_on(arrived)
        if arrived["type"] == "ping" and self._began is not None:
            self.send("clock", nanoseconds=self._clock())

    def _take(self, parcel: Parcel) -> None:
        """Called with `_changed` held."""
        match parcel.kind:
            case Kind.CALL:
                if parcel.subject in self._incoming:
                    raise ProtocolError("a call that is under way already")
                self._incoming[parcel.subject] = parcel
                if self._has_room([len(each.body) for each in self._incoming.values()]):
                    self._waiting.append(parcel)
                else:
                    self.answer(parcel, status=Status.BUSY)
            case Kind.CANCEL if parcel.subject in self._incoming:
                self._cancelled.add(parcel.subject)
            case Kind.REPLY if parcel.subject in self._outgoing:
                del self._outgoing[parcel.subject]
                self._replies[parcel.subject] = parcel

    @staticmethod
    def _has_room(sizes: list[int]) -> bool:
        return len(sizes) <= MAXIMUM_CALLS and may_be_together(sizes)
