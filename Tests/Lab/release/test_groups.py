"""Members of the last release and of this version form one group."""

from __future__ import annotations

from lab import Host, Lab
from named_peers import texts
from session_setup import check_full_mesh
from versions import CURRENT, Roles, Version


def test_a_group_of_both_versions_forms_a_mesh(lab: Lab, released: Version) -> None:
    for _ in range(2):
        lab.add_host()
    versions = zip(lab.hosts, [released, CURRENT, released, CURRENT], strict=True)
    members = {host.name: version.chat(host) for host, version in versions}
    check_full_mesh(lab, members)
    for host in lab.hosts[:2]:
        members.pop(host.name).stop()
        for member in members.values():
            member.wait_for("state", peer=host.name, state="notConnected", reason="peerLeft")


def test_one_version_introduces_members_who_cannot_discover_each_other(lab: Lab, a: Host, roles: Roles) -> None:
    spokes = {lab.hosts[1]: roles.client, lab.add_host(): roles.client, lab.add_host(): roles.server}
    for host in spokes:
        host.firewall("input", f"ip saddr != {a.ipv4} udp dport 5353 drop")
        host.firewall("input", f"ip6 saddr != {a.ipv6} udp dport 5353 drop")
    versions = {a: roles.server, **spokes}
    members = {host.name: each.chat(host) for host, each in versions.items()}
    check_full_mesh(lab, members)


def test_members_rejoin_after_a_long_outage_and_get_each_line_once(a: Host, b: Host, released: Version) -> None:
    members = [released.chat(a, "--patience", 2), CURRENT.chat(b, "--patience", 2)]
    for member in members:
        member.wait_for("state", state="connected")
    b.partition()
    for member in members:
        member.send("unconfirmed")
    for member in members:
        member.wait_for("state", state="notConnected", reason="connectionLost")
        member.send("held")
    b.heal()
    for member in members:
        member.wait_for("state", state="connected")
        member.send("back")
    for member in members:
        member.wait_for("message", text="back")
        assert texts(member) == ["unconfirmed", "held", "back"]
        assert not member.all("undelivered")
