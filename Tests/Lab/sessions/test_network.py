"""Sessions on networks that are partly broken, or break and heal."""

import json
import random
import time

import peertool
from lab import polling
from probes import Traffic
from session_setup import IMPATIENT, PORT, advertise, built, chat, connect, send_until_datagram
from waiting import let_fault_last, paced


def test_one_dead_address_costs_no_timeout(lab, a):
    advertise(a, "--echo")
    lost = 0
    for family in ("ipv4", "ipv6"):
        host = lab.add_host()
        attempts = Traffic(host, f"meta nfproto {family} tcp flags syn")
        host.firewall("input", f"meta nfproto {family} meta l4proto tcp drop")
        # A dial is given 8 s.
        peertool.run(host, "connect", "demo", "alice", "--send", "hello", "--wait", 1, "--timeout", 5)
        lost += attempts.packets
    assert lost > 0, "a dead address was never tried"


def test_link_local_ipv6_is_enough(lab, a, b):
    # Another link comes first, so a wrong zone would not go unnoticed.
    other = lab.add_host(lab.add_lan())
    other.join(lab.lans[0])
    for host in (a, other):
        host.run(["ip", "-4", "address", "flush", "scope", "global"])
    alice = advertise(a, "--echo")
    bob = peertool.start(other, "connect", "demo", "alice", "--unreliable", "--json")
    send_until_datagram(bob, alice)
    assert f"[{a.ipv6}]" in other.run(["ss", "-Htn"]).stdout
    bob.wait_for("message")


def test_unreliable_messages_are_secret_and_follow_the_state_of_udp(lab, a, b):
    alice = advertise(a)
    pcap = lab.dir / "udp.pcap"
    a.capture(pcap, "udp and not port 5353")
    bob = connect(b, a.ipv4, "--unreliable")
    send_until_datagram(bob, alice)

    bob.send("x" * 1200)
    bob.send("y" * 1201)
    alice.wait_for("message", text="x" * 1200, datagram=True)
    assert not alice.wait_for("message", text="y" * 1201).get("datagram")
    for _ in polling("the large datagram in the capture"):
        if pcap.stat().st_size > 1200:
            break
    assert b"xxxxxxxx" not in pcap.read_bytes()

    a.firewall("input", "meta l4proto udp drop")
    send_until_datagram(bob, alice, is_datagram=False)
    a.run(["nft", "flush", "ruleset"])
    send_until_datagram(bob, alice)
    assert not alice.all("state", state="notConnected")


def test_no_unreliable_message_is_lost_where_udp_never_worked(a, b):
    alice = advertise(a)
    a.firewall("input", "meta l4proto udp drop")
    bob = connect(b, a.ipv4, "--unreliable")
    for number in paced(range(30), 0.1):  # over several probes
        bob.send(str(number))
        assert not alice.wait_for("message", text=str(number)).get("datagram")


def test_an_unplugged_peer_is_reported_when_patience_ends_and_chat_reconnects(a, b):
    ann, ben = chat(a, "ann", *IMPATIENT), chat(b, "ben", *IMPATIENT)
    for side in (ann, ben):
        side.wait_for("state", state="connected")
    for outage in (0, 12):  # the second outlasts the reconfirmation, which removes the peer's records
        b.partition()
        unplugged = time.monotonic()
        for side in (ann, ben):
            side.wait_for("state", state="notConnected", reason="connectionLost")
        assert time.monotonic() - unplugged < 10  # far below the default patience
        let_fault_last(outage)
        b.heal()
        for side in (ann, ben):
            side.wait_for("state", state="connected", timeout=15)
        ann.send(f"back after {outage}")
        ben.wait_for("message", text=f"back after {outage}")
    assert [len(side.all("state", state="connected")) for side in (ann, ben)] == [3, 3]


def test_reliable_messages_survive_loss_in_order(a, b):
    alice = advertise(a)
    bob = connect(b, a.ipv4)
    bob.wait_for("state", state="connected")
    b.loss(3)
    lines = [f"{number:0500}" for number in range(1000)]
    for line in lines:
        bob.send(line)
    bob.close_input()
    bob.wait()
    alice.wait_for("state", state="notConnected")
    assert [each["text"] for each in alice.all("message")] == lines


def throttle(host, rate):
    host.run(["tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", rate, "burst", "4kb", "latency", "400ms"])


def test_a_link_too_slow_for_a_full_record_in_one_timeout_stays_up(lab, a, b):
    content = random.Random(6).randbytes(200_000)
    (lab.dir / "a.bin").write_bytes(content)
    alice = advertise(a, "--save-to", lab.dir / "inbox", *IMPATIENT)
    # 64 KiB take over 5 s at this rate, and a silent peer is dropped after 4 s.
    throttle(b, "100kbit")
    connect(b, a.ipv4, "--file", lab.dir / "a.bin", *IMPATIENT).wait(timeout=90)
    alice.wait_for("state", state="notConnected", reason="peerLeft")
    assert (lab.dir / "inbox/a.bin").read_bytes() == content


def test_closing_without_a_flush_delivers_everything_over_a_slow_link(a, b):
    workloads = built("workloads")  # peertool itself always flushes
    alice = advertise(a)
    throttle(b, "1500kbit")
    closing = json.loads(b.run([workloads, "send-and-close", f"{a.ipv4}:{PORT}", "250"], timeout=90).stdout)
    assert alice.wait_for("state", state="notConnected")["reason"] == "peerLeft"
    assert [each["text"] for each in alice.all("message")] == [f"{number:010000}" for number in range(250)]
    assert closing["seconds"] > 5, "the backlog should outlast the time allowed to a peer that takes nothing"
