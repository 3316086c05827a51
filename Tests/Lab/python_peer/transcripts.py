"""Records Fixtures/Protocol: this peer against itself, with every random input fixed.

cd Tests/Lab && python -m python_peer.transcripts
"""

from __future__ import annotations

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from noise.connection import NoiseConnection
from noise.state import CipherState

from . import datagrams, frames
from .frames import Frame, frame
from .handshake import NONE, OPTIONAL, REQUIRED, Handshake, Party, record, seal
from .vectors import frame_vectors, ticket_vectors

FOLDER = Path(__file__).resolve().parents[3] / "Fixtures/Protocol"
INVITER, RECEIVER = "inviter", "receiver"


def transcripts() -> dict[str, str]:
    """The text of each file, by name."""
    cases = {
        "encrypted.json": _transcript(REQUIRED, OPTIONAL, None),
        "shared-key.json": _transcript(REQUIRED, REQUIRED, _fixed("shared key")),
        "plaintext.json": _transcript(OPTIONAL, NONE, None),
        "rekey.json": _rekeying(),
        "frames.json": frame_vectors(),
        "tickets.json": ticket_vectors(),
    }
    return {name: json.dumps(case, indent=1, default=bytes.hex) + "\n" for name, case in cases.items()}


def _fixed(label: str) -> bytes:
    return sha256(label.encode()).digest()


def _transcript(inviter_preference: int, receiver_preference: int, shared_key: bytes | None) -> dict[str, Any]:
    sides = {}
    for role, name, preference in ((INVITER, "bob", inviter_preference), (RECEIVER, "Zoë", receiver_preference)):
        sides[role] = Handshake(
            Party(name, preference, shared_key, _fixed(f"{role} static")),
            is_inviter=role == INVITER,
            nonce=_fixed(f"{role} nonce"),
            ephemeral_key=_fixed(f"{role} ephemeral"),
        )
    other = {INVITER: sides[RECEIVER], RECEIVER: sides[INVITER]}
    records: list[dict[str, Any]] = []
    for role in (INVITER, RECEIVER, INVITER):
        message = sides[role].write()
        other[role].read(message)
        records.append({"from": role, "bytes": record(message)})
    for role, *sent in _conversation():
        content = b"".join(map(frames.encode, sent))
        sealed = sides[role].seal(content)
        arrived = frames.decode(other[role].open(sealed))
        assert arrived == sent
        records.append({"from": role, "bytes": record(sealed), "content": content, "frames": arrived})
    sides[INVITER].learn_nonce(sides[RECEIVER].nonce)
    assert sides[INVITER].comparison_code == sides[RECEIVER].comparison_code
    return {
        "preamble": sides[INVITER].preamble,
        "sharedKey": shared_key,
        "isEncrypted": sides[INVITER].is_encrypted,
        "hashAfterMessage2": sides[INVITER].hash_after_message_2,
        "comparisonCode": sides[INVITER].comparison_code,
        **{role: _inputs(role, side) for role, side in sides.items()},
        "handshake": records[:3],
        "records": records[3:],
        "datagrams": [
            _datagram(INVITER, 0, datagrams.PROBE, b""),
            _datagram(RECEIVER, 0, datagrams.PROBE, b""),
            _datagram(INVITER, 1, datagrams.MESSAGE, b"by datagram"),
            _datagram(RECEIVER, 0x0102030405, datagrams.MESSAGE, b"a late counter"),
        ],
    }


def _rekeying() -> dict[str, bytes]:
    """The same content sealed just before the first change of key, just after it, and after the second."""
    key, content = _fixed("transport key"), frames.encode(frame("ping", token=7))
    cipher = CipherState(NoiseConnection.from_name(b"Noise_XX_25519_AESGCM_SHA256").noise_protocol)
    cipher.initialize_key(key)
    sealed = [seal(cipher, content) for _ in range(131_073)]
    return {"key": key, "content": content, **{f"record{n}": sealed[n] for n in (65_535, 65_536, 131_072)}}


def _inputs(role: str, side: Handshake) -> dict[str, Any]:
    return {
        "name": side.party.name,
        "preference": side.party.preference,
        "staticPrivateKey": side.party.private_key,
        "staticPublicKey": side.party.public_key,
        "fingerprint": side.party.fingerprint,
        "ephemeralPrivateKey": _fixed(f"{role} ephemeral"),
        "nonce": side.nonce,
    }


def _datagram(role: str, counter: int, kind: int, body: bytes) -> dict[str, Any]:
    key = _fixed(f"{role} datagrams")
    sealed = datagrams.seal(key, counter, kind, body)
    return {"from": role, "key": key, "counter": counter, "kind": kind, "body": body, "bytes": sealed}


def _conversation() -> list[tuple[Any, ...]]:
    """The sender and the frames of each record."""

    def resumable(role: str, port: int) -> Frame:
        token, instance = _fixed(f"{role} token")[:16], _fixed(f"{role} instance")[:16]
        return frame("resumable", port=port, token=token, instance=instance, flags=0)

    def terms(port: int, *addresses: str) -> Frame:
        return {"maximumMessageSize": 16 << 20, "meshPort": port, "addresses": list(addresses)}

    def data(channel: int, content: bytes) -> Frame:
        return frame("data", channel=channel, bytes=content)

    return [
        (INVITER, resumable(INVITER, 4002)),
        (INVITER, frame("invite", flags=0, timeoutMilliseconds=30_000, **terms(4002, "192.0.2.2", "fe80::1:2"))),
        (INVITER, frame("context", bytes=b"open sesame")),
        (RECEIVER, frame("reveal", nonce=_fixed("receiver nonce"))),
        (RECEIVER, resumable(RECEIVER, 4001)),
        (RECEIVER, frame("accept", **terms(4001, "192.0.2.1"))),
        (INVITER, frame("confirm")),
        (INVITER, frame("datagramKey", port=5002, key=_fixed("inviter datagrams"))),
        (RECEIVER, frame("datagramKey", port=5001, key=_fixed("receiver datagrams"))),
        (RECEIVER, frame("probeSeen")),
        (INVITER, frame("probeSeen")),
        (INVITER, frame("message", totalSize=5, bytes=b"hello")),
        (RECEIVER, frame("message", totalSize=11, bytes=b"hello")),
        (RECEIVER, frame("ping", token=7), frame("more", bytes=b" back!"), frame("message", totalSize=0, bytes=b"")),
        (INVITER, frame("pong", token=7, messagesReceived=2)),
        (INVITER, frame("unknown", number=200, extra=b"later"), frame("ping", token=8, extra=b"later")),
        (RECEIVER, frame("pong", token=8, messagesReceived=1), frame("credit", channel=0, amount=69)),
        (INVITER, frame("open", channel=1, kind=0, name="pipe"), data(1, b"up"), frame("finish", channel=1)),
        (RECEIVER, frame("finishSeen", channel=1)),
        (RECEIVER, frame("credit", channel=1, amount=2), data(1, b"down"), frame("finish", channel=1)),
        (INVITER, frame("finishSeen", channel=1)),
        (INVITER, frame("open", channel=3, kind=0, name="unwanted")),
        (RECEIVER, frame("reset", channel=3, reason=1, text="no")),
        (RECEIVER, frame("introduce", fingerprint=_fixed("third"), meshPort=4003, addresses=["192.0.2.3"])),
        (INVITER, frame("close", reason=0, messagesReceived=2, text="bye")),
    ]


if __name__ == "__main__":
    for name, text in transcripts().items():
        (FOLDER / name).write_text(text)
