"""Trust stores and tickets, through peertool and the Python peer."""

from pathlib import Path

import pytest

import peertool
from python_peer.handshake import Party
from python_peer.peer import Peer
from python_peer.tickets import Ticket
from python_peer.wire import EndedError
from session_setup import PORT, dial, echoes, listen, python_inviter
from waiting import quiet_window, wait_until_steady

STORED = peertool.ROOT / "Fixtures/Stored"


def own(host, name):
    return ["--name", name, "--identity", host.dir / f"{name}.id", "--trust", host.dir / f"{name}.trust", "--json"]


def serve(host, *flags):
    box = peertool.start(host, "advertise", "demo", "--port", PORT, "--echo", *own(host, "box"), *flags)
    box.wait_for("published")
    return box


def greet(host, name, *flags, **options):
    return peertool.run(host, "connect", "demo", *flags, *own(host, name), "--send", "hi", "--wait", 1, **options)


def trusted(host, name):
    return [each["peer"] for each in peertool.run(host, "trust", "list", host.dir / f"{name}.trust", "--json").events]


def paired(a, b):
    box = serve(a, "--pair")
    greet(b, "phone", "--ticket", box.wait_for("ticket")["ticket"])
    return box


def test_a_ticket_pairs_once_and_for_good(a, b):
    box = serve(a, "--pair")
    ticket = box.wait_for("ticket")["ticket"]
    (b.dir / "ticket").write_text(f"\ufeffTicket: {ticket.lower().replace('-', ' ', 5)}\r\n")
    assert greet(b, "phone", "--ticket-file", b.dir / "ticket").all("paired", peer="box")
    box.wait_for("paired", peer="phone")
    assert "has been used" in greet(b, "thief", "--ticket", ticket, expect=1).stderr
    assert (trusted(a, "box"), trusted(b, "phone"), trusted(b, "thief")) == (["phone"], ["box"], [])
    assert (a.dir / "box.trust").stat().st_mode & 0o777 == 0o600

    box.stop()
    box = serve(a)
    assert not greet(b, "phone").all("paired")
    assert not box.all("paired")


def test_a_typo_is_named_before_anything_is_sent(alone):
    text = Ticket(Party().fingerprint).text
    typo = text[:20] + ("2" if text[20] != "2" else "3") + text[21:]
    assert "typo" in greet(alone, "phone", "--ticket", typo, expect=2).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["advertise", "demo", "--trust", "t"], "--trust needs --identity"),
        (["advertise", "demo", "--pair"], "--pair needs --trust"),
        (["connect", "demo", "--ticket", "x"], "needs --trust"),
        (["chat", "demo", "--identity", "i", "--trust", "t", "--encryption", "none"], "--encryption none"),
    ],
)
def test_flags_that_would_not_protect_are_refused(alone, words, cause):
    assert cause in peertool.run(alone, *words, expect=2, cwd=alone.dir).stderr
    assert not (alone.dir / "t").exists()


@pytest.mark.parametrize("flags", [[], ["--accept", "all"]])
def test_a_stranger_is_refused_unseen(a, b, flags):
    box = serve(a, *flags)
    stranger = peertool.run(b, "connect", "demo", "--send", "hi", "--json", expect=1)
    assert stranger.all("state", reason="untrusted")
    assert not stranger.all("handshake")
    assert [each["event"] for each in box.events] == ["published"]


def test_a_namesake_does_not_get_in_the_way(lab, a, b):
    impostor = peertool.start(lab.add_host(), "advertise", "demo", "--name", "box", "--accept", "all", "--json")
    impostor.wait_for("published")
    paired(a, b)
    greet(b, "phone", "box")
    assert not impostor.all("invitation")


def test_people_compare_the_code_once(a, b):
    box = serve(a, "--accept", "ask")
    box.send("y")
    phone = greet(b, "phone", "--confirm", input="y\n")
    assert phone.all("handshake")[0]["code"] == box.wait_for("invitation")["code"]
    box.close_input()
    greet(b, "phone", "--confirm")
    greet(b, "other", "--confirm", input="y\n", expect=4)
    assert trusted(a, "box") == ["phone"]


def test_forgetting_from_another_process_disconnects(a, b):
    box = paired(a, b)
    phone = peertool.start(b, "connect", "demo", *own(b, "phone"))
    for _ in ("the pairing", "this connection"):
        box.wait_for("state", state="connected")
    peertool.run(a, "trust", "forget", a.dir / "box.trust", "phone")
    box.wait_for("state", reason="untrusted", timeout=5)
    phone.wait(1)
    greet(b, "phone", expect=1)
    peertool.run(a, "trust", "forget", a.dir / "box.trust", "phone", expect=3)


