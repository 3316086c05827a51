"""A peer that does only what docs/reference/protocol.md calls the smallest profile is a full partner for messages."""

import time

from lab import polling
from python_peer.handshake import Party
from python_peer.smallest import SmallestPeer
from python_peer.wire import Wire
from session_setup import MIB, advertise, chat, connect, dial, listen


def read_messages(python, count):
    for _ in polling(f"{count} messages", interval=0):
        if len(python.messages) >= count:
            return python.messages
        python.read()


def test_it_invites_talks_past_its_first_credit_and_leaves(a, b):
    alice = advertise(a, "--echo")
    sent = [b"%d" % number * 300_000 for number in range(5)]
    with Wire(dial(b, a), Party(), is_inviter=True) as wire:
        python = SmallestPeer(wire)
        python.invite()
        for message in sent:
            python.send_message(message)
        assert read_messages(python, len(sent)) == sent
        python.leave()
        alice.wait_for("state", state="notConnected", reason="peerLeft")


def test_it_is_invited_and_takes_more_than_a_sender_keeps_unconfirmed(a, b):
    lines = [b"%d" % number * MIB for number in range(10)]
    (b.dir / "lines").write_bytes(b"\n".join(lines))
    with listen(a) as listener, (b.dir / "lines").open() as stdin:
        bob = connect(b, a.ipv4, stdin=stdin)
        wire = Wire(listener.accept()[0], Party(), is_inviter=False)
    with wire:
        python = SmallestPeer(wire)
        python.accept()
        assert python.read_until("close")["reason"] == 0
    assert python.messages == lines
    bob.wait()


def test_it_declines_a_stream(a, b):
    with listen(a) as listener:
        bob = connect(b, a.ipv4, "--pipe")
        wire = Wire(listener.accept()[0], Party(), is_inviter=False)
    with wire:
        python = SmallestPeer(wire)
        python.accept()
        python.read_until("close")
    assert bob.wait(None) != 0
    assert "declined" in bob.stderr


def test_it_stays_in_a_group_by_answering_pings(a, b):
    ann = chat(a, "ann", "--patience", 6)
    with Wire(dial(b, a, ann.wait_for("published")["port"]), Party(), is_inviter=True) as wire:
        python = SmallestPeer(wire)
        python.invite()
        end = time.monotonic() + 8  # longer than her patience
        while time.monotonic() < end:
            python.read_until("ping")
        ann.send("still there?")
        assert read_messages(python, 1) == [b"still there?"]
        for _ in range(2):  # By the second, she has had the answer to the first.
            python.read_until("ping")
        ann.process.terminate()
        assert python.read_until("close")["reason"] == 0
    ann.wait()
    assert [each["state"] for each in ann.all("state")] == ["connecting", "connected", "notConnected"]
    assert not ann.all("undelivered")
