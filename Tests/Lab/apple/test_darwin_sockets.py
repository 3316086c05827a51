"""The preloaded library itself, seen from a script: a test that relies on it must not pass because it does nothing."""

import socket
import sys

import pytest

from darwin_sockets import DarwinProgram
from probes import inside

SCRIPT = """
import errno, json, os, select, socket, sys
listener = socket.create_server(("", 4000))
datagrams = socket.socket(type=socket.SOCK_DGRAM)
datagrams.bind(("", 4000))
reader, broken_pipe = os.pipe()
os.close(reader)

def is_ready(each, events=select.POLLIN):
    poller = select.poll()
    poller.register(each, events)
    return bool(poller.poll(100))

def error(each):
    return errno.errorcode.get(each.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR))

print('{"event": "ready"}', flush=True)
for line in sys.stdin:
    try:
        value = eval(line)
    except OSError as failure:
        value = errno.errorcode[failure.errno]
    print(json.dumps({"event": "value", "value": value}), flush=True)
"""


@pytest.fixture
def script(a):
    program = DarwinProgram(a, [sys.executable, "-c", SCRIPT])
    program.wait_for("ready")
    return program


def evaluate(script, expression):
    script.send(expression)
    return script.wait_for("value")["value"]


def test_a_reclaimed_listener_is_deaf_keeps_its_port_and_shows_its_error_once(a, b, script):
    with inside(b):
        socket.create_connection((a.ipv4, 4000), timeout=5).close()
    assert evaluate(script, "is_ready(listener)") is True
    script.reclaim()
    assert evaluate(script, "is_ready(listener)") is False
    assert evaluate(script, "[error(listener), error(listener)]") == ["EBADF", None]
    assert evaluate(script, "socket.create_server(('', 4000))") == "EADDRINUSE"
    with inside(b), pytest.raises(TimeoutError):
        socket.create_connection((a.ipv4, 4000), timeout=0.5)


def test_any_other_reclaimed_socket_is_ready_for_ever_and_useless(b, script):
    assert evaluate(script, "is_ready(datagrams)") is False
    script.reclaim()
    assert evaluate(script, "datagrams.recv(1)") == "ENOTCONN"
    assert evaluate(script, f"datagrams.sendto(b'x', ('{b.ipv4}', 9))") == "EPIPE"
    assert evaluate(script, "is_ready(datagrams)") is True


def test_a_denial_stops_sends_and_connects_but_not_on_loopback(b, script):
    send, connect = f"datagrams.sendto(b'x', ('{b.ipv4}', 9))", f"socket.socket().connect(('{b.ipv4}', 9))"
    script.deny()
    assert [evaluate(script, each) for each in (send, connect)] == ["EHOSTUNREACH"] * 2
    assert evaluate(script, "socket.socket().connect(('127.0.0.1', 4000))") is None
    script.allow()
    assert [evaluate(script, each) for each in (send, connect)] == [1, "ECONNREFUSED"]


def test_a_hang_up_is_reported_only_when_asked_for(script):
    assert evaluate(script, "[is_ready(broken_pipe, 0), is_ready(broken_pipe, select.POLLHUP)]") == [False, True]
