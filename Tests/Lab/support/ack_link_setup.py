"""Puts the ends of the acknowledged UDP link on lab hosts: peertool's, and the Python script's."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import peertool
from lab import Host
from peertool import Program, Word


def script(host: Host, *words: str) -> Program:
    peer = Program(host, [sys.executable, Path(__file__).with_name("ack_link_peer.py"), *words])
    peer.wait_for("ready")
    return peer


def heard(peer: Program) -> list[str]:
    return [event["text"] for event in peer.all("heard")]


def connect(host: Host, *words: Word, **options: Any) -> Program:
    return peertool.run(host, "link", "connect", "--name", "Remote", "--json", *words, **options)


def states(client: Program) -> list[tuple[str, str | None]]:
    return [(event["state"], event.get("reason")) for event in client.all("state")]
