"""Topics between Swift programs and the Python peer, which knows only what docs/reference/protocol.md says."""

import json
import math
import random
import subprocess
import unicodedata
from contextlib import suppress

import pytest

import peertool
from lab import polling
from peertool import Program
from python_peer.calls import Status
from python_peer.parcels import LATEST, RAW, Kind, Parcel
from python_peer.topics import CREDIT, MAXIMUM_SUBSCRIPTIONS, OVERHEAD, Reason
from session_setup import MIB, PORT, built, listen, python_callee, python_caller
from waiting import quiet_window

HOSTILE = "a\x1b[2J\r\n\x00\x7f\x9b\u202e\u2028z"


def subscribe(host, target, *flags):
    return peertool.start(host, "subscribe", "--address", f"{target.ipv4}:{PORT}", "news", *flags)


def is_plain(text):
    return all(each == "\n" or unicodedata.category(each) not in ("Cc", "Cf", "Zl") for each in text)


def test_peertool_follows_reliable_values_past_the_credit_until_the_publisher_leaves(a, b):
    values = [json.dumps({"number": number, "padding": "x" * 1000}) for number in range(2500)]
    with listen(a) as listener:
        bob = subscribe(b, a)
        with python_callee(listener) as python:
            python.await_subscriber("news")
            python.publish("other", b"0")
            for value in values:
                python.publish("news", value.encode())
            bob.wait_for_text(values[-1])
            python.close()
    bob.wait()
    assert bob.stdout.splitlines() == values


def test_peertool_gets_the_current_value_and_then_the_newest(a, b):
    with listen(a) as listener:
        bob = subscribe(b, a, "--json")
        with python_callee(listener) as python:
            python.publish("news", b"0", flags=LATEST)
            bob.wait_for("value", topic="news", value=0)
            for number in range(1, 1001):
                python.publish("news", b"%d" % number, flags=LATEST)
            bob.wait_for("value", value=1000)
    bob.wait(5)
    seen = [each["value"] for each in bob.all("value")]
    assert seen == sorted(set(seen))


def test_raw_values_are_written_as_they_are_up_to_the_count(a, b):
    values = [random.Random(size).randbytes(size) for size in (5, 0, 2 * MIB, 70_000)]
    with listen(a) as listener:
        bob = subscribe(b, a, "--raw", "--count", 3)
        with python_callee(listener) as python:
            python.await_subscriber("news")
            for value in values:
                python.publish("news", value, flags=RAW)
            bob.wait()
    assert bob.stdout_path.read_bytes() == b"".join(values[:3])


def test_a_publisher_that_leaves_before_the_count_is_a_failure(a, b):
    with listen(a) as listener:
        bob = subscribe(b, a, "--count", 2)
        with python_callee(listener) as python:
            python.await_subscriber("news")
            python.publish("news", b"1")
            python.close()
    bob.wait(5)
    assert bob.stdout == "1\n"


@pytest.mark.parametrize("flags", [[], ["--json"]], ids=["plain", "json"])
def test_hostile_values_stay_text_on_one_line_each(a, b, flags):
    in_json = json.dumps(HOSTILE, ensure_ascii=False).encode()
    not_json = [b'}\n{"event": "forged"}', b"\xff\x1b", b"[" * 100_000, b'"\\ud800"', b"1e999", b""]
    values = [(in_json, 0), (HOSTILE.encode(), RAW), *((each, 0) for each in not_json)]
    with listen(a) as listener:
        bob = subscribe(b, a, "--count", len(values), *flags)
        with python_callee(listener) as python:
            python.await_subscriber("news")
            for body, value_flags in values:
                python.publish("news", body, flags=value_flags)
            bob.wait()
    assert is_plain(bob.stdout_path.read_bytes().decode() + bob.stderr)
    if flags:
        first, *others = bob.all("value")
        assert first["value"] == HOSTILE
        assert [each["bytes"] for each in others[:3]] == [HOSTILE, not_json[0].decode(), {"hex": "ff1b"}]
        assert len(others) == len(values) - 1
        assert not bob.all("forged")
    else:
        assert json.loads(bob.stdout.splitlines()[0]) == HOSTILE
        assert bob.stdout.count("\n") == len(values)


@pytest.mark.parametrize(
    ("reason", "text"),
    [
        (Reason.TOO_FAR_BEHIND, "too far behind"),
        (Reason.TOO_LARGE, "that large"),
        (Reason.TOO_MANY, "was refused"),
        (2**64 - 1, "was refused"),
    ],
)
def test_peertool_says_why_the_publisher_has_ended_the_subscription(a, b, reason, text):
    with listen(a) as listener:
        bob = subscribe(b, a)
        with python_callee(listener) as python:
            number = python.await_subscriber("news")
            python.publish("news", b"1")
            python.end_subscription(number, reason)
            bob.wait(1)
    assert bob.stdout == "1\n"
    assert text in bob.stderr


