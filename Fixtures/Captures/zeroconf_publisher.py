"""Publishes a service with python-zeroconf until input ends: zeroconf_publisher.py HOST IPV4 IPV6 PADDING."""

import sys

from zeroconf import IPVersion, ServiceInfo, Zeroconf

host, ipv4, ipv6, padding = sys.argv[1:]
service = ServiceInfo(
    "_demo._tcp.local.",
    "Café 2._demo._tcp.local.",
    port=4000,
    server=f"{host}.local.",
    parsed_addresses=[ipv4, ipv6],
    properties={"path": "/", "flag": None, "raw": b"\xff\x00", **{f"pad{n}": "x" * 200 for n in range(int(padding))}},
)
with Zeroconf(ip_version=IPVersion.All) as zeroconf:
    zeroconf.register_service(service, allow_name_change=True)
    print('{"event":"published"}', flush=True)
    sys.stdin.read()
