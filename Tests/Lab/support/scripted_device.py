"""A device with habits of its own, played on a lab host by a thread of the test."""

from __future__ import annotations

import socket
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from lab import Host
from mdns_station import Record, Station, response


def records(kind: str = "_demo._tcp", *addresses: str, host: str = "gadget.local.", txt: str = '"v=1"') -> list[Record]:
    """PTR, SRV, TXT and the addresses of the service Gadget, on port 4000."""
    instance = f"Gadget.{kind}.local."
    return [
        Record(f"{kind}.local.", "PTR", instance, 4500, flush=False),
        Record(instance, "SRV", f"0 0 4000 {host}"),
        Record(instance, "TXT", txt, 4500),
        *(Record(host, "AAAA" if ":" in address else "A", address) for address in addresses),
    ]


@contextmanager
def device(
    host: Host, answer: Sequence[Record], *, to: Sequence[str] = ("PTR",), family: socket.AddressFamily = socket.AF_INET
) -> Iterator[None]:
    """Sends all of `answer` to each question about one of its names that has one of these types, and ignores others."""
    triggers = {(record.name, kind) for record in answer for kind in to}
    stopped = threading.Event()

    def serve(station: Station) -> None:
        while not stopped.is_set():
            for packet in station.listen(0.05):
                if not packet.is_response and triggers.intersection(packet.questions):
                    station.send(response(*answer))

    with Station(host, family) as station:
        thread = threading.Thread(target=serve, args=[station])
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()