def test_a_value_without_credit_is_a_protocol_error(a, b):
    with listen(a) as listener:
        # Nobody reads this pipe, so the first value stops peertool from taking another.
        argv = [peertool.BINARY, "subscribe", "--address", f"{a.ipv4}:{PORT}", "news", "--raw"]
        b.popen(argv, stdout=subprocess.PIPE)
        with python_callee(listener) as python:
            number = python.await_subscriber("news")
            with suppress(OSError):  # the second is too much already if the first has not been taken yet
                for _ in range(3):
                    python.send_parcel(Parcel(Kind.VALUE, number, body=bytes(CREDIT), flags=RAW))
            goodbye = python.expect("close")
    assert (goodbye["reason"], "without credit" in goodbye["text"]) == (9, True)


def test_python_is_the_remote_of_the_snippet(a, b):
    Program(a, [built("RemoteControl"), "serve"])
    port = peertool.run(b, "browse", "speaker", "--count", 1, "--json").all("found")[0]["port"]
    with python_caller(b, a, port=port) as python:
        volume = python.subscribe("volume")
        assert python.next_value(volume) == Parcel(Kind.VALUE, volume.number, body=b"5", flags=LATEST)
        reply = python.call("set-volume", b'{"level": 7}')
        assert (reply.amount, reply.body) == (Status.DONE, b"{}")
        assert python.next_value(volume).body == b"7"
        reply = python.call("set-volume", b'{"level": 11}')
        assert (reply.amount, reply.body) == (Status.FAILED, b"the volume goes from 0 to 10")


def test_python_follows_large_latest_values(a, b, camera):
    with python_caller(b, a) as python:
        frames = python.subscribe("frames")
        values = [python.next_value(frames) for _ in range(10)]
    assert {(each.flags, len(each.body)) for each in values} == {(RAW | LATEST, 100_000)}
    times = [int.from_bytes(each.body[:8], "little") for each in values]
    assert times == sorted(set(times))


def test_a_latest_value_waits_for_taken_and_none_follows_unsubscribe(a, b, camera):
    with python_caller(b, a) as python:
        # The peer knows nothing of this subscription, and so takes none of its values.
        python.send_parcel(Parcel(Kind.SUBSCRIBE, 99, name="frames"))
        for count, step in enumerate([Parcel(Kind.TAKEN, 99, flags=LATEST), Parcel(Kind.UNSUBSCRIBE, 99)], start=1):
            for _ in polling("a value"):
                if python.parcels_received[Kind.VALUE] >= count:
                    break
            quiet_window(0.5)
            assert python.parcels_received[Kind.VALUE] == count
            python.send_parcel(step)
        python.send_parcel(Parcel(Kind.TAKEN, 99, flags=LATEST))
        quiet_window(0.5)
        assert python.parcels_received[Kind.VALUE] == 2


def test_python_gets_every_reliable_value_from_its_subscription_on(a, b, log):
    with python_caller(b, a) as python:
        python.call("write", b'{"count": 3}')
        lines = python.subscribe("log")
        assert lines.earlier_values == 3
        python.call("write", b'{"count": 500}')
        assert [json.loads(python.next_value(lines).body) for _ in range(500)] == [f"{n:010000}" for n in range(500)]


def test_a_reliable_value_beyond_the_subscribers_terms_ends_the_subscription(a, b, log):
    with python_caller(b, a, maximumMessageSize=9_999) as python:
        lines = python.subscribe("log")
        python.call("write", b'{"count": 1}')
        assert (python.next_value(lines), lines.end) == (None, Reason.TOO_LARGE)


def test_a_subscriber_that_takes_nothing_is_ended_and_another_goes_on(a, b, log):
    with python_caller(b, a) as python:
        idle, busy = python.subscribe("log"), python.subscribe("log")
        for _ in range(4):  # 20 MB in all
            python.call("write", b'{"count": 500}')
            assert all(python.next_value(busy) for _ in range(500))
        python.wait("ended", lambda: idle.end is not None)
        assert (idle.end, busy.end) == (Reason.TOO_FAR_BEHIND, None)
        assert len(idle.unread) == math.ceil(CREDIT / (len(idle.unread[0].body) + OVERHEAD))


def test_a_latest_value_beyond_the_subscribers_terms_is_skipped(a, b, camera):
    with python_caller(b, a, maximumMessageSize=99_999) as python:
        frames = python.subscribe("frames")
        # The current value would have come before this reply.
        assert python.call("zoom", b'{"factor": 2}').amount == Status.DONE
        assert (list(frames.unread), frames.end) == ([], None)


def test_subscriptions_beyond_the_limit_are_refused_until_one_has_ended(a, b, camera):
    with python_caller(b, a) as python:
        *allowed, refused = [python.subscribe(f"topic {n}") for n in range(MAXIMUM_SUBSCRIPTIONS + 1)]
        assert {(each.earlier_values, each.end) for each in allowed} == {(0, None)}
        assert (refused.earlier_values, refused.end) == (None, Reason.TOO_MANY)
        python.unsubscribe(allowed[0])
        assert python.next_value(python.subscribe("frames"))
