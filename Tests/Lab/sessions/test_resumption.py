"""peertool resumes with the Python peer, which knows only what docs/reference/protocol.md says."""

from __future__ import annotations

import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import pytest

from lab import Host, polling
from peertool import PATIENCE, Program, Word
from python_peer.handshake import NONE, OPTIONAL, Party
from python_peer.resumption import (
    DUPLICATE,
    NO_SUCH_CONVERSATION,
    PROTOCOL_ERROR,
    RefusedError,
    ResumablePeer,
    await_resume,
)
from python_peer.wire import EndedError, Wire
from session_setup import PORT, advertise, connect, dial, echoes, listen, python_inviter, read_until_closed

ROLES = ["leader", "follower"]  # of the Python peer
# A busy machine must not end a conversation while a test takes its steps.
PATIENT = ("--patience", PATIENCE)


@dataclass(frozen=True)
class Conversation:
    """Between peertool on `there` and the Python peer on `here`."""

    tool: Program
    python: ResumablePeer
    listener: socket.socket
    here: Host
    there: Host

    def dial(self) -> socket.socket:
        return dial(self.here, self.there, self.python.their_resumable["port"])

    def resume_by_dialling(self) -> None:
        self.python.resume(self.dial(), is_dialler=True)

    def resume_by_listening(self) -> None:
        for _ in polling("an attempt that peertool has not abandoned"):
            with suppress(EndedError, ConnectionError):
                return self.python.resume(self.listener.accept()[0], is_dialler=False)

    def say_both_ways(self, text: str) -> None:
        self.python.send_message(text.encode())
        self.tool.wait_for("message", text=text)
        if not self.python.is_leader:  # `advertise` echoes by itself
            self.tool.send(text)
        assert self.python.receive_message() == text.encode()

    def block(self, host: Host) -> None:
        """From now on, nothing of the present connection reaches `host`."""
        ours, theirs = self.python.tcp.getsockname()[1], self.python.tcp.getpeername()[1]
        source, destination = (theirs, ours) if host is self.here else (ours, theirs)
        host.firewall("input", f"tcp sport {source} tcp dport {destination} drop")

    def attempt(self, party: Party | None = None, **changes: Any) -> int:
        """Send a `resume` that is right but for `changes` on a new connection. Returns the reason of the refusal."""
        fields = self.python.resume_fields(self.python.generation + self.python.is_leader)
        with Wire(self.dial(), party or self.python.party, is_inviter=True) as wire:
            wire.send("resume", **fields | changes)
            with pytest.raises(RefusedError) as refusal:
                await_resume(wire)
        return refusal.value.reason

    @contextmanager
    def unharmed(self) -> Iterator[None]:
        """After the block, the same connection still carries the conversation."""
        self.say_both_ways("before")
        earlier = len(self.tool.events)
        yield
        self.say_both_ways("after")
        assert [each["event"] for each in self.tool.events[earlier:]] == ["message"]


@contextmanager
def converse(
    here: Host, there: Host, role: str, *flags: Word, listens: bool = False, party: Party | None = None
) -> Iterator[Conversation]:
    options = {"party": party or Party(), "is_inviter": role == "leader", "port": PORT if listens else 0}
    with listen(here) as listener:
        if role == "leader":
            tool = advertise(there, *PATIENT, *(flags if "--pipe" in flags else ("--echo", *flags)))
            python = ResumablePeer(dial(here, there), **options)
            python.invite()
        else:
            tool = connect(there, here.ipv4, *PATIENT, *flags)
            python = ResumablePeer(listener.accept()[0], **options)
            python.await_invitation()
            python.accept()
        with python:
            yield Conversation(tool, python, listener, here, there)


def resume(talk: Conversation, part: str) -> None:
    (talk.resume_by_dialling if part == "dialler" else talk.resume_by_listening)()


@pytest.mark.parametrize("part", ["dialler", "listener"])
@pytest.mark.parametrize("role", ROLES)
def test_messages_lost_in_both_directions_arrive_once_and_in_order(a, b, role, part):
    with converse(b, a, role, listens=part == "listener") as talk:
        tool, python, said = talk.tool, talk.python, []
        for cut in range(3):
            talk.say_both_ways(before := f"before cut {cut}")
            talk.block(b)
            python.send_message((heard := f"heard, and its answer lost, in cut {cut}").encode())
            tool.wait_for("message", text=heard)
            talk.block(a)
            python.send_message((lost := f"lost in cut {cut}").encode())
            if role == "follower":
                tool.send(f"{heard}\n{lost}")
            tool.wait_for("interrupted", peer="python")
            resent = python.frames_resent
            resume(talk, part)
            tool.wait_for("restored", peer="python")
            assert python.frames_resent > resent
            assert [python.receive_message().decode() for _ in range(2)] == [heard, lost]
            said += [before, heard, lost]
        talk.say_both_ways("the end")
        python.close()
    tool.wait_for("state", state="notConnected", reason="peerLeft")
    assert [each["text"] for each in tool.all("message")] == [*said, "the end"]
    assert python.messages_received == len(said) + 1
    assert len(tool.all("state", state="connected")) == 1
    assert len(tool.all("invitation") + tool.all("handshake")) == 1


