"""Swift apps with typed calls and topics."""

from __future__ import annotations

import pytest

from lab import Host, polling
from peertool import Program
from session_setup import PORT, built


def _serve(host: Host, workload: str, *words: str) -> None:
    Program(host, [built("workloads"), workload, str(PORT), *words])
    for _ in polling(f"{workload} to listen", interval=0.1):
        if host.run(["ss", "-Htln", f"sport = {PORT}"]).stdout:
            break


@pytest.fixture
def camera(a: Host) -> None:
    """An app on PORT with the typed call `zoom`, which publishes 100 kB on `frames` 30 times a second."""
    _serve(a, "serve-calls", "30")


@pytest.fixture
def log(a: Host) -> None:
    """An app on PORT whose call `write` publishes `count` reliable lines of 10,000 digits on `log`."""
    _serve(a, "serve-log")
