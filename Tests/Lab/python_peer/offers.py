"""Offers of files and folders, in both revisions. A tree is a list of entries, each folder before what is in it.

send_offer(peer, [Entry(0, b"photos"), Entry(1, b"a.jpg", b"content")])
"""

from __future__ import annotations

import io
import os
from collections import deque
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

from .frames import Frame, ProtocolError
from .peer import Peer

ITEM, FOLDER, FILE, CONTENT, END, LINK, ABSENT, PIECE, CHANGE, FILE_END, SKIPPED = range(1, 12)
SAVED, ACCEPTED_IN_FIRST, PROCEED, ACCEPTED, PROCEED_WITH_HEADS = (bytes([signal]) for signal in range(1, 6))
WHOLE, UNCHANGED, LEFT_OUT = range(3)
_WAITING_FILES = 2048
_ALL_ONES = 2**64 - 1


@dataclass
class Entry:
    depth: int
    name: bytes
    content: bytes | None = None  # only a file has one
    modified: int = 1_000_000_000_123_456_789  # in nanoseconds
    mode: int = 0o755  # the first revision carries only a file's 0o100
    target: bytes | None = None  # only a link has one
    version: int = field(default=0, compare=False)
    start: int = field(default=0, compare=False)  # where the content that was received began

    @property
    def kind(self) -> int:
        return FILE if self.content is not None else LINK if self.target is not None else FOLDER


@dataclass
class Delivery:
    sent: int = 0  # the bytes of content that had to be sent
    unchanged: int = 0
    notes: list[tuple[int, int, bytes, bytes]] = field(default_factory=list)  # kind, item, path and new path


def record(kind: int, body: bytes) -> bytes:
    return bytes([kind]) + len(body).to_bytes(2) + body


def item_record(entry: Entry) -> bytes:
    return record(ITEM, bytes([entry.kind == FOLDER, len(entry.name)]) + entry.name)


def entry_record(entry: Entry, revision: int, *, with_head: bool = False) -> bytes:
    seconds, nanoseconds = divmod(entry.modified, 10**9)
    body = bytes([entry.depth]) + (bytes([len(entry.name)]) + entry.name if entry.depth else b"")
    body += seconds.to_bytes(8, signed=True) + nanoseconds.to_bytes(4)
    flags, tail = 0, b""
    if entry.content is not None:
        head = sha256(entry.content[:65_536]).digest()
        body += len(entry.content).to_bytes(8) + bytes([entry.mode >> 6 & 1]) + (b"" if entry.depth else head)
        flags = 2 if with_head and entry.depth else 0
        tail = entry.version.to_bytes(8) + (head if flags else b"")
    elif entry.target is not None:
        tail = len(entry.target).to_bytes(2) + entry.target
    return record(entry.kind, body + (entry.mode.to_bytes(2) + bytes([flags]) + tail if revision == 2 else b""))