@pytest.mark.parametrize("part", ["dialler", "listener"])
@pytest.mark.parametrize("role", ROLES)
def test_a_stream_cut_midway_arrives_byte_for_byte(a, b, role, part):
    noise = random.Random(7)
    down, up = noise.randbytes(300_000).hex(), noise.randbytes(600_000)
    with converse(b, a, role, "--pipe", listens=part == "listener") as talk:
        tool, python = talk.tool, talk.python
        stream = python.open_channel("pipe") if role == "leader" else python.expect("open")["channel"]
        tool.send(down[:299_999])
        python.write(stream, up[:300_000])
        assert python.read(stream, 100_000) == down[:100_000].encode()
        talk.block(a)
        talk.block(b)
        tool.send(down[299_999:])
        tool.close_input()
        python.write(stream, up[300_000:310_000])
        b.reset_connections()
        resume(talk, part)
        assert python.frames_resent > 0
        python.write(stream, up[310_000:], finish=True)
        assert python.read(stream) == f"{down[100_000:299_999]}\n{down[299_999:]}\n".encode()
        for _ in polling("the end of the output"):
            if tool.stdout_path.stat().st_size >= len(up):
                break
    assert tool.stdout_path.read_bytes() == up


@pytest.mark.parametrize("role", ROLES)
def test_attempts_that_are_stale_foreign_or_miscounted_are_refused_and_harm_nothing(a, b, role):
    with converse(b, a, role) as talk:
        python = talk.python
        talk.resume_by_dialling()
        # The follower refuses the generation that it has; the leader, a request from the one before.
        stale = python.generation if role == "leader" else python.generation - 1
        with talk.unharmed():
            assert talk.attempt(generation=stale) == DUPLICATE
        with talk.unharmed():
            assert talk.attempt(Party()) == NO_SUCH_CONVERSATION
        with talk.unharmed():
            assert talk.attempt(token=bytes(16)) == NO_SUCH_CONVERSATION
        for count in (1000, 2**64 - 1):
            with talk.unharmed():
                assert talk.attempt(framesReceived=count) == PROTOCOL_ERROR
        talk.resume_by_dialling()
        talk.say_both_ways("an honest attempt still works")


def test_a_leader_cannot_take_back_what_it_has_confirmed(a, b):
    with converse(b, a, "leader") as talk, talk.unharmed():
        python = talk.python
        python.send("receipt", framesReceived=python.frames_received, messagesReceived=python.messages_received)
        python.ping()
        assert talk.attempt(framesReceived=0) == PROTOCOL_ERROR


@pytest.mark.parametrize("role", ROLES)
def test_an_encrypted_conversation_does_not_resume_in_plaintext(a, b, role):
    party = Party(preference=OPTIONAL)
    with converse(b, a, role, "--encryption", "optional", party=party) as talk, talk.unharmed():
        talk.attempt(replace(party, preference=NONE))


class RecordingSocket(socket.socket):
    sent = b""

    def sendall(self, data: bytes) -> None:
        self.sent += data
        super().sendall(data)


@pytest.mark.parametrize("encryption", ["required", "none"])
@pytest.mark.parametrize("role", ROLES)
def test_a_replayed_resumption_is_hung_up_on_and_harms_nothing(a, b, role, encryption):
    with converse(b, a, role, "--encryption", encryption, party=Party(preference=OPTIONAL)) as talk:
        recorded = RecordingSocket(fileno=talk.dial().detach())
        talk.python.resume(recorded, is_dialler=True)
        talk.say_both_ways("only once")
        assert (talk.python.their_resumable["token"] in recorded.sent) == (encryption == "none")
        with talk.unharmed(), talk.dial() as replay:
            replay.settimeout(8)  # less than an unfinished handshake is given
            replay.sendall(recorded.sent)
            answer = read_until_closed(replay)
            assert len(answer) <= 6 + 2 + int.from_bytes(answer[6:8]), "more than the preamble and message 2"
    assert len(talk.tool.all("message", text="only once")) == 1


def test_a_receipt_for_more_than_was_sent_ends_that_conversation_only(a, b):
    with converse(b, a, "leader") as talk, python_inviter(b, a, Party("bystander")) as bystander:
        talk.python.send("receipt", framesReceived=1000, messagesReceived=0)
        assert talk.python.expect("close")["reason"] == PROTOCOL_ERROR
        talk.tool.wait_for("state", peer="python", state="notConnected", reason="protocolViolation")
        assert talk.attempt() == NO_SUCH_CONVERSATION
        assert echoes(bystander)


@pytest.mark.parametrize("role", ROLES)
def test_a_frame_counts_by_its_type_alone_whether_or_not_it_is_ignored(a, b, role):
    with converse(b, a, role) as talk:
        python = talk.python
        python.send("data", channel=101, bytes=b"for no channel")
        python.send("unknown", number=200, extra=b"of a later version")
        python.send("introduce", fingerprint=bytes(32), meshPort=0, addresses=[])
        python.send_message(b"arrived")
        talk.tool.wait_for("message", text="arrived")
        talk.block(a)
        python.send_message(b"lost")
        talk.resume_by_dialling()
        # With a count too low "arrived" would come twice, and with one too high "lost" would not come.
        python.send_message(b"new")
        talk.tool.wait_for("message", text="new")
        assert [each["text"] for each in talk.tool.all("message")] == ["arrived", "lost", "new"]
        python.flush()
