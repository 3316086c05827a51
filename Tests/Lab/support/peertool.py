"""Runs the built peertool, or any program that prints JSON lines, on a lab host.

alice = peertool.start(a, "advertise", "demo", "--name", "alice", "--accept", "all", "--json")
alice.wait_for("published", name="alice")
found = peertool.run(b, "browse", "demo", "--count", "1", "--json").events
"""

from __future__ import annotations

import fcntl
import itertools
import json
import os
import signal
import subprocess
import termios
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lab import Argv, Host, LabError, polling, stop
from waiting import let_fault_last

ROOT = Path(__file__).resolve().parents[3]
BINARY = Path(os.environ.get("PEERTOOL", ROOT / ".build/debug/peertool")).resolve()
PATIENCE = 30.0  # seconds; only a failing test waits this long

Event = dict[str, Any]
Word = str | int | float | Path

_numbers = itertools.count()


class Program:
    """A running program whose output is kept in files, so that it never waits for a reader."""

    def __init__(self, host: Host, argv: Argv, *, events_on_stderr: bool = False, **options: Any) -> None:
        """`options` go to Popen. Standard input is a pipe for `send` unless they say otherwise."""
        number = next(_numbers)
        self.stdout_path, self.stderr_path = host.dir / f"{number}.out", host.dir / f"{number}.err"
        self._title = f"{host.name}: {' '.join(map(str, argv))}"[:300]
        self._events_path = self.stderr_path if events_on_stderr else self.stdout_path
        self._events: list[Event] = []
        self._parsed_bytes = 0
        self._claimed: set[int] = set()
        with self.stdout_path.open("w") as out, self.stderr_path.open("w") as err:
            self.process = host.popen(argv, **{"stdin": subprocess.PIPE, "stdout": out, "stderr": err, **options})

    @property
    def stdout(self) -> str:
        return self.stdout_path.read_bytes().decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_path.read_bytes().decode(errors="replace")

    @property
    def events(self) -> list[Event]:
        """Every JSON line so far. On standard output, any other line is an error."""
        with self._events_path.open("rb") as file:
            file.seek(self._parsed_bytes)
            for line in file:
                if line.endswith(b"\n"):
                    self._parsed_bytes += len(line)
                    if self._events_path == self.stdout_path or line.startswith(b"{"):
                        self._events.append(json.loads(line))
        return list(self._events)

    def all(self, event: str, /, **fields: Any) -> list[Event]:
        """The events so far that are of this kind and have these fields."""
        return [each for each in self.events if _matches(each, event, fields)]

    def wait_for(self, event: str, /, *, timeout: float = PATIENCE, **fields: Any) -> Event:
        """Wait for the first such event that no earlier call has returned."""
        for _ in self._while_running(f"{event} {fields}", timeout):
            for index, each in enumerate(self.events):
                if index not in self._claimed and _matches(each, event, fields):
                    self._claimed.add(index)
                    return each
        raise AssertionError("unreachable")

    def wait_for_text(self, text: str, *, count: int = 1, timeout: float = PATIENCE) -> None:
        """Wait until `text` has appeared `count` times on standard output and standard error."""
        for _ in self._while_running(repr(text), timeout):
            if (self.stdout + self.stderr).count(text) >= count:
                return

    def send(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(line + "\n")
        self.process.stdin.flush()

    def close_input(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def wait(self, expect: int | None = 0, *, timeout: float = PATIENCE) -> int:
        """Wait for the exit, and check its code unless `expect` is None."""
        try:
            code = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise self._failure(f"still running after {timeout} s") from None
        if expect is not None and code != expect:
            raise self._failure(f"exited with {code}, not {expect}")
        return code

    def stop(self, number: int = signal.SIGTERM, *, expect: int | None = 0) -> int:
        self.process.send_signal(number)
        return self.wait(expect)

    def suspend(self, seconds: float) -> None:
        self.process.send_signal(signal.SIGSTOP)
        let_fault_last(seconds)
        self.process.send_signal(signal.SIGCONT)

    def wait_until_input_is_read(self) -> None:
        assert self.process.stdin
        for _ in self._while_running("the input to be read", PATIENCE):
            if not any(fcntl.ioctl(self.process.stdin, termios.FIONREAD, bytes(4))):
                return

    def kill(self) -> None:
        """End the program without goodbyes, as a crash would."""
        stop(self.process, signal.SIGKILL)

    def _while_running(self, what: str, timeout: float) -> Iterator[None]:
        try:
            for _ in polling(what, timeout):
                code = self.process.poll()
                yield
                if code is not None:
                    raise self._failure(f"exited with {code} before {what}")
        except LabError as error:
            raise self._failure(str(error)) from None

    def _failure(self, problem: str) -> AssertionError:
        return AssertionError(
            f"{self._title}\n{problem}\nstdout:\n{self.stdout[-3000:]}\nstderr:\n{self.stderr[-3000:]}"
        )


def start(host: Host, *words: Word, **options: Any) -> Program:
    """Start peertool. It is stopped when the lab closes."""
    return Program(host, [BINARY, *map(str, words)], events_on_stderr="--pipe" in words, **options)


def run(
    host: Host,
    *words: Word,
    input: str | bytes = b"",
    expect: int | None = 0,
    timeout: float = PATIENCE,
    **options: Any,
) -> Program:
    """Run peertool to its end, and check its exit code."""
    path = host.dir / f"{next(_numbers)}.in"
    path.write_bytes(input.encode() if isinstance(input, str) else input)
    with path.open() as stdin:
        program = start(host, *words, stdin=stdin, **options)
    program.wait(expect, timeout=timeout)
    return program


def _matches(event: Event, kind: str, fields: Event) -> bool:
    return event.get("event") == kind and all(key in event and event[key] == value for key, value in fields.items())
