"""Messages across conversations, between `chat` and the Python peer."""

from __future__ import annotations

import pytest

from lab import Host
from peertool import Program
from probes import assert_at_rest
from python_peer.handshake import Party
from python_peer.resumption import ResumablePeer
from python_peer.series import Memory
from session_setup import IMPATIENT, chat, dial


class Visitor:
    """The Python peer as a member of a chat, which it can join again and again with one key."""

    def __init__(self, here: Host, there: Host) -> None:
        self.chat: Program = chat(there, "ann", *IMPATIENT)
        self.memory = Memory()
        self._party, self._here, self._there = Party(), here, there
        self._port = self.chat.wait_for("published")["port"]

    def join(self) -> ResumablePeer:
        for host in (self._here, self._there):
            host.run(["nft", "flush", "ruleset"])
        tcp = dial(self._here, self._there, self._port)
        python = ResumablePeer(tcp, self._party, is_inviter=True, memory=self.memory)
        python.invite()
        self.chat.wait_for("state", state="connected")
        return python


@pytest.fixture
def visitor(a: Host, b: Host) -> Visitor:
    return Visitor(b, a)


def deafen(host: Host) -> None:
    host.firewall("input", "meta l4proto tcp drop")


def lose_two_lines(visitor: Visitor, a: Host, b: Host) -> None:
    """The Python peer gets the first without being able to say so."""
    with visitor.join() as python:
        deafen(a)
        visitor.chat.send("arrived")
        assert python.receive_message() == b"arrived"
        deafen(b)
        visitor.chat.send("lost")
        assert visitor.chat.wait_for("state", state="notConnected")["unconfirmed"] == 2


def test_chat_sends_unconfirmed_lines_again_and_python_drops_the_one_it_had(a, b, visitor):
    lose_two_lines(visitor, a, b)
    visitor.chat.send("kept")
    with visitor.join() as python:
        visitor.chat.send("new")
        assert [python.receive_message() for _ in range(3)] == [b"lost", b"kept", b"new"]
        assert python.duplicates == 1
    assert not visitor.chat.all("undelivered")


def test_chat_gives_up_the_unconfirmed_lines_for_a_member_that_has_restarted(a, b, visitor):
    lose_two_lines(visitor, a, b)
    visitor.memory = Memory()
    with visitor.join() as python:
        assert visitor.chat.wait_for("undelivered", peer="python")["count"] == 2
        visitor.chat.send("new")
        assert python.receive_message() == b"new"
    visitor.chat.wait_for_text("could not be delivered")


def test_chat_reports_the_lines_that_it_still_holds_when_it_ends(a, b, visitor):
    lose_two_lines(visitor, a, b)
    visitor.chat.send("kept")
    visitor.chat.wait_until_input_is_read()
    assert_at_rest(visitor.chat, 0.5)  # It has done with the line.
    visitor.chat.stop(expect=5)
    assert sum(each["count"] for each in visitor.chat.all("undelivered", peer="python")) == 3
    assert "could not be delivered" in visitor.chat.stderr


@pytest.mark.parametrize("has_restarted", [False, True])
def test_chat_drops_a_message_that_it_had_only_if_the_series_is_the_same(a, b, visitor, has_restarted):
    with visitor.join() as python:
        python.send_message(b"confirmed")
        python.flush()
        deafen(b)
        python.send_message(b"arrived")
        visitor.chat.wait_for("message", text="arrived")
        deafen(a)
        python.send_message(b"lost")
        visitor.chat.wait_for("state", state="notConnected")
    if has_restarted:
        visitor.memory = Memory()
    with visitor.join() as python:
        python.send_message(b"new")
        visitor.chat.wait_for("message", text="new")
        # A duplicate counts as received.
        assert python.ping()["messagesReceived"] == (1 if has_restarted else 3)
    shown = [each["text"] for each in visitor.chat.all("message")]
    assert shown == ["confirmed", "arrived", *([] if has_restarted else ["lost"]), "new"]
