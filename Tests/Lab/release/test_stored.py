"""What the last release's peertool leaves on disk opens whole in this one."""

from __future__ import annotations

from pathlib import Path

from lab import Host
from named_peers import fingerprint
from peertool import PATIENCE
from relay import Relay
from session_setup import MIB
from trees import make_tree, names, snapshot
from versions import CURRENT, PAYLOAD, Version, write


def own(host: Host) -> list[str | Path]:
    return ["--identity", host.dir / "identity", "--trust", host.dir / "trust"]


def test_identities_and_a_pairing_hold(a: Host, b: Host, released: Version) -> None:
    before = released.advertise(a, *own(a), "--pair")
    released.connect(b, *own(b), "--ticket", before.wait_for("ticket")["ticket"], "--send", "paired").wait()
    before.stop()

    after = CURRENT.advertise(a, *own(a))
    assert fingerprint(after) == fingerprint(before)
    CURRENT.connect(b, "--send", "stranger").wait(1)
    CURRENT.connect(b, *own(b), "--send", "still you").wait()
    assert after.wait_for("message")["text"] == "still you"
    assert after.all("message")[0]["id"] == before.all("message")[0]["id"]


def test_a_ticket_that_was_not_used_yet_pairs(a: Host, b: Host, released: Version) -> None:
    released.advertise(a, *own(a)).stop()
    issuer = released.start(a, "trust", "ticket", a.dir / "trust", "--identity", a.dir / "identity")
    issuer.wait()
    alice = CURRENT.advertise(a, *own(a))
    CURRENT.connect(b, *own(b), "--ticket", issuer.events[0]["ticket"], "--send", "hello").wait()
    alice.wait_for("paired", peer="bob")


def test_an_unfinished_offer_resumes(a: Host, b: Host, released: Version) -> None:
    tree, inbox = make_tree(b.dir / "trip", 80, 100_000), a.dir / "inbox"
    alice = released.receive(a, inbox, "--once")
    with Relay(b, a, hold_after=4 * MIB) as relay:
        bob = released.send(b, "--address", f"{b.ipv4}:{relay.port}", tree)
        assert relay.is_holding.wait(PATIENCE)
        bob.kill()
    alice.wait(5)
    held = sum(path.stat().st_size for path in inbox.glob("*/*.d/**/*") if path.is_file())
    assert held > 3 * MIB

    CURRENT.receive(a, inbox)
    bob = CURRENT.send(b, tree)
    bob.wait()
    assert bob.all("sent", resumedBytes=held)
    assert names(inbox) == ["trip"]
    assert snapshot(inbox / "trip") == snapshot(tree)


def test_the_part_of_a_single_file_resumes(a: Host, b: Host, released: Version) -> None:
    source, inbox = write(b.dir / "payload.bin", PAYLOAD), a.dir / "inbox"
    alice = released.advertise(a, "--save-to", inbox, "--once")
    with Relay(b, a, hold_after=2_500_000) as relay:  # over one window, and over one short of the end
        bob = released.start(b, "connect", "--address", f"{b.ipv4}:{relay.port}", "--file", source)
        assert relay.is_holding.wait(PATIENCE)
        bob.kill()
    alice.wait(5)
    [held] = [path.stat().st_size for path in inbox.glob("*/*.part")]
    assert held > 0

    CURRENT.receive(a, inbox)
    bob = CURRENT.send(b, source)
    bob.wait()
    assert bob.all("sent", resumedBytes=held)
    assert {path.name: path.read_bytes() for path in inbox.iterdir()} == {"payload.bin": PAYLOAD}
