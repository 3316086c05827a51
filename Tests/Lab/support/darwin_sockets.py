"""Runs peertool on sockets that behave as Darwin's do, by preloading darwin_sockets.c.

    phone = darwin_sockets.start(a, "publish", "demo", "--port", 1, "--json", denied=True)
    phone.allow()
    phone.wait_for("published")
    phone.reclaim()

Such a program is also never told that an IPv6 address has passed its check for duplicates, and its `poll`
reports nothing for an entry without events.
"""

from __future__ import annotations

import socket
import subprocess
from pathlib import Path
from typing import Any

from lab import Argv, Host
from peertool import BINARY, PATIENCE, Program, Word

KEY: str = "NSLocalNetworkUsageDescription"  # of Info.plist, which the error for a denial names


class DarwinProgram(Program):
    """Each command has taken effect when its method returns."""

    def __init__(self, host: Host, argv: Argv, *, denied: bool = False, **options: Any) -> None:
        self._control, theirs = socket.socketpair()
        self._control.settimeout(PATIENCE)
        settings = [
            f"LD_PRELOAD={_library(host.dir)}",
            f"DARWIN_SOCKETS_CONTROL={theirs.fileno()}",
            f"DARWIN_SOCKETS_AT_START={'46' if denied else ''}",
        ]
        with theirs:
            super().__init__(host, ["env", *settings, *argv], pass_fds=[theirs.fileno()], **options)

    def reclaim(self) -> None:
        """Take away every network socket that is open now, as iOS does with those of a suspended app.

        Each keeps its port until it is closed, and has EBADF in SO_ERROR until that is read. A listener never polls as
        ready and ignores new connections. Any other is ready for ever, and gives ENOTCONN and EPIPE.
        """
        self._command("r")

    def reclaim_new_sockets(self) -> None:
        """Until `allow`, reclaim each UDP or routing socket as soon as it is bound."""
        self._command("n")

    def deny(self, *, ipv4: bool = True, ipv6: bool = True) -> None:
        """Until `allow`, fail UDP sends and TCP connects at once with EHOSTUNREACH, except on loopback."""
        self._command("4" * ipv4 + "6" * ipv6)

    def fill_queue(self) -> None:
        """Until `allow`, fail UDP sends with ENOBUFS, as when the interface's queue is full."""
        self._command("q")

    def allow(self) -> None:
        self._command("a")

    def _command(self, letters: str) -> None:
        for letter in letters:
            self._control.sendall(letter.encode())
            assert self._control.recv(1) == letter.encode(), f"the program has ended:\n{self.stderr}"


def start(host: Host, *words: Word, **options: Any) -> DarwinProgram:
    """Like `peertool.start`. With `denied=True` the program is denied from its first call."""
    return DarwinProgram(host, [BINARY, *map(str, words)], events_on_stderr="--pipe" in words, **options)


def _library(folder: Path) -> Path:
    library = folder / "darwin_sockets.so"
    if not library.exists():
        source = Path(__file__).with_suffix(".c")
        subprocess.run(["gcc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, source], check=True)
    return library
