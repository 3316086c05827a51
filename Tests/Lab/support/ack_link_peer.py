"""Either end of the acknowledged UDP link, behaving as apps built on Discoverable and its Python server do.

It shares no code with Vicinity. It prints a JSON line for each datagram that it hears, and sends each input line:
as text, or as bytes after "hex:".
"""

from __future__ import annotations

import argparse
import json
import socket
import sys
import threading
import time
from typing import Any

from zeroconf import IPVersion, ServiceBrowser, ServiceInfo, Zeroconf

TYPE = "_discoverable._udp.local."


def report(event: str, **fields: Any) -> None:
    sys.stdout.write(json.dumps({"event": event, "time": time.monotonic(), **fields}) + "\n")
    sys.stdout.flush()


def datagram(line: str) -> bytes:
    text = line.removesuffix("\n")
    return bytes.fromhex(text[4:]) if text.startswith("hex:") else text.encode()


def serve(options: argparse.Namespace) -> None:
    """Listens on every address, lets the system choose where replies come from, and exits on a goodbye."""
    server = socket.socket(socket.AF_INET6, socket.SOCK_DGRAM)
    server.bind((options.bind, options.port))
    if options.advertise:
        name = f"Desk server_1.{TYPE}"
        service = ServiceInfo(
            TYPE, name, options.srv_port or options.port, server=name, parsed_addresses=options.advertise
        )
        Zeroconf().register_service(service)
    latest: Any = None

    def send_input() -> None:
        for line in sys.stdin:
            server.sendto(datagram(line), latest)

    threading.Thread(target=send_input, daemon=True).start()
    report("ready")
    greetings_to_lose = options.lose_greetings
    while True:
        data, latest = server.recvfrom(2048)
        text = data.decode()
        report("heard", text=text)
        if "dscv_discover" in text and greetings_to_lose:
            greetings_to_lose -= 1
        elif "lose" not in text:
            server.sendto(b"dscv_ack", latest)
            if "dscv_discover" in text:
                server.sendto(b"dscv_shake", latest)
            elif "dscv_disconnect" in text:
                return


def first_ipv4_address() -> str:
    names: list[str] = []
    found = threading.Event()
    with Zeroconf() as zeroconf:
        ServiceBrowser(zeroconf, TYPE, handlers=[lambda name, **_: (names.append(name), found.set())])
        found.wait(20)
        return zeroconf.get_service_info(TYPE, names[0], 20_000).parsed_addresses(IPVersion.V4Only)[0]


def connect(options: argparse.Namespace) -> None:
    """Ignores the SRV port, hears only the address that it dialled, never acknowledges, and echoes a goodbye."""
    host = options.address or first_ipv4_address()
    family, kind, _, _, address = socket.getaddrinfo(host, 1024, type=socket.SOCK_DGRAM)[0]
    client = socket.socket(family, kind)
    client.connect(address)
    shaken = threading.Event()

    def listen() -> None:
        while True:
            text = client.recv(2048).decode()
            report("heard", text=text)
            if "dscv_shake" in text:
                shaken.set()
            elif "dscv_disconnect" in text:
                client.send(b"dscv_disconnect")
                return

    threading.Thread(target=listen, daemon=True).start()
    for _ in range(6):
        client.send(f"dscv_discover:{options.name}".encode())
        if shaken.wait(2):
            break
    else:
        sys.exit("no shake")
    report("ready")
    for line in sys.stdin:
        client.send(datagram(line))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("role", choices=["serve", "connect"])
    parser.add_argument("--bind", default="::")
    parser.add_argument("--port", type=int, default=1024)
    parser.add_argument("--srv-port", type=int)
    parser.add_argument("--advertise", nargs="*")
    parser.add_argument("--lose-greetings", type=int, default=0)
    parser.add_argument("--address")
    parser.add_argument("--name", default="Phone")
    arguments = parser.parse_args()
    (serve if arguments.role == "serve" else connect)(arguments)
