"""send and receive without flags: the keys that they keep, and the peers that they know."""

import re
import shlex
import shutil
import stat
from pathlib import Path

import pytest

import peertool
from lab import Host, Lab, polling
from peertool import Program, Word
from terminal import Terminal
from trees import names


def data_folder(host: Host) -> Path:
    return host.home / ".local/share/peertool"


def receive(host: Host, *flags: Word, inbox: str = "inbox", accept: str | None = "all") -> tuple[Program, str]:
    """Start a receiver, and give its fingerprint too."""
    words = ["--save-to", host.dir / inbox, "--json", *(["--accept", accept] if accept else []), *flags]
    receiver = peertool.start(host, "receive", *words)
    return receiver, receiver.wait_for("published")["id"]


def send(host: Host, *words: Word, expect: int | None = 0) -> Program:
    return peertool.run(host, "send", *words, expect=expect, cwd=host.dir)


@pytest.fixture(autouse=True)
def _files(b: Host) -> None:
    (b.dir / "album").mkdir()
    (b.dir / "album/a.jpg").write_text("a")
    (b.dir / "notes.txt").write_text("notes")


def test_people_compare_a_code_the_first_time_and_a_slip_is_asked_again(a: Host, b: Host) -> None:
    here, there = Terminal(b), Terminal(a)
    there.enter("peertool receive")
    here.enter("peertool send album notes.txt --to h1")
    [code] = re.findall(r"code +(\d{3} \d{3})\n.*same code", here.wait_for(r"First transfer to h1(.*\n)+.*same code"))
    assert "Offer" not in there.wait_for(f"code {code}")
    here.enter("y")
    there.wait_for(rf"code +{code}\n(.*\n)+  sender +new(.*\n)+Accept\?")
    there.enter("t")
    there.wait_for(r"Please answer y or n(.*\n)+Accept\?")
    there.enter("y")
    here.wait_for(r"Sent album and 1 more to h1(.*\n)+\$")
    assert (a.dir / "album/a.jpg").read_text() == "a"

    here.enter("clear; peertool send notes.txt --to h1")
    there.wait_for(r"sender +known(.*\n)+Accept\?")
    assert "same code" not in here.wait_for("Waiting for h1 to accept")


def test_a_name_keeps_its_key_until_that_is_forgotten(lab: Lab, a: Host, b: Host) -> None:
    desk, key = receive(a, "--name", "desk")
    send(b, "notes.txt", "--to", "desk")
    desk.stop()
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in data_folder(b).glob("*")} == {0}
    assert peertool.run(b, "known", "list", "--json").all("known", peer="desk", id=key, role="receiver")

    other = lab.add_host()
    receive(other, "--name", "desk", "--port", 4000)
    assert "has changed" in send(b, "notes.txt", "--address", f"{other.ipv4}:4000", expect=1).stderr
    refusal = send(b, "notes.txt", "--to", "DESK", expect=1).stderr
    desk, same_key = receive(a, "--name", "desk")
    assert same_key == key
    send(b, "album", "--to", "desk")
    assert names(a.dir / "inbox") == ["album", "notes.txt"]
    assert names(other.dir / "inbox") == []

    desk.stop()
    peertool.run(b, *shlex.split(refusal.split("with: peertool")[1]))
    send(b, "notes.txt", "--to", "desk")
    assert names(other.dir / "inbox") == ["notes.txt"]


def test_a_script_sends_only_to_the_one_whom_it_names(lab: Lab, a: Host, b: Host) -> None:
    second, third = lab.add_host(), lab.add_host()
    # send listens only briefly for a second peer. If it misses one, the other declines for lack of the context.
    _, key = receive(a, "--name", "desk", "--expect-context", "go")
    assert "--to" in send(b, "notes.txt", expect=2).stderr
    receive(second, "--name", "desk", "--expect-context", "go")
    receive(third, "--name", key[:8])
    for _ in polling("both desks to answer the same question", interval=1):
        if (sender := send(b, "notes.txt", "--to", "desk", expect=None)).process.returncode == 2:
            break
    assert "2 peers match" in sender.stderr
    send(b, "notes.txt", "--to", key[:8], "--context", "go")
    assert [names(host.dir / "inbox") for host in (a, second, third)] == [["notes.txt"], [], []]


