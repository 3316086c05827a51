"""A raw mDNS socket on a lab host. dnspython reads the packets, so nothing here depends on our own decoder."""

from __future__ import annotations

import select
import socket
import struct
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import dns.flags
import dns.name
import dns.rdata
import dns.rdataclass
import dns.rdatatype
import dns.wire

from lab import Host
from probes import inside

GROUPS = {socket.AF_INET: "224.0.0.251", socket.AF_INET6: "ff02::fb"}
_IP_RECVTTL = 12
_SO_TIMESTAMP = 29


@dataclass(frozen=True)
class Record:
    name: str
    type: str
    data: str
    ttl: int = 120
    flush: bool = True

    def to_wire(self) -> bytes:
        rdata = dns.rdata.from_text("IN", self.type, self.data).to_wire() or b""
        fields = struct.pack("!HHIH", dns.rdatatype.from_text(self.type), self.flush << 15 | 1, self.ttl, len(rdata))
        return dns.name.from_text(self.name).to_wire() + fields + rdata


@dataclass(frozen=True)
class Packet:
    time: float  # the kernel's, so a busy test runner does not blur it
    source: str
    hops: int
    is_response: bool
    questions: list[tuple[str, str]]
    answers: list[Record]
    authorities: list[Record]
    additionals: list[Record]


def query(name: str, kind: str, *, unicast: bool = False) -> bytes:
    fields = struct.pack("!HH", dns.rdatatype.from_text(kind), unicast << 15 | 1)
    return struct.pack("!6H", 0, 0, 1, 0, 0, 0) + dns.name.from_text(name).to_wire() + fields


def response(*records: Record) -> bytes:
    return struct.pack("!6H", 0, 0x8400, 0, len(records), 0, 0) + b"".join(record.to_wire() for record in records)


class Station:
    """Port 5353 on one interface, joined to the group of one family."""

    def __init__(self, host: Host, family: socket.AddressFamily = socket.AF_INET, interface: str = "eth0") -> None:
        with inside(host):
            self.socket = socket.socket(family, socket.SOCK_DGRAM)
            index = socket.if_nametoindex(interface)
        group = socket.inet_pton(family, GROUPS[family])
        if family == socket.AF_INET:
            level, member = socket.IPPROTO_IP, group + struct.pack("4xi", index)
            options = {socket.IP_ADD_MEMBERSHIP: member, socket.IP_MULTICAST_LOOP: 0, _IP_RECVTTL: 1}
        else:
            level, member = socket.IPPROTO_IPV6, group + struct.pack("i", index)
            options = {socket.IPV6_JOIN_GROUP: member, socket.IPV6_MULTICAST_LOOP: 0, socket.IPV6_RECVHOPLIMIT: 1}
            options[socket.IPV6_V6ONLY] = 1
        for option, value in options.items():
            self.socket.setsockopt(level, option, value)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, interface.encode())
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMP, 1)
        self.socket.bind(("", 5353))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def send(self, message: bytes, to: str | None = None) -> None:
        self.socket.sendto(message, (to or GROUPS[self.socket.family], 5353))

    def listen(self, seconds: float) -> Iterator[Packet]:
        deadline = time.monotonic() + seconds
        while select.select([self.socket], [], [], max(0, deadline - time.monotonic()))[0]:
            data, control, _, source = self.socket.recvmsg(9000, 256)
            extras = {level == socket.SOL_SOCKET: value for level, _, value in control}
            whole, micro = struct.unpack("ll", extras[True])
            yield _parse(data, whole + micro / 1e6, source[0], struct.unpack("i", extras[False])[0])

    def wait_for(self, matches: Callable[[Packet], object], timeout: float = 30) -> Packet:
        for packet in self.listen(timeout):
            if matches(packet):
                return packet
        raise AssertionError(f"no such packet within {timeout} s")

    def wait_for_silence(self) -> list[Packet]:
        """Everything until a gap that is longer than the one between the last two announcements."""
        packets: list[Packet] = []
        while len(packets) < 1000 and (packet := next(self.listen(4), None)):
            packets.append(packet)
        return packets


def _parse(data: bytes, when: float, source: str, hops: int) -> Packet:
    parser = dns.wire.Parser(data)
    _, flags, question_count, *counts = parser.get_struct("!6H")
    questions = [
        (str(parser.get_name(decompress=True)), dns.rdatatype.to_text(parser.get_struct("!HH")[0]))
        for _ in range(question_count)
    ]
    sections = [[_parse_record(parser) for _ in range(count)] for count in counts]
    return Packet(when, source, hops, bool(flags & dns.flags.QR), questions, *sections)


def _parse_record(parser: dns.wire.Parser) -> Record:
    name = parser.get_name(decompress=True)
    kind, klass, ttl, length = parser.get_struct("!HHIH")
    with parser.restrict_to(length):
        # dnspython keeps to unicast DNS, which forbids compressed names in these two.
        if kind == dns.rdatatype.SRV:
            data = " ".join(map(str, [*parser.get_struct("!3H"), parser.get_name(decompress=True)]))
        elif kind == dns.rdatatype.NSEC:
            data = f"{parser.get_name(decompress=True)} {parser.get_remaining().hex()}"
        else:
            data = str(dns.rdata.from_wire_parser(dns.rdataclass.IN, kind, parser))
    return Record(str(name), dns.rdatatype.to_text(kind), data, ttl, bool(klass >> 15))
