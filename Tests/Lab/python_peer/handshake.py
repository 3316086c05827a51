"""The preamble, the three Noise messages and the protection of what follows. No I/O."""

from __future__ import annotations

import os
import warnings
from dataclasses import dataclass, field
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from noise.connection import Keypair, NoiseConnection
from noise.state import CipherState

from .frames import ProtocolError

NONE, OPTIONAL, REQUIRED = range(3)
_PATTERNS = (b"Noise_XX_25519_AESGCM_SHA256", b"Noise_XXpsk3_25519_AESGCM_SHA256")


@dataclass(frozen=True)
class Party:
    """Who one side is and what it asks for."""

    name: str = "python"
    preference: int = REQUIRED
    shared_key: bytes | None = None
    private_key: bytes = field(default_factory=lambda: os.urandom(32))

    @property
    def public_key(self) -> bytes:
        return X25519PrivateKey.from_private_bytes(self.private_key).public_key().public_bytes_raw()

    @property
    def fingerprint(self) -> str:
        return sha256(self.public_key).hexdigest()


def record(content: bytes) -> bytes:
    return len(content).to_bytes(2) + content


def seal(cipher: CipherState, content: bytes) -> bytes:
    return _rekeyed(cipher).encrypt_with_ad(None, content)


def unseal(cipher: CipherState, sealed: bytes) -> bytes:
    return _rekeyed(cipher).decrypt_with_ad(None, sealed)


def _rekeyed(cipher: CipherState) -> CipherState:
    if cipher.n and cipher.n % 65_536 == 0:
        cipher.rekey()
    return cipher


class Handshake:
    """Call `write` and `read` in turn. `nonce` and `ephemeral_key` are given only to make test vectors."""

    def __init__(
        self, party: Party, *, is_inviter: bool, nonce: bytes | None = None, ephemeral_key: bytes | None = None
    ) -> None:
        pattern = int(party.shared_key is not None)
        self.party, self.is_inviter, self.nonce = party, is_inviter, nonce or os.urandom(32)
        self.preamble = b"VCNY" + bytes([1, pattern])
        self.hash_after_message_2 = self._peer_nonce = self._peer_commitment = b""
        self.peer_name, self.peer_preference = "", REQUIRED
        self._messages = 0
        self._noise = noise = NoiseConnection.from_name(_PATTERNS[pattern])
        (noise.set_as_initiator if is_inviter else noise.set_as_responder)()
        noise.set_prologue(self.preamble)
        noise.set_keypair_from_private_bytes(Keypair.STATIC, party.private_key)
        if party.shared_key:
            noise.set_psks(party.shared_key)
        if ephemeral_key:
            noise.set_keypair_from_private_bytes(Keypair.EPHEMERAL, ephemeral_key)
        with warnings.catch_warnings(action="ignore"):  # about the fixed ephemeral key
            noise.start_handshake()
        self._state = noise.noise_protocol.handshake_state  # the library lets go of it at the end

    def write(self) -> bytes:
        name = self.party.name.encode()
        fields = bytes([self.party.preference, len(name)]) + name
        payloads = (_commitment(self.nonce), _commitment(self.nonce) + fields, self.nonce + fields)
        message = self._noise.write_message(payloads[self._messages])
        self._count_message()
        return bytes(message)

    def read(self, message: bytes) -> None:
        payload = bytes(self._noise.read_message(message))
        if self._messages < 2:
            self._peer_commitment = payload[:32]
        else:
            self.learn_nonce(payload[:32])
        if self._messages > 0:
            self.peer_preference, self.peer_name = payload[32], payload[34 : 34 + payload[33]].decode()
        self._count_message()

    def learn_nonce(self, nonce: bytes) -> None:
        if _commitment(nonce) != self._peer_commitment:
            raise ProtocolError("the nonce does not match its commitment")
        self._peer_nonce = nonce

    @property
    def peer_fingerprint(self) -> str:
        return sha256(self._state.rs.public_bytes).hexdigest()

    @property
    def preferences_clash(self) -> bool:
        return {self.party.preference, self.peer_preference} == {NONE, REQUIRED}

    @property
    def is_encrypted(self) -> bool:
        return NONE not in (self.party.preference, self.peer_preference)

    @property
    def comparison_code(self) -> str:
        nonces = self.nonce + self._peer_nonce if self.is_inviter else self._peer_nonce + self.nonce
        digest = sha256(b"vicinity code" + self.hash_after_message_2 + nonces).digest()
        return f"{int.from_bytes(digest[:8]) % 1_000_000:06}"

    def seal(self, content: bytes) -> bytes:
        return seal(self._noise.noise_protocol.cipher_state_encrypt, content) if self.is_encrypted else content

    def open(self, sealed: bytes) -> bytes:
        return unseal(self._noise.noise_protocol.cipher_state_decrypt, sealed) if self.is_encrypted else sealed

    def _count_message(self) -> None:
        self._messages += 1
        if self._messages == 2:
            self.hash_after_message_2 = bytes(self._state.symmetric_state.h)


def _commitment(nonce: bytes) -> bytes:
    return sha256(b"vicinity commit" + nonce).digest()
