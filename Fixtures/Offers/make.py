"""Write the samples from docs/reference/protocol.md: an offer's summary, then the sender's side of its channel."""

import struct
from hashlib import sha256
from pathlib import Path


def name(text: str) -> bytes:
    return bytes([len(text.encode())]) + text.encode()


def record(kind: int, body: bytes) -> bytes:
    return struct.pack(">BH", kind, len(body)) + body


def first_revision() -> tuple[bytes, bytes]:
    summary = name("trip") + struct.pack(">IIIIQ", 2, 2, 2, 7, 8) + bytes(range(32))
    summary += b"\0"  # no flags: in this file, no frame's end shows where the summary stops
    channel = b"".join(
        [
            record(1, b"\x01" + name("trip")),
            record(1, b"\x00" + name("notes.txt")),
            record(2, struct.pack(">BqI", 0, 1_700_000_000, 5)),
            record(2, b"\x01" + name("été") + struct.pack(">qI", -1, 0) + b"from a later version"),
            record(3, b"\x02" + name(".run") + struct.pack(">qIQB", 1, 2, 3, 1)),
            record(3, struct.pack(">BqIQB", 0, 3, 4, 5, 0) + sha256(b"hello").digest()),
            record(4, struct.pack(">Q", 0)) + b"abc",
            record(4, struct.pack(">Q", 3)) + b"lo",
        ]
    )
    return summary, channel


def second_revision() -> tuple[bytes, bytes]:
    time = struct.pack(">qI", 1, 2)

    def file(text: str, size: int, mode: int, flags: int, head: bytes = b"") -> bytes:
        return record(3, b"\x01" + name(text) + time + struct.pack(">QBHBQ", size, 0, mode, flags, 9) + head)

    def piece(content: bytes) -> bytes:
        return record(8, struct.pack(">I", len(content))) + content

    start = record(4, struct.pack(">Q", 0))
    whole, unchanged, left_out = (record(10, bytes([end])) for end in range(3))
    summary = name("trip") + struct.pack(">IIIIQ", 3, 5, 1, 1, 9) + bytes(range(32)) + struct.pack(">BIQ", 5, 1, 4)
    records = [
        record(1, b"\x01" + name("trip")) + record(1, b"\x00" + name("gone")) + record(1, b"\x00" + name("dump")),
        record(2, b"\x00" + time + struct.pack(">HB", 0o700, 0)),
        file("su", 5, 0o4750, 2, sha256(b"hello").digest()) + file("log", 2, 0o644, 1) + file("same", 1, 0o644, 0),
        record(6, b"\x01" + name("latest") + time + struct.pack(">HBH", 0o777, 0, 3) + b"log"),
        record(7, b""),
        record(3, b"\x00" + time + struct.pack(">QB", 2**64 - 1, 0) + bytes(32) + struct.pack(">HBQ", 0o600, 0, 0)),
        record(4, struct.pack(">Q", 3) + sha256(b"hel").digest()) + piece(b"lo") + whole,
        start + piece(b"a") + record(9, struct.pack(">qIQHQ", 3, 4, 3, 0o600, 10)) + left_out,
        unchanged,
        start + piece(b"x") + piece(b"") + piece(b"yz") + whole,
        record(11, struct.pack(">I", 2)),
    ]
    return summary, b"".join(records)


def main() -> None:
    for stem, (summary, channel) in {"sample": first_revision(), "revision-2": second_revision()}.items():
        (Path(__file__).parent / f"{stem}.offer").write_bytes(summary + channel + record(5, sha256(channel).digest()))


if __name__ == "__main__":
    main()
