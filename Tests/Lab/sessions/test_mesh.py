"""Groups of `chat` processes."""

import pytest

import peertool
from session_setup import chat, check_full_mesh


def test_thirty_two_peers_that_start_together_form_a_mesh(lab):
    for _ in range(6):
        lab.add_host()
    members = {f"peer{number}": chat(lab.hosts[number % 8], f"peer{number}") for number in range(32)}
    check_full_mesh(lab, members)
    members.pop("peer0").stop()
    for member in members.values():
        member.wait_for("state", peer="peer0", state="notConnected", reason="peerLeft")


@pytest.mark.parametrize("has_ipv4", [True, False])
def test_introductions_alone_complete_a_mesh(lab, a, has_ipv4):
    spokes = [lab.hosts[1], lab.add_host(), lab.add_host()]
    for host in spokes:
        host.firewall("input", f"ip saddr != {a.ipv4} udp dport 5353 drop")
        host.firewall("input", f"ip6 saddr != {a.ipv6} udp dport 5353 drop")
    if not has_ipv4:
        for host in lab.hosts:
            host.run(["ip", "-4", "address", "flush", "dev", "eth0"])
    members = {host.name: chat(host, host.name) for host in lab.hosts}
    check_full_mesh(lab, members)

    seen = peertool.run(spokes[0], "browse", "demo", "--timeout", 5, "--json").all("found")
    assert {each["name"] for each in seen} - {spokes[0].name} == {a.name}
