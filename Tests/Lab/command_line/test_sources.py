"""What send takes besides plain files, and what both sides say of an offer that was not saved as it was."""

import os
import shlex

import pytest

import peertool
from lab import Host
from peertool import BINARY, Program
from python_peer.offers import ACCEPTED, PROCEED, Entry, open_offer
from session_setup import PORT, listen, python_inviter, python_receiver
from trees import names, receive, send


def shell(b: Host, a: Host, line: str) -> Program:
    """Run a line of bash, in which `send` reaches alice."""
    function = f'send() {{ {shlex.quote(str(BINARY))} send --address {a.ipv4}:{PORT} --json "$@"; }}'
    return Program(b, ["bash", "-c", f"{function}; {line}"], cwd=b.dir)


def test_standard_input_and_a_commands_output_arrive(a: Host, b: Host) -> None:
    (b.dir / "notes.txt").write_text("notes")
    receive(a, a.dir / "inbox")
    shell(b, a, "seq 100000 | send - --as dump.sql && send demo notes.txt <(echo made)").wait()
    assert (a.dir / "inbox/dump.sql").read_text() == "".join(f"{n}\n" for n in range(1, 100_001))
    [pipe] = set(names(a.dir / "inbox")) - {"dump.sql", "notes.txt"}
    assert (a.dir / "inbox" / pipe).read_text() == "made\n"


@pytest.mark.parametrize("name", ["backups/dump.sql", ".."])
def test_a_path_is_refused_as_the_name(a: Host, b: Host, name: str) -> None:
    bob = shell(b, a, f"echo x | send - --as {name}")
    bob.wait(2)
    assert f"'{name}' is a path" in bob.stderr


def test_a_receiver_cannot_claim_to_have_a_pipe(a: Host, b: Host) -> None:
    with listen(a) as listener:
        bob = shell(b, a, "echo x | send - --as x")
        with python_receiver(listener) as python:
            number = python.expect("open")["channel"]
            python.write(number, ACCEPTED + PROCEED + b"\xff" * 8)
            bob.wait(5)
    assert "claims to have what a pipe will give" in bob.stderr


def test_an_offer_without_its_list_does_not_keep_others_from_the_prompt(a: Host, b: Host) -> None:
    (b.dir / "notes.txt").write_text("notes")
    alice = peertool.start(a, "receive", "demo", "--port", PORT, "--save-to", a.dir / "inbox", "--json")
    alice.wait_for("published")
    with python_inviter(b, a) as python:
        open_offer(python, [Entry(0, b"a", b""), Entry(0, b"b", b"")])
        alice.wait_for("expired", reason="timedOut")  # long before the transfer's own timeout
        bob = send(b, a.ipv4, b.dir / "notes.txt")
        alice.wait_for("offer", names=["notes.txt"])
        alice.send("y")
        bob.wait()


@pytest.mark.parametrize("command", [["send"], ["connect", "--file", "notes.txt", "--file"]])
def test_what_is_left_out_is_named_and_the_exit_code_is_6(a: Host, b: Host, command: list[str]) -> None:
    (b.dir / "notes.txt").write_text("notes")
    (b.dir / "broken").symlink_to("nowhere")
    alice = receive(a, a.dir / "inbox", "--once")
    rest = ["notes.txt"] if command == ["send"] else []
    bob = peertool.run(b, *command, "broken", *rest, "--address", f"{a.ipv4}:{PORT}", "--json", expect=6, cwd=b.dir)
    assert bob.all("skipped", path="broken", reason="symbolicLink")
    assert "left out 'broken'" in bob.stderr
    alice.wait(6)
    assert alice.all("summary", skipped=1)
    assert names(a.dir / "inbox") == ["notes.txt"]


def test_a_changed_name_is_told_also_for_an_argument_that_is_not_utf8(a: Host, b: Host) -> None:
    for name in [".config", os.fsdecode(b"caf\xe9"), os.fsdecode(b"th\xe9.txt")]:
        (b.dir / name).write_text("x")
    receive(a, a.dir / "inbox")
    bob = send(b, a.ipv4, b.dir / ".config", b.dir / os.fsdecode(b"caf\xe9"), b.dir / "*.txt")
    bob.wait()
    assert len(names(a.dir / "inbox")) == 3
    assert sorted(each["newPath"] for each in bob.all("renamed")) == names(a.dir / "inbox")


def test_a_folder_that_came_earlier_is_updated_and_an_edit_is_kept(a: Host, b: Host) -> None:
    (b.dir / "album").mkdir()
    for name in "abc":
        (b.dir / "album" / name).write_text(name)
    alice = receive(a, a.dir / "inbox", "--once")
    send(b, a.ipv4, b.dir / "album").wait()
    alice.wait()
    for name in "bc":
        (b.dir / "album" / name).write_text("newer")
    (a.dir / "inbox/album/c").write_text("edited here")
    alice = receive(a, a.dir / "inbox", "--update")
    bob = send(b, a.ipv4, b.dir / "album")
    bob.wait()
    assert names(a.dir / "inbox") == ["album"]
    assert {path.read_text() for path in (a.dir / "inbox/album").iterdir()} == {"a", "newer", "edited here"}
    for side in (alice, bob):
        side.wait_for("renamed", reason="changedAtReceiver")
        side.wait_for("summary", unchanged=1, skipped=0)
