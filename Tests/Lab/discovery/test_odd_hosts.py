"""Machines with bridges, bare /128 addresses, storms of notifications, few descriptors, or interfaces to avoid."""

import signal

import pytest

import peertool
from discovery_setup import browse, ip, publish
from lab import polling
from mdns_station import Station
from peertool import Program


def test_the_port_of_a_bridge_is_left_out(a, b):
    ip(
        a,
        "link add br0 type bridge mcast_snooping 0",
        "link set br0 addrgenmode none",
        f"addr del {a.ipv4}/24 dev eth0",
        "link set eth0 master br0",
        f"addr add {a.ipv4}/24 dev br0",
        "addr add fe80::b/64 dev br0 nodad",
        "link set br0 up",
    )
    with Station(b) as station:
        publisher = publish(a, "--verbose")
        assert browse(b).wait_for("found")["addresses"] == [a.ipv4, "fe80::b%eth0"]
        assert a.ipv6 not in {record.data for packet in station.listen(0) for record in packet.answers}
    assert "using br0" in publisher.stderr and "using eth0" not in publisher.stderr


def test_an_on_link_route_makes_a_neighbour_of_a_bare_address(a, b):
    ip(a, "addr add 2001:db8::1/128 dev eth0 nodad", f"route add default via {b.ipv6} dev eth0")
    ip(b, "addr add 2001:db8::2/128 dev eth0 nodad", "route add 2001:db8::/64 dev eth0")
    publish(a)
    dig = ["dig", "+short", "+time=1", "-p5353", "@2001:db8::1", "Demo._demo._tcp.local", "SRV"]
    assert "timed out" in b.run([*dig, "+tries=1"], check=False).stdout
    ip(a, "route add 2001:db8::/64 dev eth0")
    assert "0 0 4000" in b.run([*dig, "+tries=5"]).stdout


def test_so_does_one_of_ipv4(a, b):
    ip(a, f"addr del {a.ipv4}/24 dev eth0", f"addr add {a.ipv4}/32 dev eth0", "route add 192.0.2.0/24 dev eth0")
    publish(a)
    assert "0 0 4000" in b.run(["dig", "+short", "-p5353", f"@{a.ipv4}", "Demo._demo._tcp.local", "SRV"]).stdout


def test_a_bounce_that_was_lost_in_a_storm_of_notifications_is_probed_again(a, b):
    ip(a, "addr flush dev eth0 scope link", "link add noise type bridge")
    with Station(b) as station:
        publisher = publish(a)
        publisher.process.send_signal(signal.SIGSTOP)
        ip(a, *(f"addr {verb} 10.9.0.1/32 dev noise" for _ in range(1500) for verb in ("add", "del")))
        ip(a, "link set eth0 down", "link set eth0 up")
        for _ in polling("the carrier"):
            if "state UP" in a.run(["ip", "link", "show", "eth0"]).stdout:
                break
        drops = [row.split()[8] for row in a.run(["cat", "/proc/net/netlink"]).stdout.splitlines()[1:]]
        assert set(drops) != {"0"}
        list(station.listen(0))
        publisher.process.send_signal(signal.SIGCONT)
        station.wait_for(lambda packet: packet.authorities)


@pytest.mark.parametrize("line", ["browse demo --timeout 0.2", "connect demo nobody --timeout 0.2", "decode /dev/null"])
def test_too_few_descriptors_are_named_and_nothing_traps_or_hangs(a, line):
    programs = [Program(a, ["prlimit", f"--nofile={n}", peertool.BINARY, *line.split()]) for n in range(5, 20)]
    for program in programs:
        code = program.wait(None)
        assert code in (0, 3) or (code == 1 and "too many open files" in program.stderr.lower()), program.stderr
    assert (programs[0].process.returncode, "open files" in programs[-1].stderr) == (1, False)


def test_an_interface_can_be_excluded(lab, a, b):
    far = lab.add_host(lab.add_lan())
    b.join(lab.lans[1])
    near, _ = browse(a), publish(b, "--exclude-interface", "eth0", "--exclude-interface", "l*")
    browse(far).wait_for("found")
    assert near.events == []
    assert (
        "both chosen and excluded" in peertool.run(b, "browse", "-i", "lo", "--exclude-interface=l*", expect=2).stderr
    )


@pytest.mark.parametrize("line", ["browse", "resolve x", "query x", "monitor", "connect demo x", "link connect demo"])
def test_an_interface_that_never_appeared_is_an_error_at_the_deadline(alone, line):
    result = peertool.run(alone, *line.split(), "-i", "eht0", "--timeout", 0.2, expect=3)
    assert "peertool: the interface 'eht0' never appeared (this machine has lo)" in result.stderr


def test_an_interface_that_came_and_went_is_no_error(lab):
    late = lab.add_host(plugged=False)
    browser = peertool.start(late, "browse", "demo", "-i", "eth0", "--timeout", 7, "--verbose")
    browser.wait_for_text("waiting for eth0")
    late.join(lab.lans[0])
    browser.wait_for_text("using eth0")
    ip(late, "link del eth0")
    browser.wait(0)
