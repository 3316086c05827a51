"""The recorded captures, and the tools that read and rewrite them."""

from __future__ import annotations

import subprocess
from pathlib import Path

from peertool import ROOT

FIXTURES: Path = ROOT / "Fixtures/Captures"
AVAHI: Path = FIXTURES / "avahi.pcap"


def tool(*argv: str | Path, input: bytes | None = None) -> bytes:
    return subprocess.run(argv, input=input, capture_output=True, check=True, timeout=60).stdout
