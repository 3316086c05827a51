"""Calls between peertool and the Python peer, which knows only what docs/reference/protocol.md says."""

import json
import random
import signal
from pathlib import Path

import pytest

import peertool
from lab import polling
from python_peer import frames
from python_peer.calls import MAXIMUM_CALLS, CallingPeer, Status
from python_peer.frames import frame
from python_peer.handshake import Party
from python_peer.parcels import LARGE, MAXIMUM_UNFINISHED, RAW, REPEAT, Kind, Parcel
from session_setup import CLOSED_PORT, MIB, PORT, advertise, dial, listen, python_callee, python_caller, python_inviter

HANG = ("--handle", "hang", "exec sleep 600")
ECHO = ("--handle", "echo", "cat")


def call(host, target, *words, **options):
    return peertool.start(host, "call", "--address", f"{target.ipv4}:{PORT}", *words, **options)


def beginning(number, size, first=b""):
    """The first frame of a call to `echo` that has all the time there is."""
    head = {"kind": Kind.CALL, "flags": RAW, "subject": 1000 + number, "amount": 2**64 - 1, "name": "echo"}
    return frame("parcel", number=number, size=size, **head, bytes=first)


def send_all(python, some_frames):
    for each in some_frames:
        python.send_content(frames.encode(each))


def test_python_calls_with_json_and_with_bytes_of_every_size(a, b):
    advertise(a, *ECHO, "--handle", "fail", "exit 3")
    with python_caller(b, a) as python:
        reply = python.call("echo", b'{"factor": 2}')
        assert (reply.amount, reply.flags, json.loads(reply.body)) == (Status.DONE, 0, {"factor": 2})
        for size in (0, 7, LARGE, LARGE + 1, 3 * MIB):
            request = (b"\xff" + random.Random(size).randbytes(size))[:size]
            reply = python.call("echo", request, flags=RAW)
            assert (reply.amount, reply.flags, reply.body) == (Status.DONE, RAW, request)
        reply = python.call("fail")
        assert (reply.amount, reply.body) == (Status.FAILED, b"its command exited with 3")
        assert python.call("pan").amount == Status.NO_HANDLER


def test_parcels_interleave_and_one_that_is_dropped_takes_no_effect(a, b):
    advertise(a, "--handle", "echo", f"tee -a {a.dir}/requests")
    with python_caller(b, a) as python:
        first, second = (Parcel(Kind.CALL, n, python.deadline(30), "echo", b"ab"[n : n + 1] * 150_000) for n in (0, 1))
        python.await_replies_to(first, second)
        send_all(python, [beginning(7, 10, b"dropped"), frame("parcelDrop", number=7), frame("parcelDrop", number=8)])
        send_all(python, [each for pair in zip(first.frames(7), second.frames(8), strict=True) for each in pair])
        assert [python.reply_to(n).body for n in (0, 1)] == [first.body, second.body]
    assert (a.dir / "requests").stat().st_size == 300_000


@pytest.mark.parametrize("ending", ["cancel", "deadline", "goodbye"])
def test_a_command_ends_with_its_call(a, b, ending):
    pid = a.dir / "pid"
    pid.touch()
    advertise(a, "--handle", "hang", f"echo $$ > {pid}; exec sleep 600")
    with python_caller(b, a) as python:
        number = python.start_call("hang", timeout=4 if ending == "deadline" else 600)
        for _ in polling("the command to start"):
            if pid.read_text():
                break
        if ending == "goodbye":
            python.close()
        else:
            if ending == "cancel":
                python.cancel(number)
            assert python.reply_to(number).amount == Status.CANCELLED
    for _ in polling("the command to end"):
        if not Path("/proc", pid.read_text().strip()).exists():
            break


