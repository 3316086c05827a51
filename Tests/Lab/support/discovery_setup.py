"""Puts publishers and browsers on lab hosts."""

from __future__ import annotations

import subprocess

import peertool
from lab import Host, polling
from peertool import Program, Word


def publish(host: Host, *words: Word, name: str = "Demo", kind: str = "demo") -> Program:
    publisher = peertool.start(host, "publish", kind, "--port", 4000, "--name", name, "--json", *words)
    publisher.wait_for("published")
    return publisher


def browse(host: Host, *words: Word) -> Program:
    return peertool.start(host, "browse", "demo", "--json", *words)


def wait_for_addresses(browser: Program, *addresses: str) -> None:
    for _ in polling(f"the addresses {addresses}"):
        if browser.events and sorted(browser.events[-1].get("addresses", [])) == sorted(addresses):
            return


def ip(host: Host, *commands: str) -> None:
    process = host.popen(["ip", "-batch", "-"], stdin=subprocess.PIPE)
    process.communicate("\n".join(commands) + "\n", timeout=30)
    assert process.returncode == 0
