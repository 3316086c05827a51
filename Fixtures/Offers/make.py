"""Write sample.offer from docs/protocol.md: an offer's summary as in `open`, then the sender's side of its channel."""

import struct
from hashlib import sha256
from pathlib import Path


def name(text: str) -> bytes:
    return bytes([len(text.encode())]) + text.encode()


def record(kind: int, body: bytes) -> bytes:
    return struct.pack(">BH", kind, len(body)) + body


def main() -> None:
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
    (Path(__file__).parent / "sample.offer").write_bytes(summary + channel + record(5, sha256(channel).digest()))


if __name__ == "__main__":
    main()
