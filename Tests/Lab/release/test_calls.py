"""The last release has no calls or topics. Asking it for either ends at once, and disturbs nothing."""

from __future__ import annotations

import pytest

from lab import Host
from versions import CURRENT, Version


@pytest.mark.parametrize("command", ["call", "subscribe"])
def test_asking_the_release_ends_at_once_and_its_session_goes_on(
    a: Host, b: Host, released: Version, command: str
) -> None:
    alice = released.advertise(a, "--echo")
    bob = CURRENT.connect(b)
    bob.wait_for("state", state="connected")
    asker = CURRENT.start(b, command, "demo", "alice", "zoom", "--name", "carol", "--timeout", 600)
    asker.wait(4)
    assert "later version of Vicinity" in asker.stderr
    assert bool(asker.all("noReply", outcome="notRun", reason="incompatible")) == (command == "call")
    assert alice.wait_for("state", peer="carol", state="notConnected")["reason"] == "peerLeft"
    bob.send("still here")
    bob.wait_for("message", text="still here")


def test_the_release_talks_to_an_advertiser_that_handles_calls(a: Host, b: Host, released: Version) -> None:
    CURRENT.advertise(a, "--echo", "--handle", "echo", "cat")
    bob = released.connect(b)
    bob.wait_for("state", state="connected")
    caller = CURRENT.start(b, "call", "demo", "alice", "echo", 7)
    caller.wait_for("reply", value=7)
    bob.send("still here")
    bob.wait_for("message", text="still here")
