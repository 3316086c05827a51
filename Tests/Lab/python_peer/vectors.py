"""Single frames and tickets with their bytes, for Fixtures/Protocol. No two fields of a frame have the same value."""

from __future__ import annotations

from typing import Any

from . import frames
from .frames import frame
from .tickets import Ticket


def _counting(first: int, count: int) -> bytes:
    return bytes(range(first, first + count))


def frame_vectors() -> list[dict[str, Any]]:
    """Every type of frame. `bytes` is the frame with its header."""
    addresses = ["192.0.2.2", "2001:db8::2"]
    terms = {"maximumMessageSize": 16 << 20, "meshPort": 4002, "addresses": addresses}
    totals = {"items": 2, "files": 300, "folders": 4, "skipped": 1, "size": 5 << 32}
    large = 0x0102030405060708
    all_frames = [
        frame("close", reason=9, messagesReceived=large, text="déjà vu"),
        frame("ping", token=large),
        frame("pong", token=large, messagesReceived=3),
        frame("invite", flags=1, timeoutMilliseconds=30_000, **terms),
        frame("invite", flags=2, timeoutMilliseconds=1, maximumMessageSize=1024, meshPort=0, addresses=[]),
        frame("context", bytes=b"open sesame"),
        frame("context", bytes=b""),
        frame("accept", **terms),
        frame("confirm"),
        frame("confirm", addresses=addresses),
        frame("message", totalSize=70_000, bytes=b"first"),
        frame("more", bytes=b"further"),
        frame("credit", channel=3, amount=262_144),
        frame("open", channel=1, kind=0, name="Zoë's stream"),
        frame("open", channel=2, kind=2, name="photos", **totals, stamp=_counting(1, 32)),
        frame("data", channel=0x01020304, bytes=b"some bytes"),
        frame("finish", channel=5),
        frame("reset", channel=7, reason=4, text="the disk is full"),
        frame("reveal", nonce=_counting(2, 32)),
        frame("finishSeen", channel=5),
        frame("parcel", number=9, size=70_000, kind=1, flags=3, subject=large, amount=5 << 32, name="zöom", bytes=b"a"),
        frame("parcel", number=0x01020304, size=0, kind=8, flags=4, subject=7, amount=1, name="", bytes=b""),
        frame("parcelMore", number=9, bytes=b"further"),
        frame("parcelDrop", number=9),
        frame("datagramKey", port=5002, key=_counting(3, 32)),
        frame("probeSeen"),
        frame("introduce", fingerprint=_counting(4, 32), meshPort=4003, addresses=addresses),
        frame("resumable", port=4002, token=_counting(5, 16), instance=_counting(6, 16), flags=1),
        frame("resumable", port=0, token=_counting(5, 16), instance=_counting(6, 16), flags=2),
        frame("resume", token=_counting(5, 16), generation=2, framesReceived=large, addresses=addresses),
        frame("receipt", framesReceived=large, messagesReceived=3),
        frame("series", series=large, first=12),
        frame("series", series=large, first=12, missed=783),
        frame("ticket", secret=_counting(7, 16)),
        frame("clock", nanoseconds=large),
    ]
    assert {each["type"] for each in all_frames} == set(frames.TYPES)
    return [{"frame": each, "bytes": frames.encode(each)} for each in all_frames]


def ticket_vectors() -> list[dict[str, Any]]:
    tickets = [Ticket(_counting(0, 32).hex(), _counting(32, 16)), Ticket("ff" * 32, bytes(16))]
    return [{"issuer": each.issuer, "secret": each.secret, "text": each.text} for each in tickets]
