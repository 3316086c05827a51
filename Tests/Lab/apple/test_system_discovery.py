"""peertool with --discovery system, on Avahi's daemon and its dns_sd library, with and against our own stack."""

import os
import signal
from pathlib import Path

import pytest

import peertool
from lab import Host, polling, stop
from peertool import Program, Word
from probes import assert_at_rest, wake_ups
from waiting import let_timers_run, quiet_window

SYSTEM = ("--discovery", "system")
PAIRS = [("system", "system"), ("system", "multicast"), ("multicast", "system")]
COMMANDS = [
    "advertise demo",
    "connect demo alice",
    "connect --address h9.local:4000",
    "chat demo",
    "bench demo alice",
    "link serve",
    "link connect discoverable",
    "link connect --address h9.local:1024",
]


def using(kind: str, host: Host) -> tuple[str, str]:
    """The flag for this kind of discovery, once the host has what it needs."""
    if kind == "system":
        host.start_avahi()
    return "--discovery", kind


def advertise(host: Host, *words: Word, name: str = "alice") -> Program:
    advertiser = peertool.start(host, "advertise", "demo", "--name", name, "--accept=all", "--echo", "--json", *words)
    advertiser.wait_for("published")
    return advertiser


def echo(host: Host, *words: Word) -> str:
    return peertool.run(host, "connect", *words, "--send", "hello", "--wait", 1).stdout


def holders_of_5353(host: Host) -> set[str]:
    rows = host.run(["ss", "-Hunap", "sport = :5353"]).stdout.splitlines()
    return {row.split('"')[1] for row in rows}


@pytest.mark.parametrize(("here", "there"), PAIRS)
def test_the_readmes_advertise_and_connect_work(a, b, here, there):
    alice = peertool.start(a, *"advertise nearby-devices --name alice --accept all --echo".split(), *using(here, a))
    words = "connect nearby-devices alice --name bob --context hi --send hello --wait 1".split()
    bob = peertool.run(b, *words, *using(there, b))
    alice.wait_for_text("left")
    alice.stop()
    assert bob.stdout == "alice: hello\n"
    assert alice.stdout == "bob: hello\n"
    assert "warning" not in (alice.stderr + bob.stderr).lower()


@pytest.mark.parametrize(("here", "there"), PAIRS)
def test_two_processes_of_one_host_find_each_other(a, here, there):
    a.start_avahi()
    advertise(a, "--discovery", here)
    assert echo(a, "demo", "alice", "--discovery", there) == "alice: hello\n"


def test_a_chat_joins_both_kinds_and_only_ours_opens_port_5353(lab, a, b):
    c = lab.add_host()
    kinds = {"alice": (a, "system"), "bob": (b, "system"), "carol": (c, "multicast")}
    chats = {
        name: peertool.start(host, "chat", "demo", "--name", name, "--json", *using(kind, host))
        for name, (host, kind) in kinds.items()
    }
    for name, chat in chats.items():
        for other in chats.keys() - {name}:
            chat.wait_for("state", peer=other, state="connected")
    chats["alice"].send("lunch?")
    chats["bob"].wait_for("message", peer="alice", text="lunch?")
    chats["carol"].wait_for("message", peer="alice", text="lunch?")
    assert holders_of_5353(a) == {"avahi-daemon"}
    assert holders_of_5353(c) == {"peertool"}


@pytest.mark.parametrize(("here", "there"), PAIRS)
def test_a_link_is_found_by_name(a, b, here, there):
    server = peertool.start(a, "link", "serve", "--name", "Den", "--port", 0, "--json", *using(here, a))
    server.wait_for("published", name="Den")
    flag = using(there, b)
    peertool.run(b, "link", "connect", "discoverable", "--server", "den", "--name", "Remote", *flag, input="play")
    server.wait_for("message", peer="Remote", text="play")
    missing = peertool.run(b, "link", "connect", "discoverable", "--server=Attic", "--timeout=1", *flag, expect=3)
    assert 'named "Attic"' in missing.stderr


def test_a_link_server_without_a_name_takes_the_hosts(a):
    peertool.start(a, "link", "serve", "--json", *using("system", a)).wait_for("published", name=a.name)


def test_a_local_name_is_looked_up_without_port_5353(a, b):
    advertise(a, "--port", 4000, *using("system", a))
    # The daemon now holds the port for itself, so that any other bind fails.
    b.start_avahi(config={"disallow-other-stacks": "yes"})
    assert "5353" in peertool.run(b, "connect", "--address", f"{a.name}.local:4000", expect=1).stderr
    assert echo(b, "--address", f"{a.name}.local:4000", *SYSTEM) == "alice: hello\n"
    assert echo(b, "demo", "alice", *SYSTEM) == "alice: hello\n"
    missing = peertool.run(b, "link", "connect", "--address=h9.local:1024", "--timeout=1", *SYSTEM, expect=3)
    assert "cannot find the host 'h9.local' within 1 s" in missing.stderr


@pytest.mark.parametrize("flag", ["-4", "-6"])
def test_the_ip_version_to_dial_can_be_chosen(a, b, flag):
    advertise(a)
    bob = peertool.start(b, "connect", "demo", "alice", flag, "--json", *using("system", b))
    bob.wait_for("state", state="connected")
    assert (a.ipv4 if flag == "-4" else f"[{a.ipv6}]") in b.run(["ss", "-Htn"]).stdout


@pytest.mark.parametrize(("here", "there"), PAIRS)
def test_link_local_ipv6_is_enough(lab, a, here, there):
    # Another link comes first, so a wrong zone would not go unnoticed.
    other = lab.add_host(lab.add_lan())
    other.join(lab.lans[0])
    for host in (a, other):
        host.run(["ip", "-4", "address", "flush", "scope", "global"])
    advertise(a, *using(here, a))
    assert echo(other, "demo", "alice", *using(there, other)) == "alice: hello\n"


