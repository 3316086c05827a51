"""advertise and connect: invitations, messages, identities and exit codes."""

import re
import signal
import stat
import subprocess

import pytest

import peertool
from lab import polling
from named_peers import advertise, connect, fingerprint, texts


def states(program):
    return [event["state"] for event in program.all("state")]


def test_two_machines_find_each_other_invite_and_talk(a, b):
    alice = peertool.start(a, *"advertise nearby-devices --name alice --accept all --echo".split())
    peertool.start(b, "browse", "nearby-devices").wait_for_text("found\talice\t_nearby-devices._tcp\t")
    bob = peertool.run(b, *"connect nearby-devices alice --name bob --context hi --send hello --wait 1".split())
    assert bob.stdout == "alice: hello\n"
    alice.wait_for_text("left")
    alice.stop()
    assert alice.stdout == "bob: hello\n"
    assert re.search(r"^Invited by bob \(\w{8}\), code \d{3} \d{3}, context: hi$", alice.stderr, re.MULTILINE)


def test_both_ends_report_each_event_once_and_in_order(a, b):
    alice = advertise(a, "--echo", "--once")
    bob = connect(b, "alice", "--context", "open sesame", "--send", "one", "--send", "", "--wait", 2)
    alice.wait()
    assert states(alice) == states(bob) == ["connecting", "connected", "notConnected"]
    assert texts(alice) == texts(bob) == ["one", ""]
    [invitation] = alice.all("invitation", peer="bob", context="open sesame", encrypted=True)
    assert bob.all("handshake", peer="alice", id=fingerprint(alice), code=invitation["code"])
    assert alice.all("state", id=invitation["id"], reason="peerLeft")


def test_input_lines_become_messages_whatever_their_bytes(a, b):
    alice = advertise(a, "--once")
    lines = [f"line {number}" for number in range(2000)]
    connect(b, input=b"crlf\r\n\xff\x00\n\x1b[2J\n" + "\n".join(lines).encode())
    alice.wait()
    assert texts(alice) == ["crlf", {"hex": "ff00"}, "\x1b[2J", *lines]
    assert "\x1b" not in alice.stdout


def test_two_processes_talk_with_only_loopback(alone):
    alice = advertise(alone, "--echo", "--once")
    assert texts(connect(alone, "alice", "--send", "hi", "--wait", 1)) == ["hi"]
    alice.wait()


def test_closed_standard_files_are_not_mistaken_for_sockets(a, b):
    alice = advertise(a, "--echo")
    b.run(["sh", "-c", '"$0" connect demo alice --send hi --wait 1 <&- >&- 2>&-', peertool.BINARY])
    alice.wait_for("state", reason="peerLeft")


def test_an_address_skips_discovery(a, b):
    advertise(a, "--echo", "--port", 4000)
    host = peertool.run(b, "browse", "demo", "--count", 1, "--json").events[0]["host"]
    for here, address in [(b, a.ipv4), (b, f"[{a.ipv6}%eth0]"), (b, host), (a, "localhost")]:
        assert (
            peertool.run(here, "connect", "--address", f"{address}:4000", "--send=x", "--wait=1").stdout == "alice: x\n"
        )
    assert "4001" in peertool.run(b, "connect", "--address", f"{a.ipv4}:4001", expect=3).stderr


def test_a_peer_that_is_not_there_gives_exit_code_3(a, b):
    advertise(a)
    result = connect(b, "alicia", "--timeout", 3, expect=3)
    assert result.stderr == "peertool: found no peer 'alicia' of type _demo._tcp within 3 s; nearby: 'alice'\n"


def test_namesakes_are_listed_and_can_be_told_apart(lab, a, b):
    first, second = advertise(a), advertise(lab.add_host())
    # An announcement silences a responder for a second (RFC 6762 §6), and connect waits only briefly for a namesake.
    for _ in polling("both to answer the same question", interval=1):
        if (bob := connect(b, "alice", expect=None)).process.returncode == 2:
            break
    listing = bob.stderr
    assert fingerprint(first)[:8] in listing and fingerprint(second)[:8] in listing
    connect(b, fingerprint(first)[:8], "--send", "by key")
    connect(b, "alice (2)", "--send", "by instance")
    assert (first.wait_for("message")["text"], second.wait_for("message")["text"]) == ("by key", "by instance")


def test_a_refusal_gives_exit_code_4(a, b):
    alice = advertise(a, accept="none")
    assert connect(b, "alice", "--send", "x", expect=4).all("state", state="notConnected", reason="declined")
    alice.wait_for("declined", peer="bob")


def test_a_context_that_is_too_long_is_refused_before_any_peer_is_found(b):
    assert "60000 bytes" in connect(b, "nobody", "--context", "x" * 60_001, expect=2).stderr


def test_only_the_expected_context_gets_in(a, b):
    alice = advertise(a, "--expect-context", "sesame", "--once")
    for wrong in ["", "sesam", "sesame!"]:
        connect(b, "alice", "--context", wrong, expect=4)
    connect(b, "alice", "--context", "sesame")
    alice.wait()


def test_answers_are_read_from_standard_input_until_it_ends(a, b):
    alice = advertise(a, accept="ask")
    alice.send("no\n Y \r")
    alice.close_input()
    for code in [4, 0, 4]:
        connect(b, "alice", "--context", "\x1b[2J", expect=code)
    assert "  context      \\x1b[2J\n" in alice.stderr


