"""Programs written for MultipeerConnectivity, between lab hosts and against peertool."""

from __future__ import annotations

import os
import random
import shutil
from pathlib import Path

import pytest

import peertool
from lab import Host, Lab, polling
from peertool import PATIENCE, ROOT, Program
from probes import bytes_received
from session_setup import MIB
from slow_link import slow_link
from waiting import let_fault_last, paced

BUILD = ROOT / ".build/debug"


def start(host: Host, *argv: str | Path) -> Program:
    """Each host is a device with a home and a temporary folder of its own."""
    environment = {key: value for key, value in os.environ.items() if not key.startswith("XDG_")}
    return Program(host, argv, env=environment | {"HOME": str(host.dir), "TMPDIR": str(host.dir)})


def chat(host: Host, name: str) -> Program:
    return start(host, BUILD / "MultipeerChat", name)


def swap(host: Host, name: str, timeout: float = 0) -> Program:
    return start(host, BUILD / "PhotoSwap", name, host.dir, str(timeout))


def swapping(a: Host, b: Host, timeout: float = 0) -> tuple[Program, Program]:
    pair = swap(a, "alice", timeout), swap(b, "bob", timeout)
    await_state("connected", *pair)
    return pair


def await_state(state: str, *programs: Program) -> None:
    for program in programs:
        program.wait_for("state", state=state)


def states(program: Program, peer: str) -> list[str]:
    return [each["state"] for each in program.all("state", peer=peer)]


def test_a_shared_session_with_prompts_declines_accepts_and_meshes(lab: Lab, a: Host, b: Host) -> None:
    alice, bob, carol = chat(a, "alice"), chat(b, "bob"), chat(lab.add_host(), "carol")
    for name in ("bob", "carol"):
        alice.wait_for_text(f"found {name}")
    for count, answer in enumerate(["/decline", "/accept"], start=1):
        alice.send("/invite bob")
        bob.wait_for_text("alice wants to chat", count=count)
        bob.send(answer)
        alice.wait_for_text("bob is notConnected; 0 here")
    alice.wait_for_text("bob is connected; 1 here")
    alice.send("/invite carol")
    carol.wait_for_text("alice wants to chat")
    carol.send("/accept")
    bob.wait_for_text("carol is connected; 2 here")

    bob.send("last words")
    bob.close_input()
    for other in (alice, carol):
        other.wait_for_text("bob is notConnected; 1 here")
        other.wait_for_text("lost bob")
        assert "bob: last words" in other.stdout
    bob.wait()


def test_peertool_invites_and_is_invited(a: Host, b: Host) -> None:
    alice = chat(a, "alice")
    inviter = peertool.start(b, "connect", "mpc-chat", "alice", "--name", "bob", "--send", "hello", "--json")
    alice.wait_for_text("bob wants to chat")
    assert alice.stdout.index("found bob") < alice.stdout.index("bob wants")
    alice.send("/accept")
    alice.wait_for_text("bob: hello")
    inviter.wait()
    alice.wait_for_text("lost bob")

    peertool.start(b, "advertise", "mpc-chat", "--name", "echo", "--accept", "all", "--echo")
    alice.wait_for_text("found echo")
    alice.send("/invite echo")
    alice.wait_for_text("echo is connected")
    alice.send("anyone there?")
    alice.wait_for_text("echo: anyone there?")


def test_a_session_for_each_peer_carries_messages_streams_and_photos(lab: Lab, a: Host, b: Host) -> None:
    programs = {"alice": swap(a, "alice"), "bob": swap(b, "bob"), "carol": swap(lab.add_host(), "carol")}
    await_state("connected", *programs.values(), *programs.values())
    photo = a.dir / "photo.jpg"
    photo.write_bytes(random.Random(1).randbytes(3 * MIB))
    for line in ["say hello", *(f"stream note {number}" for number in range(200)), f"photo {photo}"]:
        programs["alice"].send(line)

    for name in ("bob", "carol"):
        programs["alice"].wait_for("sent", error="")
        other = programs[name]
        other.wait_for("message", peer="alice", text="hello")
        assert Path(other.wait_for("received", name="../photo.jpg")["path"]).read_bytes() == photo.read_bytes()
        assert {other.wait_for("stream")["text"] for _ in range(200)} == {f"note {number}" for number in range(200)}
        assert other.all("found", peer="alice")[0]["hash"] == programs["alice"].all("started")[0]["hash"]
        assert states(other, "alice") == states(programs["alice"], name) == ["connecting", "connected"]


