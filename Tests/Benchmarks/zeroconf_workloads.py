"""python-zeroconf's side of the benchmarks: `decode HEX SECONDS`, `publish ADDRESS FILE` or `browse ADDRESS`."""

from __future__ import annotations

import asyncio
import json
import socket
import sys
import time
from pathlib import Path

from zeroconf import (
    DNSAddress,
    DNSIncoming,
    DNSOutgoing,
    DNSPointer,
    DNSService,
    DNSText,
    ServiceInfo,
    ServiceStateChange,
    Zeroconf,
)
from zeroconf.asyncio import AsyncServiceBrowser, AsyncServiceInfo, AsyncZeroconf

TYPE = "_bench._tcp.local."
LIFETIME = 3600  # seconds, in case nobody stops us


def typical_response() -> bytes:
    """A printer's PTR, SRV, TXT, A and AAAA records, in 437 bytes."""
    kind, name, host = "_ipp._tcp.local.", "Office Printer._ipp._tcp.local.", "office-printer.local."
    pairs = [
        *("txtvers=1", "qtotal=1", "rp=ipp/print", "ty=Office Printer 400", "note=Second floor, by the window"),
        *("pdl=application/pdf,image/urf,image/jpeg", "adminurl=http://office-printer.local./", "priority=10"),
        *("UUID=6f1c2a9e-3b7d-4c58-9a10-5e2f8d4b7c63", "Color=T", "Duplex=T", "URF=W8,SRGB24,CP1,RS600", "TLS=1.2"),
        "kind=document,photo",
    ]
    shared, unique = 1, 0x8001
    message = DNSOutgoing(0x8400)
    message.add_answer_at_time(DNSPointer(kind, 12, shared, 4500, name), 0)
    for record in (
        DNSService(name, 33, unique, 120, 0, 0, 631, host),
        DNSText(name, 16, unique, 4500, b"".join(bytes([len(pair)]) + pair.encode() for pair in pairs)),
        DNSAddress(host, 1, unique, 120, socket.inet_aton("192.0.2.7")),
        DNSAddress(host, 28, unique, 120, socket.inet_pton(socket.AF_INET6, "fe80::7")),
    ):
        message.add_additional_answer(record)
    return message.packets()[0]


def checksum(packet: bytes) -> int:
    """Decode, and add up every field as the Swift workload does."""
    message = DNSIncoming(packet)
    total = message.id + message.flags
    for record in message.answers():
        kind = record.type
        total += len(record.name) + kind + record.class_ + record.unique + record.ttl
        if kind == 12:
            total += len(record.alias)
        elif kind == 33:
            total += record.priority + record.weight + record.port + len(record.server)
        elif kind == 16:
            total += len(record.text)
        else:
            total += record.address[-1]
    return total


def decode(packet: bytes, seconds: float) -> None:
    count, start = 0, time.monotonic()
    while (elapsed := time.monotonic() - start) < seconds:
        for _ in range(1000):
            checksum(packet)
        count += 1000
    print(json.dumps({"rate": count / elapsed, "checksum": checksum(packet)}))


async def publish(address: str, path: Path) -> None:
    zeroconf = AsyncZeroconf(interfaces=[address])
    for line in path.read_text().splitlines():
        service = json.loads(line)
        info = ServiceInfo(
            TYPE,
            f"{service['name']}.{TYPE}",
            service["port"],
            properties=service["txt"],
            server="h1.local.",
            parsed_addresses=[address],
        )
        # Without probing, and one at a time, so that starting up does not raise the peak of its memory.
        await zeroconf.async_register_service(info, cooperating_responders=True)
        await asyncio.sleep(0.002)
        print(json.dumps({"event": "published"}), flush=True)
    await asyncio.sleep(LIFETIME)


async def browse(address: str) -> None:
    tasks: list[asyncio.Task[None]] = []

    async def resolve(zeroconf: Zeroconf, name: str) -> None:
        if await AsyncServiceInfo(TYPE, name).async_request(zeroconf, 60_000):
            print(json.dumps({"event": "found", "name": name.removesuffix(f".{TYPE}")}), flush=True)

    def changed(zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange) -> None:
        if state_change is ServiceStateChange.Added:
            tasks.append(asyncio.create_task(resolve(zeroconf, name)))

    print(json.dumps({"event": "started", "at": time.monotonic()}), flush=True)
    async with AsyncServiceBrowser(AsyncZeroconf(interfaces=[address]).zeroconf, TYPE, handlers=[changed]):
        await asyncio.sleep(LIFETIME)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["decode", packet, seconds]:
            decode(bytes.fromhex(packet), float(seconds))
        case ["publish", address, path]:
            asyncio.run(publish(address, Path(path)))
        case ["browse", address]:
            asyncio.run(browse(address))
        case _:
            sys.exit(__doc__)
