"""peertool against the Python peer, which knows only what docs/reference/protocol.md says."""

import random
import socket

import pytest

import peertool
from probes import inside
from python_peer import datagrams, frames, transcripts
from python_peer.handshake import NONE, OPTIONAL, REQUIRED, Party
from python_peer.offers import Entry, receive_offer, send_offer
from python_peer.peer import Peer
from python_peer.wire import EndedError
from session_setup import MIB, PORT, advertise, connect, dial, echoes, listen, python_inviter, python_receiver

KEY = bytes(range(32))


@pytest.fixture(params=["encrypted", "optional", "shared key", "plaintext"])
def mode(request, lab):
    """The Python peer's wishes, peertool's flags, and whether the result is encrypted."""
    (lab.dir / "key").write_text(KEY.hex())
    return {
        "encrypted": (Party("Zoë", REQUIRED), [], True),
        "optional": (Party("Zoë", OPTIONAL), ["--encryption", "optional"], True),
        "shared key": (Party("Zoë", shared_key=KEY), ["--key-file", lab.dir / "key"], True),
        "plaintext": (Party("Zoë", NONE), ["--encryption", "optional"], False),
    }[request.param]


def test_the_recorded_transcripts_are_what_the_python_peer_makes():
    recorded = {path.name: path.read_text() for path in transcripts.FOLDER.glob("*.json")}
    assert recorded == transcripts.transcripts()


def test_python_invites(a, b, mode):
    party, flags, encrypted = mode
    alice = advertise(a, "--echo", *flags)
    with Peer(dial(b, a), party, is_inviter=True) as python:
        python.invite(b"open sesame")
        seen = python.handshake
        assert (seen.peer_name, seen.peer_fingerprint) == ("alice", alice.all("published")[0]["id"])
        alice.wait_for(
            "invitation",
            peer="Zoë",
            id=party.fingerprint,
            context="open sesame",
            code=seen.comparison_code,
            encrypted=encrypted,
        )
        assert echoes(python, b"hello")
        python.close()
    alice.wait_for("state", state="notConnected", reason="peerLeft")


def test_python_is_invited(a, b, mode):
    party, flags, encrypted = mode
    with listen(a) as listener:
        bob = connect(b, a.ipv4, "--context", "open sesame", "--send", "hello", "--wait", 1, *flags)
        python = Peer(listener.accept()[0], party, is_inviter=False)
    with python:
        assert python.await_invitation() == b"open sesame"
        assert python.handshake.peer_name == "bob"
        bob.wait_for("handshake", id=party.fingerprint, code=python.handshake.comparison_code, encrypted=encrypted)
        python.accept()
        assert python.receive_message() == b"hello"
        python.send_message(b"hello yourself")
        bob.wait_for("message", peer="Zoë", text="hello yourself")
        goodbye = python.expect("close")
        assert (goodbye["reason"], goodbye["messagesReceived"]) == (0, 1)
    bob.wait()


@pytest.mark.parametrize("is_impostor", [False, True])
def test_a_peer_found_by_its_txt_record_must_hold_that_key(a, b, is_impostor):
    advertised = Party()
    txt = ["--txt", "_v=1", "--txt", f"_id={advertised.fingerprint}", "--txt", "_name=python"]
    peertool.start(a, "publish", "demo", "--port", PORT, *txt, "-4", "--json").wait_for("published")
    with listen(a) as listener:
        bob = peertool.start(b, "connect", "demo", "python", "--context", "secret", "--send", "hello", "--json")
        if is_impostor:
            with pytest.raises(EndedError), Peer(listener.accept()[0], Party(), is_inviter=False) as python:
                python.await_invitation()
            bob.wait_for("state", state="notConnected", reason="wrongPeer")
        else:
            with python_receiver(listener, advertised) as python:
                assert python.receive_message() == b"hello"
                bob.wait()