def test_a_known_sender_is_still_asked_about_and_a_changed_one_is_marked(a: Host, b: Host) -> None:
    desk, _ = receive(a, accept=None)
    other_key = ["--identity", b.dir / "other.id"]
    for flags, standing, answer in [([], "new", "y"), (other_key, "changed", "n"), ([], "known", "t\ny")]:
        sender = peertool.start(b, "send", b.dir / "notes.txt", "--to", "h1", *flags)
        assert desk.wait_for("offer")["sender"] == standing
        desk.send(answer)
        sender.wait(4 if answer == "n" else 0)


def test_several_receivers_and_senders_share_one_machine(b: Host) -> None:
    receive(b, inbox="first")
    second, _ = receive(b, inbox="second")
    assert second.all("published", name="h2-2")
    senders = [peertool.start(b, "send", b.dir / "notes.txt", "--to", name) for name in ["h2", "h2-2"] * 3]
    for sender in senders:
        sender.wait()
    assert [len(names(b.dir / inbox)) for inbox in ("first", "second")] == [3, 3]


def test_a_read_only_home_is_a_warning(a: Host, b: Host) -> None:
    for host in (a, b):
        host.run(["mount", "-t", "tmpfs", "-o", "ro", "tmpfs", host.home])
    desk, _ = receive(a)
    sender = send(b, "notes.txt", "--to", "h1")
    assert names(a.dir / "inbox") == ["notes.txt"]
    assert [each.stderr.count("no key of this run is remembered") for each in (desk, sender)] == [1, 1]


def test_a_path_that_is_also_a_receivers_type_must_be_spelled_out(a: Host, b: Host) -> None:
    receive(a, inbox="plain")
    receive(a, "album", inbox="typed")
    for _ in polling("the receiver of that type to answer in time", interval=1):
        if (sender := send(b, "album", "notes.txt", "--to", "h1", expect=None)).process.returncode == 2:
            break
        shutil.rmtree(a.dir / "plain")
    refusal = sender.stderr
    assert "./album" in refusal
    assert "_album._tcp" in refusal
    send(b, "./album", "notes.txt", "--to", "h1")
    send(b, "_album._tcp", "notes.txt", "--to", "h1")
    assert [names(a.dir / inbox) for inbox in ("plain", "typed")] == [["album", "notes.txt"], ["notes.txt"]]


def test_a_paired_peer_is_asked_about_unless_a_folder_was_named(a: Host, b: Host) -> None:
    theirs, ours = ["--trust", a.dir / "box.trust"], ["--trust", b.dir / "my.trust"]
    box = peertool.start(a, "receive", *theirs, "--pair", "--save-to", a.dir / "inbox")
    box.wait_for_text("VCNY")
    assert "'peertool send --ticket'" in box.stderr
    send(b, "notes.txt", "--ticket", box.stdout.strip(), *ours)
    box.stop()
    assert names(a.dir / "inbox") == ["notes.txt"]

    box = peertool.start(a, "receive", *theirs, "--json", cwd=a.dir / "inbox")
    box.close_input()
    send(b, "album", *ours, expect=4)
    assert box.all("offer", names=["album/"])


def test_text_is_shown_and_ends_a_receiver_that_wanted_one_thing(a: Host, b: Host) -> None:
    desk, _ = receive(a, accept=None)
    peertool.run(b, "connect", "peertool-files", "h1", "--send", "one")
    desk.wait_for("message", text="one")
    desk.stop()
    desk, _ = receive(a, "--once")
    send(b, "--text", "two\nlines", "--to", "h1")
    assert desk.all("message", peer="h2", text="two\nlines")
    desk.wait()


def test_text_that_could_not_be_shown_is_a_failure(a: Host, b: Host) -> None:
    with Path("/dev/full").open("w") as full:
        desk = peertool.start(a, "receive", stdout=full)
    assert peertool.run(b, "send", "--text", "hello", "--to", "h1", expect=None).process.returncode in (4, 5)
    desk.wait(1)
