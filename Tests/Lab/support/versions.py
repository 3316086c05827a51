"""The peertool of the last release and today's, behind one interface."""

from __future__ import annotations

import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab import Host
from peertool import BINARY, Program, Word
from session_setup import PORT

# More than any window, so that each side depends on the credit that the other gives.
PAYLOAD: bytes = random.Random(1).randbytes(5_000_000)


@dataclass(frozen=True)
class Version:
    binary: Path

    def start(self, host: Host, *words: Word, **options: Any) -> Program:
        argv = [self.binary, *map(str, words), "--json"]
        return Program(host, argv, events_on_stderr="--pipe" in words, **options)

    def advertise(self, host: Host, *words: Word, command: str = "advertise", **options: Any) -> Program:
        """Start alice on PORT. She accepts everyone."""
        flags = ["--name", "alice", "--port", PORT, "--accept", "all"]
        alice = self.start(host, command, "demo", *flags, *words, **options)
        alice.wait_for("published")
        return alice

    def receive(self, host: Host, inbox: Path, *words: Word) -> Program:
        return self.advertise(host, "--save-to", inbox, *words, command="receive")

    def connect(self, host: Host, *words: Word, **options: Any) -> Program:
        return self.start(host, "connect", "demo", "alice", "--name", "bob", *words, **options)

    def send(self, host: Host, *words: Word) -> Program:
        receiver = [] if "--address" in words else ["--to", "alice"]
        return self.start(host, "send", "demo", "--name", "bob", *receiver, *words)

    def chat(self, host: Host, *words: Word) -> Program:
        return self.start(host, "chat", "demo", "--name", host.name, *words)


@dataclass(frozen=True)
class Roles:
    """The server publishes and is invited. The client browses and invites."""

    server: Version
    client: Version


CURRENT: Version = Version(BINARY)


def write(path: Path, content: bytes) -> Path:
    path.write_bytes(content)
    return path