def test_an_unanswered_invitation_times_out_and_the_next_is_asked(a, b):
    alice = advertise(a, "--port", 4000, accept="ask")
    words = ["connect", "--address", f"{a.ipv4}:4000"]
    peertool.run(b, *words, "--timeout", 5, expect=3)
    alice.wait_for("expired")
    alice.send("y")
    peertool.run(b, *words)


def test_interrupting_the_inviter_cancels_the_invitation(a, b):
    alice = advertise(a, accept="ask")
    bob = peertool.start(b, "connect", "demo", "alice")
    alice.wait_for("invitation")
    bob.stop(signal.SIGINT, expect=1)
    alice.wait_for("expired", reason="cancelled")


@pytest.mark.parametrize(("number", "reason"), [(signal.SIGTERM, "peerLeft"), (signal.SIGKILL, "connectionLost")])
@pytest.mark.parametrize("words", [[], ["--send", "x", "--wait", "1"]])
def test_losing_the_peer_gives_exit_code_5(a, b, number, reason, words):
    alice = advertise(a)
    bob = peertool.start(b, "connect", "demo", "alice", "--json", *words)
    bob.wait_for("state", state="connected")
    alice.stop(number, expect=None)
    bob.wait(5)
    assert bob.all("state", state="notConnected", reason=reason)


def test_a_busy_port_points_to_publish(a):
    advertise(a, "--port", 4000)
    result = peertool.run(a, "advertise", "demo", "--port", 4000, expect=1)
    assert re.fullmatch(r"peertool: port 4000 is in use; .*'peertool publish _demo._tcp --port 4000'\n", result.stderr)


def test_discovery_info_is_published_but_the_keys_of_the_session_are_refused(a, b):
    advertise(a, "--txt", "room=7")
    txt = peertool.run(b, "browse", "demo", "--count", 1, "--json").events[0]["txt"]
    assert txt.pop("room") == "7" and txt
    for key in txt:
        assert key in peertool.run(b, "advertise", "demo", "--txt", f"{key.upper()}=x", expect=2).stderr.lower()


def test_an_identity_file_keeps_the_key_and_is_never_replaced(a):
    path = a.dir / "identity"
    first, second = advertise(a, "--identity", path), advertise(a, "--identity", path, name="renamed")
    assert fingerprint(first) == fingerprint(second) != fingerprint(advertise(a, name="other"))
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    path.write_text("damaged")
    assert str(path) in peertool.run(a, "advertise", "demo", "--identity", path, expect=1).stderr
    assert path.read_text() == "damaged"


@pytest.mark.parametrize(("theirs", "encrypted"), [("none", False), ("optional", False), ("required", None)])
def test_encryption_preferences_combine(a, b, theirs, encrypted):
    advertise(a, "--encryption", theirs)
    bob = connect(b, "alice", "--encryption", "none", expect=1 if encrypted is None else 0)
    assert "encrypt" in bob.stderr if encrypted is None else bob.all("handshake", encrypted=encrypted)


def test_a_pin_keeps_the_context_from_anybody_else(a, b):
    alice = advertise(a)
    connect(b, "alice", "--pin", "0" * 64, "--context", "secret", expect=1)
    connect(b, "alice", "--pin", "0" * 64, "--pin", fingerprint(alice).upper(), "--context", "pinned")
    assert [event["context"] for event in alice.all("invitation")] == ["pinned"]


def test_a_key_file_is_raw_or_hex_and_must_match(a, b):
    (a.dir / "raw").write_bytes(bytes(range(32)))
    (b.dir / "hex").write_bytes(bytes(range(32)).hex().encode() + b"\r\n")
    (b.dir / "other").write_bytes(bytes(32))
    advertise(a, "--key-file", a.dir / "raw")
    connect(b, "alice", "--key-file", b.dir / "hex")
    assert "key" in connect(b, "alice", "--key-file", b.dir / "other", expect=1).stderr
    assert "key" in connect(b, "alice", expect=1).stderr


def test_confirm_holds_the_context_back_until_the_code_is_compared(a, b):
    alice = advertise(a)
    bob = peertool.start(b, "connect", "demo", "alice", "--confirm", "--context", "secret", "--send", "x")
    code = alice.wait_for("handshake")["code"]
    bob.wait_for_text("same code?")
    assert f"{code[:3]} {code[3:]}" in bob.stderr and not alice.all("invitation")
    bob.send("y")
    bob.wait()
    assert alice.all("invitation", context="secret")


def test_unreliable_messages_travel_as_datagrams(a, b):
    advertise(a, "--echo")
    bob = peertool.start(b, "connect", "demo", "alice", "--unreliable", "--json")
    # The first ones may take TCP, while the UDP path is being proved.
    for number in range(200):
        bob.send(str(number))
        if bob.wait_for("message", text=str(number)).get("datagram"):
            return
    pytest.fail("no echo came as a datagram")


def test_a_peer_that_does_not_read_its_echoes_is_dropped_and_the_others_go_on(lab, a, b):
    alice = advertise(a, "--echo")
    (b.dir / "lines").write_text(("x" * 1_000_000 + "\n") * 80)
    with (b.dir / "lines").open() as lines:
        peertool.start(b, "connect", "demo", "alice", stdin=lines, stdout=subprocess.PIPE)
    alice.wait_for_text("does not read its echoes", timeout=90)
    assert texts(connect(lab.add_host(), "alice", "--send", "hi", "--wait", 1)) == ["hi"]
