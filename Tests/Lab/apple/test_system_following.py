"""What a browser on SystemDiscovery reports over time, as the snippet StatusBoard prints it. The daemon is Avahi."""

import json
import re
import signal
from pathlib import Path

import peertool
from lab import Host, polling, stop
from peertool import ROOT, Program, Word
from probes import descriptor_count
from waiting import quiet_window

TYPE = "status-board"


def board(host: Host, name: str) -> Program:
    program = Program(host, [ROOT / ".build/debug/StatusBoard", name])
    program.wait_for_text("published as")
    return program


def advertise(host: Host, name: str, *words: Word) -> Program:
    advertiser = peertool.start(host, "advertise", TYPE, "--name", name, "--json", *words)
    advertiser.wait_for("published")
    return advertiser


def changes(program: Program, name: str) -> list[str]:
    return re.findall(rf"^(found|updated|lost): {name}\b", program.stdout, re.MULTILINE)


def test_a_new_status_reaches_both_stacks(a, b):
    a.start_avahi()
    b.start_avahi()
    alice, bob = board(a, "alice"), board(b, "bob")
    ours = peertool.start(b, "browse", TYPE, "--json")
    bob.wait_for_text("found: alice is here")
    ours.wait_for("found", name="alice")
    for status in ("away", "back"):
        alice.send(status)
        bob.wait_for_text(f"updated: alice is {status}")
        ours.wait_for_text(f'"status":"{status}"')
    alice.close_input()
    bob.wait_for_text("lost: alice", timeout=5)


def test_a_new_address_and_a_new_port_are_followed(a, b):
    b.start_avahi()
    bob = board(b, "bob")
    identity = ("--identity", a.dir / "alice.key", "-4")
    alice = advertise(a, "alice", "--port", 4000, *identity)
    bob.wait_for_text(f"found: alice is silent at [{a.ipv4}:4000]")
    a.run(["ip", "address", "add", "192.0.2.77/24", "dev", "eth0"])
    bob.wait_for_text(f"[{a.ipv4}:4000, 192.0.2.77:4000]")
    a.run(["ip", "address", "del", "192.0.2.77/24", "dev", "eth0"])
    bob.wait_for_text(f"updated: alice is silent at [{a.ipv4}:4000]")
    alice.kill()
    advertise(a, "alice", "--port", 4001, *identity)
    bob.wait_for_text(f"updated: alice is silent at [{a.ipv4}:4001]")
    assert "lost" not in changes(bob, "alice")


def test_a_restart_of_the_daemon_loses_only_those_who_left_meanwhile(a, b):
    daemon = b.start_avahi()
    advertise(a, "alice", "-4")
    carol, dave = advertise(a, "carol"), board(b, "dave")
    bob = board(b, "bob")
    for name in ("alice", "carol", "dave"):
        bob.wait_for_text(f"found: {name}")
    dave.send("away")
    bob.wait_for_text("dave is away")
    stop(daemon)
    bob.wait_for_text("lost the system's Bonjour")
    carol.stop(signal.SIGINT)
    dave.send("back")
    b.start_avahi()
    bob.wait_for_text("dave is back")
    bob.wait_for_text("lost: carol")
    quiet_window(1)
    assert changes(bob, "alice") == ["found"]
    assert "lost" not in changes(bob, "dave")


def test_a_crowd_is_found_in_turns_with_bounded_threads_and_descriptors(a, b):
    def peer(number: int) -> dict[str, object]:
        txt = {"_v": "1", "_id": f"{number:064x}", "_name": f"peer{number}"}
        host = {"host": f"box{number}.local", "addresses": [f"192.0.2.{100 + number}"]}
        return {"name": f"peer{number}", "type": TYPE, "port": 4000, "txt": txt, **host}

    crowd = a.dir / "crowd.jsonl"
    crowd.write_text("".join(json.dumps(peer(number)) + "\n" for number in range(60)))
    b.start_avahi()
    bob = board(b, "bob")
    publisher = peertool.start(a, "publish", "--from", crowd, "--json")
    pid, descriptors, threads = bob.process.pid, [], []
    for _ in polling("the whole crowd", 60):
        descriptors.append(descriptor_count(pid))
        threads.append(len(list(Path(f"/proc/{pid}/task").iterdir())))
        if bob.stdout.count("found: peer") == 60:
            break
    # 64 connections for the services, a browse and a registration. Avahi spends 5 descriptors and a thread on each.
    assert max(descriptors) <= 66 * 5 + 20
    assert max(threads) <= 66 + 10
    publisher.stop()
    bob.wait_for_text("lost: peer", count=60)
    assert bob.stdout.count("found: peer") == 60
