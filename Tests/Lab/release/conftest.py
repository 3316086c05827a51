"""The last release is built once, and plays each role against this version."""

from __future__ import annotations

import fcntl
import subprocess
from pathlib import Path

import pytest

from peertool import ROOT
from versions import CURRENT, Roles, Version


@pytest.fixture(scope="module")
def released() -> Version:
    script = ROOT / ".ci/build-released"
    with script.open() as lock:  # Every worker of pytest comes here, and only one may build.
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = subprocess.run([script], capture_output=True, text=True, check=False, timeout=1800)
    if result.returncode != 0:
        pytest.fail(f"cannot build the released peertool:\n{result.stderr[-3000:]}", pytrace=False)
    return Version(Path(result.stdout.strip(), ".build/debug/peertool"))


@pytest.fixture(params=["released-serves", "current-serves"])
def roles(request: pytest.FixtureRequest, released: Version) -> Roles:
    return Roles(released, CURRENT) if request.param == "released-serves" else Roles(CURRENT, released)
