"""doctor, on a healthy network and on hosts that are broken in each way that it knows."""

import sys

import pytest

import peertool
from peertool import Program

HOLD_PORT = """
import signal, socket
held = [socket.socket(family, socket.SOCK_DGRAM) for family in (socket.AF_INET, socket.AF_INET6)]
held[1].setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
for each in held:
    each.bind(("", 5353))
print("holding", flush=True)
signal.pause()
"""


@pytest.fixture
def alice(b):
    alice = peertool.start(b, "advertise", "demo", "--name", "alice", "--port", 4000, "--accept", "all", "--json")
    alice.wait_for("published")
    return alice


def first_failure(host, *words, step):
    result = peertool.run(host, "doctor", "--json", *words, expect=1)
    failure = result.all("check", status="failed")[0]
    assert failure["step"] == step
    assert result.stderr.endswith(f"peertool: the step '{step}' failed: {failure['detail']}\n")
    return f"{failure['detail']} | {failure['remedy']}"


def test_a_healthy_network_passes_every_step(a, b, alice):
    avahi = a.start_avahi()
    checks = peertool.run(a, "doctor", "demo", "alice", "--json", "--timeout", 4).events
    assert {check["status"] for check in checks} == {"ok"}
    details = {step: " ".join(c["detail"] for c in checks if c["step"] == step) for step in {c["step"] for c in checks}}
    assert a.ipv4 in details["interfaces"]
    assert f"avahi-daemon (pid {avahi.pid})" in details["port"]
    assert "eth0 (IPv4)" in details["multicast"] and "eth0 (IPv6)" in details["multicast"]
    assert b.ipv4 in details["others"] and a.ipv4 not in details["others"]
    assert f"{b.ipv4}:4000 accepts" in details["peer"]
    assert "crypto" in details


def test_only_loopback(alone):
    assert "only loopback" in first_failure(alone, step="interfaces")


@pytest.mark.parametrize(
    ("damage", "remedy"),
    [
        ("link set eth0 down", "ip link set eth0 up"),
        ("link set eth0 multicast off", "ip link set eth0 multicast on"),
        ("address flush dev eth0", "Give it an address"),
    ],
)
def test_an_unusable_interface(a, damage, remedy):
    a.run(["ip", *damage.split()])
    assert remedy in first_failure(a, step="interfaces")


def test_an_unplugged_cable(a):
    a.unplug()
    assert "cable" in first_failure(a, step="interfaces")


def test_a_mistyped_interface(a):
    assert "no interface named 'eht0' | This machine has lo and eth0" in first_failure(
        a, "-i", "eht0", step="interfaces"
    )


def test_a_program_that_does_not_share_the_port(a):
    holder = Program(a, [sys.executable, "-c", HOLD_PORT])
    holder.wait_for_text("holding")
    assert f"(pid {holder.process.pid})" in first_failure(a, step="port")


@pytest.mark.parametrize(("hook", "symptom"), [("input", "did not come back"), ("output", "not permitted")])
def test_a_firewall_on_this_machine(a, alice, hook, symptom):
    a.firewall(hook, "udp dport 5353 drop")
    failure = first_failure(a, step="multicast")
    assert symptom in failure and "firewall" in failure


def test_a_network_that_isolates_its_clients(a, alice):
    peertool.start(a, "publish", "mine", "--port", 1, "--json").wait_for("published")
    a.partition()
    assert "client isolation" in first_failure(a, step="others")


def test_a_peer_under_another_name(a, alice):
    assert "this type has 'alice'" in first_failure(a, "demo", "alicia", "--timeout", 4, step="peer")


def test_a_firewall_on_the_peer(a, b, alice):
    b.firewall("input", "tcp dport 4000 drop")
    assert "Let TCP port 4000 through" in first_failure(a, "demo", "alice", "--timeout", 4, step="peer")


def test_a_port_that_nobody_listens_on(a, b, alice):
    assert "refuses" in first_failure(a, "--address", f"{b.ipv4}:4001", "--timeout", 4, step="peer")


def test_a_missing_cryptography_library(a, alice):
    # The mount exists only inside this host.
    [library] = [
        line.split()[-1] for line in a.run(["ldconfig", "-p"]).stdout.splitlines() if "libcrypto.so.3 " in line
    ]
    a.run(["mount", "--bind", "/dev/null", library])
    assert "libssl3" in first_failure(a, "--timeout", 4, step="crypto")
    assert "libssl3" in peertool.run(a, "connect", "demo", "alice", expect=1).stderr
    assert peertool.run(a, "browse", "demo", "--count", 1, "--json").all("found")


def test_people_get_one_aligned_row_for_each_finding(a):
    lines = peertool.run(a, "doctor", "--timeout", 0.5, expect=1).stdout.splitlines()
    assert lines[0] == f"ok       interfaces  eth0 has {a.ipv4} and {a.ipv6}"
    assert "failed   others      no other machine was heard within 0.5 s" in lines
