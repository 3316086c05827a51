"""Two peertools at work, for a fault to strike. Bob, on the first host given, sends; alice receives."""

from __future__ import annotations

import os
import random
import threading
from contextlib import suppress

import peertool
from lab import Host, polling
from peertool import PATIENCE, Program, Word
from probes import bytes_received
from session_setup import IMPATIENT, chat

# On a lossy link with a long round trip, TCP itself needs a good part of this.
_TIME_TO_FINISH = 3 * PATIENCE


class Chat:
    """Each member types ten numbered lines a second."""

    def __init__(self, sender: Host, receiver: Host) -> None:
        self.bob, self.alice = chat(sender, "bob", *IMPATIENT), chat(receiver, "alice", *IMPATIENT)
        self._typed = 0
        self._is_over = threading.Event()
        self._typist = threading.Thread(target=self._type, daemon=True)
        for side in (self.bob, self.alice):
            side.wait_for("state", state="connected")
        self._typist.start()
        self._wait_for_line(5)

    def wait_until_talking(self, *, needs_new_connection: bool) -> None:
        """Until a line typed from now on has crossed in both directions, which no dead connection can do."""
        self._wait_for_line(self._typed)

    def finish(self) -> None:
        enough = self._typed + 10
        for _ in polling("ten more lines"):
            if self._typed >= enough:
                break
        self._is_over.set()
        self._typist.join()
        self._wait_for_line(self._typed - 1)
        for side in (self.bob, self.alice):
            assert [each["text"] for each in side.all("message")] == list(map(str, range(self._typed)))
            assert not side.all("undelivered")

    def _wait_for_line(self, number: int) -> None:
        for side in (self.bob, self.alice):
            side.wait_for("message", text=str(number))

    def _type(self) -> None:
        with suppress(OSError, ValueError):  # the lab has closed the pipes
            while self._typed < 1200 and not self._is_over.wait(0.1):
                for side in (self.bob, self.alice):
                    # Unbuffered, so that nothing is left to flush into a program that has ended.
                    os.write(side.process.stdin.fileno(), b"%d\n" % self._typed)
                self._typed += 1


class _Transfer:
    bob: Program
    alice: Program

    def __init__(self, sender: Host, receiver: Host) -> None:
        self.content = random.Random(8).randbytes(1_200_000)
        self.source = sender.dir / "a.bin"
        self.source.write_bytes(self.content)
        self._sender, self._receiver = sender, receiver

    def wait_until_talking(self, *, needs_new_connection: bool) -> None:
        """Until payload reaches either host. The link's queue still delivers some for a connection that is dead."""
        earlier = self._received()
        for _ in polling("payload", interval=0.04):
            for ends, count in self._received().items():
                if count - earlier.get(ends, 0) > 2000 and not (needs_new_connection and ends in self._first):
                    return
            if self.alice.process.poll() is not None:
                return

    def _start(self, theirs: list[Word], ours: list[Word]) -> None:
        with self.source.open() as back, self.source.open() as forth:
            flags = ["--name", "alice", "--accept", "all", "--once", "--json", *theirs]
            self.alice = peertool.start(self._receiver, "advertise", "demo", *flags, stdin=back)
            flags = ["--name", "bob", "--json", *ours]
            self.bob = peertool.start(self._sender, "connect", "demo", "alice", *flags, stdin=forth)
        for _ in polling("the transfer to be under way", interval=0.04):
            if (arrived := sum(bytes_received(self._receiver).values())) > 100_000:
                break
        assert arrived < len(self.content) * 3 // 4, "too late to strike"
        self._first = self._received()

    def _received(self) -> dict[str, int]:
        return bytes_received(self._sender) | bytes_received(self._receiver)

    def _wait_for_both(self) -> None:
        for side in (self.bob, self.alice):
            side.wait(timeout=_TIME_TO_FINISH)


class File(_Transfer):
    def __init__(self, sender: Host, receiver: Host) -> None:
        super().__init__(sender, receiver)
        self._inbox = receiver.dir / "inbox"
        self._start(["--save-to", self._inbox], ["--file", self.source])

    def finish(self) -> None:
        self._wait_for_both()
        assert (self._inbox / "a.bin").read_bytes() == self.content


class Pipe(_Transfer):
    """Alice sends as well."""

    def __init__(self, sender: Host, receiver: Host) -> None:
        super().__init__(sender, receiver)
        self._start(["--pipe"], ["--pipe"])

    def finish(self) -> None:
        self._wait_for_both()
        for side in (self.bob, self.alice):
            assert side.stdout_path.read_bytes() == self.content


Workload = Chat | File | Pipe
