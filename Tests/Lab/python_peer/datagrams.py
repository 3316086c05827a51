"""The protection of datagrams. No I/O."""

from __future__ import annotations

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

PROBE, MESSAGE = range(2)


def seal(key: bytes, counter: int, kind: int, body: bytes = b"") -> bytes:
    return counter.to_bytes(8) + AESGCM(key).encrypt(counter.to_bytes(12), bytes([kind]) + body, None)


def unseal(key: bytes, datagram: bytes) -> tuple[int, int, bytes]:
    """The counter, the kind and the body."""
    plaintext = AESGCM(key).decrypt(bytes(4) + datagram[:8], datagram[8:], None)
    return int.from_bytes(datagram[:8]), plaintext[0], plaintext[1:]
