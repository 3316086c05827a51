"""Every reason for a test to let time pass. To wait for a condition, use `lab.polling` or `Program.wait_for`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from lab import polling

Value = TypeVar("Value")


def let_fault_last(seconds: float) -> None:
    """The time is the length of an outage, a suspension or a denial."""
    time.sleep(seconds)


def quiet_window(seconds: float) -> None:
    """Something must not happen in this time, which the test checks afterwards."""
    time.sleep(seconds)


def let_timers_run(seconds: float) -> None:
    """The program's own timers must get this far, and nothing outside it shows when they have."""
    time.sleep(seconds)


def paced(items: Iterable[Value], interval: float) -> Iterator[Value]:
    """Yields one item in each interval."""
    for item in items:
        yield item
        time.sleep(interval)


def wait_until_steady(what: str, read: Callable[[], Value], seconds: float) -> Value:
    """Returns the value once it has not changed for this long."""
    value, since = read(), time.monotonic()
    for _ in polling(f"{what} to settle", interval=seconds / 10):
        if (latest := read()) != value:
            value, since = latest, time.monotonic()
        elif time.monotonic() - since >= seconds:
            break
    return value
