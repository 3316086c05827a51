"""Puts peertool and the Python peer on lab hosts, for the session tests."""

from __future__ import annotations

import socket
from contextlib import suppress
from pathlib import Path
from typing import Any

import pytest

import peertool
from lab import Host, Lab, polling
from peertool import PATIENCE, Program, Word
from probes import inside
from python_peer.handshake import Party
from python_peer.peer import Peer
from python_peer.topics import TopicPeer

PORT = 4000
MIB = 1 << 20
IMPATIENT = ("--patience", 4)  # for a test that waits until a silent peer is dropped
# A Python peer that names this port for resumptions is, once it drops its socket, gone at once like a dead process.
CLOSED_PORT = 9


def built(name: str) -> Path:
    """Another of the package's programs."""
    path = peertool.ROOT / ".build/debug" / name
    if not path.exists():
        pytest.skip(f"{path} is missing: run 'swift build'")
    return path


def advertise(host: Host, *flags: Word) -> Program:
    """Start alice on PORT. She accepts everyone."""
    alice = peertool.start(
        host, "advertise", "demo", "--name", "alice", "--port", PORT, "--accept", "all", "--json", *flags
    )
    alice.wait_for("published")
    return alice


def connect(host: Host, address: str, *flags: Word, port: int = PORT, **options: Any) -> Program:
    """Start bob."""
    words = ["--address", f"{address}:{port}", "--name", "bob", "--json", *flags]
    return peertool.start(host, "connect", *words, **options)


def chat(host: Host, name: str, *flags: Word, type_: str = "demo") -> Program:
    return peertool.start(host, "chat", type_, "--name", name, "--json", *flags)


def dial(host: Host, target: Host, port: int = PORT) -> socket.socket:
    with inside(host):
        return socket.create_connection((target.ipv4, port), PATIENCE)


def listen(host: Host, port: int = PORT) -> socket.socket:
    with inside(host):
        listener = socket.create_server((host.ipv4, port))
    listener.settimeout(PATIENCE)
    return listener


def read_until_closed(tcp: socket.socket) -> bytes:
    received = b""
    with suppress(ConnectionResetError):
        while piece := tcp.recv(4096):
            received += piece
    return received


def python_inviter(host: Host, target: Host, party: Party | None = None) -> Peer:
    """A Python peer that has invited `target` and been accepted."""
    peer = Peer(dial(host, target), party or Party(), is_inviter=True, port=CLOSED_PORT)
    peer.invite()
    return peer


def python_receiver(listener: socket.socket, party: Party | None = None) -> Peer:
    """A Python peer that has accepted the next invitation."""
    peer = Peer(listener.accept()[0], party or Party(), is_inviter=False, port=CLOSED_PORT)
    peer.await_invitation()
    peer.accept()
    return peer


def python_caller(host: Host, target: Host, *, port: int = PORT, **terms: int) -> TopicPeer:
    """As `python_inviter`, with calls and topics."""
    peer = TopicPeer(dial(host, target, port), Party(), is_inviter=True, port=CLOSED_PORT)
    peer.terms |= terms
    peer.invite()
    return peer


def python_callee(listener: socket.socket) -> TopicPeer:
    """As `python_receiver`, with calls and topics."""
    peer = TopicPeer(listener.accept()[0], Party(), is_inviter=False, port=CLOSED_PORT)
    peer.await_invitation()
    peer.accept()
    return peer


def echoes(peer: Peer, message: bytes = b"still there?") -> bool:
    peer.send_message(message)
    return peer.receive_message() == message


def check_full_mesh(lab: Lab, members: dict[str, Program]) -> None:
    """Each member is connected to each other one exactly once, and hears what it says exactly once."""
    for name, member in members.items():
        for other in members.keys() - {name}:
            member.wait_for("state", peer=other, state="connected", timeout=90)
    for name, member in members.items():
        member.send(f"from {name}")
    for name, member in members.items():
        for other in members.keys() - {name}:
            member.wait_for("message", peer=other, text=f"from {other}")
    for _ in polling("one connection for each pair", interval=0.1):
        ends = sum(len(host.run(["ss", "-Htn", "state", "established"]).stdout.splitlines()) for host in lab.hosts)
        if ends == len(members) * (len(members) - 1):
            break
    for name, member in members.items():
        assert len(member.all("message")) == len(members) - 1
        for other in members.keys() - {name}:
            states = member.all("state", peer=other)
            assert [each["state"] for each in states] == ["connecting", "connected"], (name, states)


def send_until_datagram(sender: Program, receiver: Program, is_datagram: bool = True) -> None:
    """Unreliable messages take TCP until a probe has been answered, and UDP until probes go unanswered."""
    sender.wait_for_text('"connected"')
    earlier = len(receiver.all("message"))
    for _ in polling("the path to change", interval=0.1):
        sender.send("which way?")
        if any(each.get("datagram", False) == is_datagram for each in receiver.all("message")[earlier:]):
            return
