"""What tshark makes of a capture's mDNS datagrams, in a form that is easy to compare with.

A question or a record is a list of strings: name, type number, class number and top bit, then for a record
its TTL and the fields of its data. Names are as tshark shows them: joined by dots, with nothing escaped.
"""

from __future__ import annotations

import subprocess
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, fromstring

SECTIONS = {
    "Queries": "questions",
    "Answers": "answers",
    "Authoritative nameservers": "authorities",
    "Additional records": "additionals",
}
_SRV_OWNER = {"dns.srv.instance", "dns.srv.service", "dns.srv.proto", "dns.srv.name"}
_AS_HEX = {"dns.txt", "dns.hinfo.cpu", "dns.hinfo.os", "dns.opt.data"}
_AS_NUMBER = {"dns.qry.class", "dns.resp.class", "dns.rr.udp_payload_size", "dns.resp.ext_rcode", "dns.resp.z"}
_DERIVED = (".len", ".length", "_length", ".count.labels", ".z.do", ".z.reserved")


def dissect(capture: Path) -> list[dict[str, Any]]:
    argv = ["tshark", "-n", "-r", str(capture), "-Y", "mdns && !icmp && !icmpv6", "-T", "pdml"]
    pdml = subprocess.run(argv, capture_output=True, check=True, timeout=120).stdout
    return [_datagram(packet) for packet in fromstring(pdml).iter("packet")]


def _datagram(packet: Element) -> dict[str, Any]:
    fields = {field.get("name"): field for field in packet.iter("field")}

    def shown(name: str) -> str:
        return fields[name].get("show", "")

    ip = "ip" if "ip.src" in fields else "ipv6"
    datagram: dict[str, Any] = {
        "frame": int(shown("frame.number")),
        "time": shown("frame.time_epoch"),
        "source": [shown(f"{ip}.src"), shown("udp.srcport")],
        "destination": [shown(f"{ip}.dst"), shown("udp.dstport")],
        # After reassembly this field runs to the end of the IP packet, past the UDP length.
        "payload": shown("udp.payload").replace(":", "")[: 2 * (int(shown("udp.length")) - 8)],
        "id": int(shown("dns.id"), 16),
        "flags": int(shown("dns.flags"), 16),
        **{key: [] for key in SECTIONS.values()},
    }
    for section in packet.findall("proto[@name='mdns']/field"):
        if key := SECTIONS.get(section.get("show", "")):
            datagram[key] = [_entry(entry) for entry in section]
    return datagram


def _entry(entry: Element) -> list[str]:
    fields = [(field.get("name", ""), field) for field in entry.iter("field")]
    # tshark splits the owner of an SRV record at its first dots.
    owner = [field.get("show", "") for name, field in fields if name in _SRV_OWNER]
    values = [".".join(owner)] if owner else []
    for name, field in fields:
        shown = field.get("show", "")
        if not name.startswith("dns.") or name in _SRV_OWNER or name.endswith(_DERIVED):
            continue
        if name.startswith("dns.opt") and name not in ("dns.opt.code", "dns.opt.data"):
            continue
        if name in _AS_HEX:
            values.append(field.get("value", ""))
        elif name in _AS_NUMBER:
            values.append(str(int(shown, 0)))
        elif name in ("dns.qry.qu", "dns.resp.cache_flush"):
            values.append("1" if shown in ("1", "True") else "0")
        else:
            values.append("" if shown == "<Root>" else shown)
    return values