def test_a_call_does_not_run_after_its_deadline_even_if_it_came_in_time_and_lay_in_a_buffer(a, b):
    alice = advertise(a, "--handle", "touch", f"touch {a.dir}/ran", *ECHO)
    with python_caller(b, a) as python:
        assert python.call("touch", timeout=-1).amount == Status.LATE
        alice.process.send_signal(signal.SIGSTOP)
        for _ in polling("every thread to stop"):
            if all(") T " in each.read_text() for each in Path(f"/proc/{alice.process.pid}/task").glob("*/stat")):
                break
        number = python.start_call("touch", timeout=0.5)
        alice.suspend(1)
        assert python.reply_to(number).amount == Status.LATE
        assert python.call("echo").amount == Status.DONE
    assert not (a.dir / "ran").exists()


def test_a_repeat_runs_only_if_the_call_never_has(a, b):
    alice = advertise(a, "--handle", "count", f"echo >> {a.dir}/runs")
    party, instances = Party(), set()

    def statuses(numbers, flags):
        with CallingPeer(dial(b, a), party, is_inviter=True, port=CLOSED_PORT) as python:
            python.resumable["instance"] = bytes(16)
            python.invite()
            instances.add(python.their_resumable["instance"])
            assert len(instances) == 1, "a repeat may go only to the same instance"
            for number in numbers:
                python.send_call(Parcel(Kind.CALL, number, python.deadline(30), "count", b"{}", flags))
            replies = [python.reply_to(number) for number in numbers]
        alice.wait_for("state", state="notConnected")
        return [each.amount for each in replies]

    assert statuses([1], 0) == [Status.DONE]
    assert statuses([1, 2], REPEAT) == [Status.FORGOTTEN, Status.DONE]
    assert (a.dir / "runs").read_text() == "\n\n"


def test_what_a_later_version_adds_and_what_is_about_nothing_is_ignored(a, b):
    advertise(a, *ECHO)
    with python_caller(b, a) as python:
        for kind in (0, 200, *set(Kind) - {Kind.CALL, Kind.SUBSCRIBE}):
            python.send_parcel(Parcel(kind, 2**64 - 1, 2**64 - 1, "echo", b"a later body", flags=0xFF))
        python.send("clock", nanoseconds=2**64 - 1, extra=b"a later field")
        python.send_call(Parcel(Kind.CALL, 2**64 - 1, 2**64 - 1, "echo", b"1", flags=0xF8))
        assert python.reply_to(2**64 - 1).body == b"1"


def test_a_reply_beyond_the_callers_terms_fails_the_call(a, b):
    advertise(a, *ECHO)
    with python_caller(b, a, maximumMessageSize=1024) as python:
        assert python.call("echo", bytes(1024), flags=RAW).amount == Status.DONE
        reply = python.call("echo", bytes(1025), flags=RAW)
        assert (reply.amount, b"1025 bytes" in reply.body) == (Status.FAILED, True)


def test_large_requests_beyond_the_limit_are_refused_and_small_ones_are_not(a, b):
    advertise(a, *HANG, *ECHO)
    with python_caller(b, a) as python:
        for _ in range(2):
            python.start_call("hang", bytes(16 * MIB), flags=RAW, timeout=600)
        python.send_call(Parcel(Kind.CALL, 1000, python.deadline(30), "echo", bytes(LARGE + 1), RAW))
        assert python.reply_to(1000).amount == Status.BUSY
        assert python.call("echo", bytes(LARGE), flags=RAW).amount == Status.DONE


def test_commands_beyond_the_limit_are_refused_until_one_has_ended(a, b):
    started = a.dir / "started"
    started.touch()
    advertise(a, "--handle", "hang", f"echo >> {started}; exec sleep 600", *ECHO)
    with python_caller(b, a) as python:
        running = [python.start_call("hang", timeout=600) for _ in range(32)]
        for _ in polling("all commands to start"):
            if started.stat().st_size == 32:
                break
        assert python.call("echo").amount == Status.BUSY
        python.cancel(running[0])
        assert python.reply_to(running[0]).amount == Status.CANCELLED
        assert python.call("echo").amount == Status.DONE