def open_offer(peer: Peer, tree: list[Entry], revision: int = 2, **lies: Any) -> int:
    """Sends the summary, in which `lies` replace fields."""
    contents = [entry.content for entry in tree if entry.content is not None]
    links = sum(entry.kind == LINK for entry in tree)
    blocks = sum(-(-len(content) // 4096) for content in contents)
    summary = {
        "items": sum(entry.depth == 0 for entry in tree),
        "files": len(contents),
        "folders": sum(entry.kind == FOLDER for entry in tree),
        "skipped": links,
        "size": sum(map(len, contents)),
        "stamp": os.urandom(32),
        "extra": b"\x01" + links.to_bytes(4) + blocks.to_bytes(8) if revision == 2 else b"",
    }
    return peer.open_channel(kind=2, **{"name": tree[0].name.decode(), **summary, **lies})


def send_offer(peer: Peer, tree: list[Entry], *, revision: int = 2, acknowledge: bool = True, **lies: Any) -> Delivery:
    number, digest, delivery = open_offer(peer, tree, revision, **lies), sha256(), Delivery()

    def write(data: bytes) -> None:
        digest.update(data)
        peer.write(number, data)

    def send_content(content: bytes) -> None:
        have = int.from_bytes(peer.read(number, 8))
        if revision == 2 and have == _ALL_ONES:
            return write(record(FILE_END, bytes([UNCHANGED])))
        proof = sha256(content[:have]).digest()
        start = have if have and peer.read(number, 32) == _check(proof, revision) else 0
        rest = content[start:]
        delivery.sent += len(rest)
        if revision == 1:
            return write(record(CONTENT, start.to_bytes(8)) + rest)
        write(record(CONTENT, start.to_bytes(8) + (proof if start else b"")))
        return write(record(PIECE, len(rest).to_bytes(4)) + rest + record(FILE_END, bytes([WHOLE])))

    write(b"".join(item_record(entry) for entry in tree if entry.depth == 0))
    _expect(peer.read(number, 1), ACCEPTED if revision == 2 else ACCEPTED_IN_FIRST)
    if (signal := peer.read(number, 1)) in (PROCEED, PROCEED_WITH_HEADS):
        for first in range(0, len(tree), _WAITING_FILES):
            listing = tree[first : first + _WAITING_FILES]
            write(b"".join(entry_record(entry, revision, with_head=signal != PROCEED) for entry in listing))
            for entry in listing:
                if entry.content is not None:
                    send_content(entry.content)
        peer.write(number, record(END, digest.digest()))
        signal = peer.read(number, 1)
    _expect(signal, SAVED)
    if revision == 2:
        _read_outcome(peer.read(number, int.from_bytes(peer.read(number, 4))), delivery)
    if acknowledge:
        peer.write(number, b"", finish=True)
        _expect(peer.read(number), b"")
    return delivery


def receive_offer(peer: Peer, *, revision: int = 2, part: bytes = b"") -> tuple[Frame, list[Entry]]:
    """Takes the next offer, claiming to hold `part` of each file. Returns its summary, and the entries that arrived."""
    summary = peer.expect("open")
    number, digest = summary["channel"], sha256()
    revision = min(revision, 1 + (summary.get("extra", b"\0")[0] & 1))
    names: deque[bytes] = deque()
    waiting: deque[tuple[Entry, int]] = deque()
    tree: list[Entry] = []

    def read(count: int) -> bytes:
        digest.update(data := peer.read(number, count))
        return data

    def take_content(kind: int, body: io.BytesIO) -> None:
        entry, size = waiting[0]
        if kind == CONTENT:
            entry.start = _integer(body, 8)
            _expect(entry.start in (0, len(part)), True)
            _expect(body.read(32), sha256(part).digest() if entry.start and revision == 2 else b"")
            entry.content = part[: entry.start]
            if revision == 1:
                entry.content += read(size - entry.start)
                waiting.popleft()
        elif kind == PIECE:
            entry.content += read(_integer(body, 4))
        elif kind == CHANGE:
            entry.modified, waiting[0], entry.mode = _time(body), (entry, _integer(body, 8)), _integer(body, 2)
        else:
            waiting.popleft()
            if _integer(body, 1) == LEFT_OUT:
                tree[:] = [other for other in tree if other is not entry]
            else:
                _expect(size in (len(entry.content), _ALL_ONES), True)

    peer.write(number, (ACCEPTED if revision == 2 else ACCEPTED_IN_FIRST) + PROCEED)
    while True:
        before = digest.digest()
        kind, body = read(1)[0], io.BytesIO(read(int.from_bytes(read(2))))
        _expect(kind <= (SKIPPED if revision == 2 else END), True)
        if kind == ITEM:
            names.append(body.read(body.read(2)[1]))
        elif kind == ABSENT:
            names.popleft()
        elif kind in (FOLDER, FILE, LINK):
            entry, size = _read_entry(kind, body, names, revision)
            tree.append(entry)
            if kind == FILE:
                waiting.append((entry, size))
                _expect(len(waiting) <= _WAITING_FILES, True)
                peer.write(number, len(part).to_bytes(8) + (_check(sha256(part).digest(), revision) if part else b""))
        elif kind == SKIPPED:
            summary["skipped"] = _integer(body, 4)
        elif kind == END:
            _expect(body.read(32), before)
            break
        else:
            take_content(kind, body)
    peer.write(number, SAVED + ((12).to_bytes(4) + bytes(12) if revision == 2 else b""))
    _expect(peer.read(number), b"")
    peer.write(number, b"", finish=True)
    return summary, tree


def _read_entry(kind: int, body: io.BytesIO, item_names: deque[bytes], revision: int) -> tuple[Entry, int]:
    """Returns its size too."""
    depth, size = _integer(body, 1), 0
    entry = Entry(depth, body.read(_integer(body, 1)) if depth else item_names.popleft(), modified=_time(body))
    if kind == FILE:
        size, entry.mode = _integer(body, 8), 0o755 if _integer(body, 1) & 1 else 0o644
        body.read(0 if depth else 32)
    if revision == 2:
        entry.mode, _flags = _integer(body, 2), _integer(body, 1)
        if kind == LINK:
            entry.target = body.read(_integer(body, 2))
    return entry, size


def _read_outcome(outcome: bytes, delivery: Delivery) -> None:
    body = io.BytesIO(outcome)
    delivery.unchanged, _renamed, _refused = (_integer(body, 4) for _ in range(3))
    while body.tell() < len(outcome):
        kind, item = _integer(body, 1), _integer(body, 4)
        delivery.notes.append((kind, item, body.read(_integer(body, 2)), body.read(_integer(body, 2))))


def _check(digest: bytes, revision: int) -> bytes:
    return sha256(digest).digest() if revision == 2 else digest


def _time(body: io.BytesIO) -> int:
    return int.from_bytes(body.read(8), signed=True) * 10**9 + _integer(body, 4)


def _integer(body: io.BytesIO, size: int) -> int:
    return int.from_bytes(body.read(size))


def _expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise ProtocolError(f"an offer has {found!r} in place of {wanted!r}")