def test_a_taken_name_is_replaced_whether_this_host_or_another_has_it(lab, a, b):
    advertise(b)
    a.start_avahi()
    second, third = advertise(a, *SYSTEM), advertise(a, *SYSTEM)
    names = [program.all("published")[0]["name"] for program in (second, third)]
    assert len({"alice", *names}) == 3
    browser = peertool.start(lab.add_host(), "browse", "demo", "--json")
    for name in names:
        browser.wait_for("found", name=name)


@pytest.mark.parametrize("name", ['Café 2.1 (a) "b" \\046 $x;', "é" * 31 + "."])
def test_a_name_is_only_text(a, b, name):
    advertise(a, *using("system", a), name=name)
    peertool.start(b, "browse", "demo", "--json").wait_for("found", name=name)
    bob = peertool.run(b, "connect", "demo", name, "--send=hello", "--wait=1", "--json", *using("system", b))
    assert bob.all("message", peer=name)


def test_what_is_published_is_what_was_asked_for_until_the_goodbye(a, b):
    browser = peertool.start(b, "browse", "demo", "--json")
    alice = advertise(a, "--port", 4000, "--txt", "room=4", "--txt", "quiet", *using("system", a))
    found = browser.wait_for("found", name="alice", port=4000)
    identity = alice.all("published")[0]["id"]
    assert found["txt"] == {"_v": "1", "_id": identity, "_name": "alice", "room": "4", "quiet": None}
    alice.stop()
    browser.wait_for("lost", name="alice", timeout=5)


@pytest.mark.parametrize("victim", ["daemon", "crashed daemon", "bus"])
def test_a_chat_outlives_its_daemon_without_spinning(lab, a, b, victim):
    daemon = a.start_avahi()
    # Avahi's library calls through fields that it has not set, unless new memory is zero. Here it never is by chance.
    dirty_memory = {**os.environ, "GLIBC_TUNABLES": "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0"}
    alice = peertool.start(a, "chat", "demo", "--name", "alice", "--json", *SYSTEM, env=dirty_memory)
    alice.wait_for("published")
    carol = advertise(b, name="carol")
    alice.wait_for("state", peer="carol", state="connected")
    if victim == "bus":
        stop(a.dbus)
        daemon.wait(10)
    stop(daemon, signal.SIGKILL if victim == "crashed daemon" else signal.SIGTERM)
    alice.wait_for_text("lost the system's Bonjour", count=2)
    alice.send("still there?")
    carol.wait_for("message", text="still there?")
    assert_at_rest(alice, 3)
    if victim == "bus":
        a.run(["rm", "-r", "/run/dbus"])
        a.dbus = None
    a.start_avahi()
    peertool.start(b, "browse", "demo", "--json").wait_for("found", name="alice")
    # Bob only waits, so it is Alice who must find him.
    advertise(b, name="bob").wait_for("state", peer="alice", state="connected")
    alice.stop()
    assert alice.stderr.count("warning") == 2
    assert len(alice.all("published")) == 1


def test_a_frozen_daemon_holds_up_neither_messages_nor_the_exit(a, b):
    daemon = a.start_avahi()
    daemon.send_signal(signal.SIGSTOP)
    bob = peertool.start(a, "advertise", "demo", "--port", 4001, "--accept=all", "--echo", "--name=bob", *SYSTEM)
    for _ in polling("bob to listen"):
        if ":4001" in a.run(["ss", "-Hltn"]).stdout:
            break
    assert echo(b, "--address", f"{a.ipv4}:4001") == "bob: hello\n"
    bob.stop()
    daemon.send_signal(signal.SIGCONT)


def test_a_search_that_follows_a_peer_does_not_wake(a, b):
    advertise(b, name="bob")
    alice = peertool.start(a, "connect", "demo", "carol", "--timeout", 60, *using("system", a))
    let_timers_run(7)  # the runtime's idle worker threads take 5 s to leave
    before = wake_ups(alice.process.pid)
    quiet_window(4)
    assert len(before) >= 2
    assert wake_ups(alice.process.pid).items() <= before.items()


@pytest.mark.parametrize("command", COMMANDS)
def test_without_a_daemon_the_error_says_what_to_start(alone, command):
    result = peertool.run(alone, *command.split(), *SYSTEM, expect=1)
    assert "install and start avahi-daemon" in result.stderr.splitlines()[-1]
    assert "WARNING" not in result.stderr


def test_with_a_bus_but_no_daemon_the_error_is_the_same(a):
    stop(a.start_avahi())
    assert "start avahi-daemon" in peertool.run(a, "advertise", "demo", *SYSTEM, expect=1).stderr


def test_without_the_library_the_error_says_what_to_install(a):
    listing = a.run(["ldconfig", "-p"]).stdout.splitlines()
    library = next(line.split()[-1] for line in listing if "libdns_sd.so.1 " in line)
    a.run(["mount", "--bind", "/dev/null", Path(library).resolve()])  # Only this host sees its mounts.
    for command in COMMANDS:
        assert "libavahi-compat-libdnssd1" in peertool.run(a, *command.split(), *SYSTEM, expect=1).stderr


@pytest.mark.parametrize(
    ("command", "flag"),
    [(command, "--interface=lo") for command in COMMANDS]
    + [("advertise demo", "-4"), ("chat demo", "-6"), ("link serve", "-4")],
)
def test_flags_that_the_daemon_would_not_heed_are_refused(alone, command, flag):
    result = peertool.run(alone, *command.split(), flag, *SYSTEM, expect=2)
    assert f"{flag.split('=')[0]} cannot be combined with --discovery system" in result.stderr