def test_calls_beyond_the_limit_are_refused(a, b, camera):
    with python_caller(b, a) as python:
        # In one record, so that no handler can return before the last has arrived.
        calls = [Parcel(Kind.CALL, n, python.deadline(30), "zoom", b'{"factor": 2}') for n in range(MAXIMUM_CALLS + 1)]
        python.await_replies_to(*calls)
        python.send_content(b"".join(frames.encode(each.frames(0)[0]) for each in calls))
        statuses = [python.reply_to(each.subject).amount for each in calls]
        assert statuses == [Status.DONE] * MAXIMUM_CALLS + [Status.BUSY]


def test_a_typed_handler_answers_and_says_what_it_cannot_read(a, b, camera):
    with python_caller(b, a) as python:
        numbers = [python.start_call("zoom", b'{"factor": %d}' % factor) for factor in range(200)]
        assert [json.loads(python.reply_to(each).body) for each in numbers] == [min(n, 8) for n in range(200)]
        reply = python.call("zoom", b"{}")
        assert (reply.amount, reply.body) == (Status.UNREADABLE, b"factor is missing")
        for request in (b"", b"\xff", b"[" * 100_000, b'{"factor": 1e999}'):
            assert python.call("zoom", request).amount == Status.UNREADABLE


HANGING = Parcel(Kind.CALL, 1000, 2**64 - 1, "hang").frames(0)
# What is still allowed, the frame that is too much, and what the text of `close` then says.
VIOLATIONS = {
    "beyond the terms": ([beginning(0, 16 * MIB)], beginning(1, 16 * MIB + 1), "exceeds the limit"),
    "too many": ([beginning(n, 1) for n in range(MAXIMUM_UNFINISHED)], beginning(999, 1), "too many parcels"),
    "too large together": (
        [beginning(0, 16 * MIB), beginning(1, 16 * MIB), beginning(2, LARGE)],
        beginning(3, LARGE + 1),
        "too many parcels",
    ),
    "a number in use": ([beginning(0, 1)], beginning(0, 1), "began wrongly"),
    "an overrun at once": ([], beginning(0, 1, b"ab"), "began wrongly"),
    "an overrun later": ([beginning(0, 2, b"a")], frame("parcelMore", number=0, bytes=b"bc"), "longer than"),
    "more of nothing": ([], frame("parcelMore", number=0, bytes=b"a"), "longer than"),
    "a call under way": (HANGING, HANGING[0], "came twice"),
}


@pytest.mark.parametrize("violation", VIOLATIONS)
def test_a_protocol_error_ends_that_conversation_only(a, b, violation):
    allowed, too_much, text = VIOLATIONS[violation]
    advertise(a, *HANG, *ECHO)
    with python_caller(b, a) as python, python_caller(b, a) as bystander:
        send_all(python, allowed)
        assert python.call("echo").amount == Status.DONE
        send_all(python, [too_much])
        goodbye = python.expect("close")
        assert (goodbye["reason"], text in goodbye["text"]) == (9, True), goodbye
        assert bystander.call("echo").amount == Status.DONE


def test_a_parcel_from_a_peer_that_takes_none_is_a_protocol_error(a, b):
    advertise(a, *ECHO)
    with python_inviter(b, a) as python:
        send_all(python, [beginning(0, 0)])
        assert python.expect("close")["reason"] == 9


def test_peertool_calls_python_with_json(a, b):
    with listen(a) as listener:
        bob = call(b, a, "zöom", '{"factor": 2}', "--timeout", 20)
        with python_callee(listener) as python:
            request = python.next_call()
            assert (request.name, request.flags, request.body) == ("zöom", 0, b'{"factor": 2}')
            assert 10 < python.time_left(request) < 20
            python.answer(request, b'{\n\t"actual": 2.50\n}')
            assert python.expect("close")["reason"] == 0
    bob.wait()
    assert bob.stdout == '{"actual": 2.50}\n'


