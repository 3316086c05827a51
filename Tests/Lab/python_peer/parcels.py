"""Parcels, which carry calls and topics: how one is cut into frames, and how frames are joined. No I/O."""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import IntEnum

from .frames import Frame, ProtocolError, frame

RAW, REPEAT, LATEST = 1, 2, 4  # the flags of a head
LEAST_TERMS = 512
MAXIMUM_UNFINISHED = 256
LARGE, MAXIMUM_LARGE_BYTES = 65_536, 32 << 20
_PIECE = 60_000  # leaves room in a record for the head and the tag


class Kind(IntEnum):
    CALL = 1
    CANCEL = 2
    REPLY = 3
    SUBSCRIBE = 4
    SUBSCRIBED = 5
    UNSUBSCRIBE = 6
    VALUE = 7
    TAKEN = 8
    ENDED = 9


@dataclass(frozen=True)
class Parcel:
    kind: int
    subject: int
    amount: int = 0
    name: str = ""
    body: bytes = b""
    flags: int = 0

    def frames(self, number: int) -> list[Frame]:
        head = {key: getattr(self, key) for key in ("kind", "flags", "subject", "amount", "name")}
        first = frame("parcel", number=number, size=len(self.body), **head, bytes=self.body[:_PIECE])
        starts = range(_PIECE, len(self.body), _PIECE)
        return [first, *(frame("parcelMore", number=number, bytes=self.body[at : at + _PIECE]) for at in starts)]


def may_be_together(sizes: list[int]) -> bool:
    """The rule for large parcels."""
    large = [size for size in sizes if size > LARGE]
    return len(large) <= 1 or sum(large) <= MAXIMUM_LARGE_BYTES


@dataclass
class _Unfinished:
    head: Parcel
    size: int
    body: bytearray


class Joiner:
    """Joins the frames of one direction, and holds their sender to the limits."""

    def __init__(self) -> None:
        self._unfinished: dict[int, _Unfinished] = {}

    def add(self, arrived: Frame, maximum_message_size: int) -> Parcel | None:
        """Returns the parcel that this frame completes."""
        number = arrived["number"]
        if arrived["type"] == "parcel":
            self._begin(arrived, maximum_message_size)
        elif arrived["type"] == "parcelDrop":
            self._unfinished.pop(number, None)
            return None
        elif number not in self._unfinished:
            raise ProtocolError("more of a parcel that has not begun")
        parcel = self._unfinished[number]
        parcel.body += arrived["bytes"]
        if len(parcel.body) > parcel.size:
            raise ProtocolError("a parcel overruns its size")
        if len(parcel.body) < parcel.size:
            return None
        del self._unfinished[number]
        return replace(parcel.head, body=bytes(parcel.body))

    def _begin(self, arrived: Frame, maximum_message_size: int) -> None:
        size, sizes = arrived["size"], [each.size for each in self._unfinished.values()]
        if arrived["number"] in self._unfinished or size > max(maximum_message_size, LEAST_TERMS):
            raise ProtocolError("a parcel's number is in use, or it exceeds the terms")
        if len(arrived["bytes"]) < size and (len(sizes) == MAXIMUM_UNFINISHED or not may_be_together([*sizes, size])):
            raise ProtocolError("too much is unfinished")
        head = Parcel(arrived["kind"], arrived["subject"], arrived["amount"], arrived["name"], flags=arrived["flags"])
        self._unfinished[arrived["number"]] = _Unfinished(head, size, bytearray())
