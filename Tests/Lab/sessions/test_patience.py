"""A peer that does not come back is reported on time, and is not dialled for ever at full speed."""

import time

import pytest

from probes import Traffic
from session_setup import advertise, chat, connect
from slow_link import wifi
from waiting import let_fault_last, let_timers_run, quiet_window


@pytest.mark.parametrize("patience", [4, 8])
def test_a_silent_peer_is_interrupted_and_then_lost_when_patience_ends(lab, a, b, patience):
    wifi(lab, 30)
    flags = ["--patience", patience]
    alice, bob = advertise(a, *flags), connect(b, a.ipv4, *flags)
    bob.send("heard")
    alice.wait_for("message")
    let_timers_run(2.5)  # for a receipt to confirm it
    start = time.monotonic()
    b.partition()
    bob.send("one\ntwo\nthree")
    # The timeout runs from the first unanswered ping, which an idle side sends later than one that has just sent.
    for side, unconfirmed, first_ping in [(bob, 3, 1), (alice, 0, 1 + 0.4 * patience)]:
        side.wait_for("interrupted")
        assert side.wait_for("state", state="notConnected", reason="connectionLost")["unconfirmed"] == unconfirmed
        seconds = time.monotonic() - start
        print(f"lost after {seconds:.2f} s of {patience}")
        assert patience - 0.5 < seconds < first_ping + patience + 3.5
        assert not side.all("restored")
    bob.wait(5)


@pytest.mark.parametrize("victim", ["inviter", "receiver"])
def test_a_killed_process_is_lost_at_once_whatever_the_patience(lab, a, b, victim):
    wifi(lab, 30)
    alice, bob = advertise(a, "--patience", 30), connect(b, a.ipv4, "--patience", 30)
    for side in (alice, bob):
        side.wait_for("state", state="connected")
    killed, survivor = (bob, alice) if victim == "inviter" else (alice, bob)
    killed.kill()
    start = time.monotonic()
    survivor.wait_for("state", state="notConnected", reason="connectionLost")
    seconds = time.monotonic() - start
    print(f"{victim} lost after {seconds:.2f} s")
    assert seconds < 10


def test_killed_members_are_soon_dialled_rarely_and_one_that_returns_rejoins_quickly(lab, a, b):
    ann = chat(a, "ann")
    members = [chat(b, f"peer{number}", "--identity", b.dir / f"key{number}") for number in range(20)]
    for _ in members:
        ann.wait_for("state", state="connected", timeout=90)
    for member in members:
        member.kill()
    let_fault_last(60)
    # A dial tries each address once, and a refusal comes before any retransmission.
    families = [Traffic(a, f"meta nfproto {family} tcp flags syn") for family in ("ipv4", "ipv6")]
    quiet_window(15)
    counts = [each.packets / 15 for each in families]
    print("SYNs a second after a minute: {:.2f} over IPv4, {:.2f} over IPv6".format(*counts))
    assert max(counts) < 2

    start = time.monotonic()
    chat(b, "peer0", "--identity", b.dir / "key0").wait_for("state", peer="ann", state="connected")
    seconds = time.monotonic() - start
    print(f"rejoined after {seconds:.2f} s")
    assert seconds < 5