def test_peertool_calls_python_with_many_bytes(a, b):
    content = random.Random(1).randbytes(3 * MIB)
    (b.dir / "request").write_bytes(content)
    with listen(a) as listener, (b.dir / "request").open() as stdin:
        bob = call(b, a, "reverse", "-", "--raw", stdin=stdin)
        with python_callee(listener) as python:
            request = python.next_call()
            assert request.flags == RAW
            python.answer(request, request.body[::-1], flags=RAW)
            bob.wait()
    assert bob.stdout_path.read_bytes() == content[::-1]


@pytest.mark.parametrize(
    ("status", "outcome", "code"),
    [
        (Status.FAILED, "failed", 7),
        (Status.NO_HANDLER, "notRun", 4),
        (Status.UNREADABLE, "notRun", 4),
        (Status.BUSY, "notRun", 4),
        (Status.LATE, "notRun", 3),
        (Status.CANCELLED, "unknown", 8),
        (Status.FORGOTTEN, "unknown", 8),
        (Status.LEAVING, "notRun", 3),
        (2**64 - 1, "unknown", 8),
    ],
)
def test_each_status_says_whether_the_call_has_run(a, b, status, outcome, code):
    with listen(a) as listener:
        bob = call(b, a, "zoom", "--json")
        with python_callee(listener) as python:
            python.answer(python.next_call(), b"no\x1b[2J\nlens\xff", status=status)
            bob.wait(code)
    assert "no\x1b[2J\nlens" in bob.wait_for("noReply", outcome=outcome)["detail"]
    assert "\x1b" not in bob.stdout + bob.stderr


@pytest.mark.parametrize("ending", ["deadline", "interrupt"])
def test_peertool_cancels_a_call_that_it_gives_up(a, b, ending):
    with listen(a) as listener:
        bob = call(b, a, "zoom", "--timeout", 4 if ending == "deadline" else 600)
        with python_callee(listener) as python:
            request = python.next_call()
            if ending == "interrupt":
                bob.process.send_signal(signal.SIGINT)
            python.await_cancel(request)
            bob.wait(8)
    assert "may have run" in bob.stderr


def test_a_callee_that_dies_leaves_the_outcome_unknown(a, b):
    with listen(a) as listener:
        bob = call(b, a, "zoom", "--json", "--timeout", 600)
        with python_callee(listener) as python:
            python.next_call()
    bob.wait(8)
    assert bob.all("noReply", outcome="unknown", reason="notConnected")


def test_a_callee_that_freezes_does_not_hold_the_command_up_with_the_goodbye(a, b):
    with listen(a) as listener:
        bob = call(b, a, "zoom", "--json", "--timeout", 6)
        with python_callee(listener) as python:
            python.next_call()
            bob.wait_for("noReply", outcome="unknown", reason="timedOut")
            bob.wait(8, timeout=4.5)  # An unhurried goodbye takes 5 s or more.


def test_a_repeat_does_not_run_again_after_another_program_with_the_same_key_has_called(a, b):
    runs, party = a.dir / "runs", Party()
    alice = advertise(a, "--handle", "count", f"echo >> {runs}")
    statuses = []
    for instance, number, flags in [(b"A", 5, 0), (b"B", 1, 0), (b"A", 5, REPEAT)]:
        with CallingPeer(dial(b, a), party, is_inviter=True, port=CLOSED_PORT) as python:
            python.resumable["instance"] = instance * 16
            python.invite()
            python.send_call(Parcel(Kind.CALL, number, python.deadline(30), "count", b"{}", flags))
            statuses.append(python.reply_to(number).amount)
        alice.wait_for("state", state="notConnected")
    assert statuses == [Status.DONE, Status.DONE, Status.FORGOTTEN]
    assert runs.read_text() == "\n\n"
