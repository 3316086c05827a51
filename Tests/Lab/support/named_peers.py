"""Runs `advertise` and `connect` as people do, by name. `session_setup` skips discovery, with a fixed port."""

from __future__ import annotations

from typing import Any

import peertool
from lab import Host
from peertool import Program, Word


def advertise(host: Host, *words: Word, name: str = "alice", accept: str = "all", **options: Any) -> Program:
    advertiser = peertool.start(
        host, "advertise", "demo", "--name", name, "--accept", accept, "--json", *words, **options
    )
    advertiser.wait_for("published")
    return advertiser


def connect(host: Host, *words: Word, **options: Any) -> Program:
    """Run bob to his end."""
    return peertool.run(host, "connect", "demo", *words, "--name", "bob", "--json", **options)


def fingerprint(advertiser: Program) -> str:
    return advertiser.all("published")[0]["id"]


def texts(program: Program) -> list[str]:
    return [event["text"] for event in program.all("message")]
