from __future__ import annotations

import pytest

from lab import Host, polling
from peertool import Program
from session_setup import PORT, built


@pytest.fixture
def camera(a: Host) -> None:
    """An app on PORT with the typed call `zoom`, which publishes 100 kB on `frames` 30 times a second."""
    Program(a, [built("workloads"), "serve-calls", str(PORT), "30"])
    for _ in polling("the camera to listen", interval=0.1):
        if a.run(["ss", "-Htln", f"sport = {PORT}"]).stdout:
            break
