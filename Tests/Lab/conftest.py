"""Every test gets a LAN of its own, with the hosts `a` and `b`."""

from __future__ import annotations

import os
from collections.abc import Iterator

import pytest

from lab import Host, Lab
from peertool import BINARY


def pytest_sessionstart() -> None:
    if os.geteuid() != 0:
        pytest.exit("the lab makes network namespaces, which needs root", returncode=1)
    if not BINARY.is_file():
        pytest.exit(f"{BINARY} is missing: run 'swift build', or set PEERTOOL", returncode=1)


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    # The longest waits begin first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("sessions", "apple"))
    if os.environ.get("LAB_FULL") != "1":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture
def lab() -> Iterator[Lab]:
    with Lab(2) as lab:
        yield lab


@pytest.fixture
def a(lab: Lab) -> Host:
    return lab.hosts[0]


@pytest.fixture
def b(lab: Lab) -> Host:
    return lab.hosts[1]


@pytest.fixture(scope="module")
def alone() -> Iterator[Host]:
    """A host with only loopback, shared by the tests of one file, for commands that need no peer."""
    with Lab(0) as lab:
        yield lab.add_host(plugged=False)
