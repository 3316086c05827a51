"""python-zeroconf as a lab program: `publish NAME TYPE PORT [K=V]...` or `browse TYPE`, with JSON events."""

from __future__ import annotations

import json
import signal
import sys
from typing import Any

import ifaddr
from zeroconf import ServiceBrowser, ServiceInfo, ServiceStateChange, Zeroconf


def emit(event: str, **fields: Any) -> None:
    print(json.dumps({"event": event, **fields}), flush=True)


def own_address() -> str:
    eth0 = next(adapter for adapter in ifaddr.get_adapters() if adapter.name == "eth0")
    return next(str(address.ip) for address in eth0.ips if address.is_IPv4)


def publish(zeroconf: Zeroconf, name: str, kind: str, port: str, *pairs: str) -> None:
    properties = dict(pair.split("=", 1) for pair in pairs)
    info = ServiceInfo(
        f"{kind}.local.",
        f"{name}.{kind}.local.",
        port=int(port),
        properties=properties,
        server="zeroconf.local.",
        parsed_addresses=[own_address()],
    )
    zeroconf.register_service(info)
    emit("published", name=name)


def report(zeroconf: Zeroconf, service_type: str, name: str, state_change: ServiceStateChange) -> None:
    label = name.removesuffix(f".{service_type}")
    if state_change is ServiceStateChange.Removed:
        emit("lost", name=label)
    elif info := zeroconf.get_service_info(service_type, name, timeout=10_000):
        emit("found", name=label, port=info.port, addresses=info.parsed_addresses(), txt=info.decoded_properties)


def main(mode: str, *words: str) -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    with Zeroconf(interfaces=[own_address()]) as zeroconf:
        if mode == "publish":
            publish(zeroconf, *words)
        else:
            ServiceBrowser(zeroconf, f"{words[0]}.local.", handlers=[report])
        signal.sigwait([signal.SIGTERM])


if __name__ == "__main__":
    main(*sys.argv[1:])