def test_the_file_is_not_polled_without_peers(a, b):
    box = paired(a, b)
    box.wait_for("state", state="notConnected")

    def file_reads():
        return Path(f"/proc/{box.process.pid}/io").read_text().split("syscr:")[1].split()[0]

    before = wait_until_steady("the count of reads", file_reads, 2)
    quiet_window(1)
    assert file_reads() == before


def test_a_lasting_ticket_works_until_it_is_withdrawn(a, b):
    serve(a)
    store = a.dir / "box.trust"
    [label] = peertool.run(a, "trust", "ticket", store, "--identity", a.dir / "box.id", "--lasting", "--json").events
    for name in ["one", "two"]:
        greet(b, name, "--ticket", label["ticket"])
    peertool.run(a, "trust", "forget", store, "two")
    assert "forgotten" in greet(b, "two", "--ticket", label["ticket"], expect=1).stderr
    peertool.run(a, "trust", "withdraw", store, label["ticketID"])
    greet(b, "three", "--ticket", label["ticket"], expect=1)
    assert trusted(a, "box") == ["one"]


def test_the_stored_sample_is_listed_and_a_damaged_file_stays(alone):
    [bob] = peertool.run(alone, "trust", "list", STORED / "trust-v1", "--json").events
    assert (bob["peer"], bob["pairedAt"], bob["lastSeenAt"]) == ("Bob", "2023-11-14T22:13:20Z", "2023-11-15T22:13:20Z")
    damaged = (STORED / "trust-v1").read_bytes()[:-1]
    (alone.dir / "box.trust").write_bytes(damaged)
    assert "damaged" in peertool.run(alone, "advertise", "demo", *own(alone, "box"), "--pair", expect=1).stderr
    assert (alone.dir / "box.trust").read_bytes() == damaged


def test_python_pairs_as_the_holder(a, b):
    ticket, party = Ticket.parse(serve(a, "--pair").wait_for("ticket")["ticket"]), Party("Zoë")
    with Peer(dial(b, a), party, is_inviter=True) as python:
        python.send("ticket", secret=bytes(16))
        python.send("resumable", **python.resumable)
        python.send("invite", flags=0, timeoutMilliseconds=9000, maximumMessageSize=1, meshPort=0, addresses=[])
        assert python.expect("close")["reason"] == 14
    with Peer(dial(b, a), party, is_inviter=True) as python:
        assert python.handshake.peer_fingerprint == ticket.issuer
        python.send("ticket", secret=ticket.secret)
        python.invite()
        python.close()
    with python_inviter(b, a, party) as python:
        assert echoes(python)


@pytest.mark.parametrize("is_impostor", [False, True])
def test_python_pairs_as_the_issuer(a, b, is_impostor):
    party = Party("Zoë")
    ticket = Ticket(party.fingerprint)
    with listen(a) as listener:
        phone = peertool.start(b, "connect", "--address", f"{a.ipv4}:{PORT}", "--ticket", ticket.text, *own(b, "phone"))
        tcp = listener.accept()[0]
    if is_impostor:
        with pytest.raises(EndedError):
            Peer(tcp, Party("Zoë"), is_inviter=False)
        phone.wait(1)
    else:
        with Peer(tcp, party, is_inviter=False) as python:
            assert python.expect("ticket")["secret"] == ticket.secret
            python.await_invitation()
            python.accept()
            phone.wait_for("paired", id=party.fingerprint)
    assert trusted(b, "phone") == ([] if is_impostor else ["Zoë"])


def test_a_stranger_that_a_member_brings_stays_out_of_a_chat(lab, a, b):
    paired(a, b).stop()
    box = peertool.start(a, "chat", "demo", *own(a, "box"))
    phone = peertool.start(b, "chat", "demo", "--name", "phone", "--identity", b.dir / "phone.id", "--json")
    stranger = peertool.start(lab.add_host(), "chat", "demo", "--name", "stranger", "--json")
    for peer in ["box", "stranger"]:
        phone.wait_for("state", state="connected", peer=peer)
    stranger.wait_for("state", reason="untrusted", peer="box")
    stranger.send("psst")
    phone.wait_for("message", text="psst")
    phone.send("hello")
    box.wait_for("message", text="hello")
    assert not box.all("message", peer="stranger")
    assert not box.all("state", state="connected", peer="stranger")


def test_files_from_a_paired_peer_need_no_prompt(a, b):
    box = peertool.start(a, "receive", "demo", "--save-to", a.dir / "inbox", "--pair", *own(a, "box"))
    (b.dir / "note.txt").write_text("hello")
    peertool.run(b, "send", "demo", "--ticket", box.wait_for("ticket")["ticket"], *own(b, "phone"), b.dir / "note.txt")
    assert (a.dir / "inbox/note.txt").read_text() == "hello"