def test_different_shared_keys_are_named_in_both_roles(lab, a, b):
    (lab.dir / "key").write_text(KEY.hex())
    stranger = Party(shared_key=bytes(32))
    alice = advertise(a, "--key-file", lab.dir / "key")
    with pytest.raises((EndedError, ConnectionError)) as failure:
        python_inviter(b, a, stranger)
    assert "the shared keys differ" in str(failure.value)
    assert not alice.all("invitation")

    with listen(b) as listener:
        bob = connect(a, b.ipv4, "--key-file", lab.dir / "key")
        with pytest.raises(EndedError):
            python_receiver(listener, stranger)
    bob.wait(1)
    assert "shared key" in bob.stderr


def test_messages_of_every_size_keep_to_the_credit(a, b):
    advertise(a, "--echo")
    with python_inviter(b, a) as python:
        for size in (0, 1, 65_511, 65_512, 65_513, MIB, 3 * MIB + 1):
            assert echoes(python, random.Random(size).randbytes(size).hex()[:size].encode())


def test_additions_of_a_later_version_are_skipped_and_the_key_changes_on_time(a, b):
    advertise(a, "--echo")
    with python_inviter(b, a) as python:
        python.send("credit", channel=0, amount=1, extra=b"a later field")
        for _ in range(66_000):
            python.send_content(frames.encode(frames.frame("unknown", number=200, extra=b"a later frame")))
        assert echoes(python)


def test_a_stream_is_echoed_past_its_window_and_half_closed(a, b):
    advertise(a, "--echo")
    block = random.Random(1).randbytes(500_000)
    with python_inviter(b, a) as python:
        stream = python.open_channel("anything")
        for _ in range(10):
            python.write(stream, block)
            assert python.read(stream, len(block)) == block
        python.write(stream, b"the end", finish=True)
        assert python.read(stream) == b"the end"
        assert python.expect("finishSeen")["channel"] == stream


def test_a_stalled_stream_does_not_hold_up_messages(a, b):
    advertise(a, "--echo")
    with python_inviter(b, a) as python:
        endless = python.open_channel("peertool.source")
        assert python.read(endless, 1) == b"\0"
        assert all(echoes(python, b"%d" % number) for number in range(100))


@pytest.mark.parametrize("size", [0, 3 * MIB])
def test_python_sends_a_file(lab, a, b, size):
    content = random.Random(2).randbytes(size)
    advertise(a, "--save-to", lab.dir / "inbox")
    with python_inviter(b, a) as python:
        assert send_offer(python, [Entry(0, b"a.bin", content)]).sent == size
    assert (lab.dir / "inbox/a.bin").read_bytes() == content


@pytest.mark.parametrize(("part", "start"), [("none", 0), ("right", MIB), ("wrong", 0), ("too long", 0)])
def test_python_receives_a_file_from_where_its_part_ends(lab, a, b, part, start):
    content = random.Random(3).randbytes(3 * MIB)
    (lab.dir / "a.bin").write_bytes(content)
    held = {"none": b"", "right": content[:MIB], "wrong": content[: MIB - 1] + b"?", "too long": content + b"?"}[part]
    with listen(a) as listener:
        bob = connect(b, a.ipv4, "--file", lab.dir / "a.bin")
        with python_receiver(listener) as python:
            summary, [received] = receive_offer(python, part=held)
            bob.wait()
    assert (summary["name"], received.start) == ("a.bin", start)
    assert received.content == content


def test_datagrams_go_both_ways_and_replayed_altered_or_stale_ones_are_dropped(a, b):
    with listen(a) as listener:
        bob = connect(b, a.ipv4, "--unreliable")
        python = python_receiver(listener)
    with inside(a):
        udp = socket.socket(type=socket.SOCK_DGRAM)
    with python, udp:
        python.start_datagrams(udp)
        bob.send("by datagram")
        assert python.receive_datagram() == b"by datagram"

        stale = python.seal_datagram(datagrams.MESSAGE, b"stale")
        for _ in range(64):
            python.seal_datagram(datagrams.PROBE)
        late, first, altered, last = (
            python.seal_datagram(datagrams.MESSAGE, text) for text in (b"late", b"first", b"altered", b"last")
        )
        for datagram in (first, first, late, late, stale, altered[:-1] + bytes([altered[-1] ^ 1]), b"", b"junk", last):
            udp.send(datagram)
        bob.wait_for("message", text="last", datagram=True)
    assert [each["text"] for each in bob.all("message")] == ["first", "late", "last"]