def test_an_archived_id_is_the_same_peer_after_a_crash_and_its_photo_resumes(lab: Lab, a: Host, b: Host) -> None:
    slow_link(lab, b, delay=5, mbit=20)
    alice, bob = swapping(a, b)
    photo = a.dir / "photo.jpg"
    photo.write_bytes(random.Random(2).randbytes(12 * MIB))
    alice.send(f"photo {photo}")
    for _ in polling("a third of the photo"):
        if any(part.stat().st_size > 4 * MIB for part in b.dir.glob("vicinity-resources-*/.vicinity-partial/*.d/**/*")):
            break
    bob.kill()
    assert alice.wait_for("sent")["error"]

    again = swap(b, "ignored")
    assert again.wait_for("started")["hash"] == bob.all("started")[0]["hash"]
    await_state("connected", alice, again)
    alice.send(f"photo {photo}")
    assert Path(again.wait_for("received")["path"]).read_bytes() == photo.read_bytes()
    assert sum(bytes_received(b).values()) < 9 * MIB


def test_an_archive_from_another_device_cannot_act_as_its_peer(a: Host, b: Host) -> None:
    swap(a, "alice").wait_for("started")
    [key] = (a.dir / ".local/share/Vicinity/peer-keys-v1").iterdir()
    assert (key.stat().st_mode & 0o777, key.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    shutil.copy(a.dir / "me.archive", b.dir)
    assert "its key is not in" in swap(b, "mallory").wait_for("failed")["error"]


def test_an_outage_of_five_seconds_loses_nothing(a: Host, b: Host) -> None:
    alice, bob = swapping(a, b)
    b.partition()
    for number in paced(range(50), 0.1):
        alice.send(f"say {number}")
    b.heal()
    bob.wait_for("message", text="49")
    assert [each["text"] for each in bob.all("message")] == list(map(str, range(50)))
    assert states(alice, "bob") == states(bob, "alice") == ["connecting", "connected"]


def test_an_app_that_left_and_was_suspended_connects_again(a: Host, b: Host) -> None:
    alice, bob = swapping(a, b)
    bob.send("leave")
    await_state("notConnected", alice, bob)
    bob.suspend(3)
    await_state("connected", alice, bob)


def test_a_timer_made_in_found_peer_fires(a: Host, b: Host) -> None:
    for program in swapping(a, b):
        program.wait_for("timer")


def test_an_advertiser_that_calls_exit_is_lost_at_once(a: Host, b: Host) -> None:
    browser = peertool.start(b, "browse", "photo-swap", "--json")
    alice = swap(a, "alice")
    browser.wait_for("found")
    alice.send("quit")
    alice.wait()
    browser.wait_for("lost", timeout=5)


def test_after_a_suspension_both_sides_report_each_other_afresh(a: Host, b: Host) -> None:
    """Nobody invites here, since a peer that is already connecting again is not reported."""
    others = {"bob": chat(a, "alice"), "alice": chat(b, "bob")}
    for name, program in others.items():
        program.wait_for_text(f"found {name}")
    others["alice"].suspend(3)
    for name, program in others.items():
        program.wait_for_text(f"lost {name}")
        program.wait_for_text(f"found {name}", count=2)


@pytest.mark.full
@pytest.mark.parametrize("seconds", [2, 15])
def test_peers_find_each_other_again_after_a_long_outage(a: Host, b: Host, seconds: int) -> None:
    alice, bob = swapping(a, b)
    b.partition()
    for program in (alice, bob):
        program.wait_for("state", state="notConnected", timeout=2 * PATIENCE)
    let_fault_last(seconds)
    b.heal()
    await_state("connected", alice, bob)


@pytest.mark.full
@pytest.mark.parametrize("timeout", [5, 30])
def test_peers_find_each_other_again_when_the_fresh_report_falls_into_a_second_outage(
    a: Host, b: Host, timeout: int
) -> None:
    alice, bob = swapping(a, b, timeout)
    b.partition()
    for program in (alice, bob):
        program.wait_for("state", state="notConnected", timeout=2 * PATIENCE)
    b.heal()
    let_fault_last(10.5)
    b.partition()
    let_fault_last(9.5)
    b.heal()
    await_state("connected", alice, bob)
