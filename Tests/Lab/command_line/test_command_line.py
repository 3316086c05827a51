"""What every command shares: help, usage errors, and output that goes nowhere."""

import os
import re
import shlex
from pathlib import Path

import pytest

import peertool

COMMANDS = (
    "decode,encode,browse,publish,resolve,query,monitor,advertise,connect,chat,link serve,link connect,doctor,bench"
).split(",")

BAD_INPUT = {
    "brwose": "did you mean 'browse'?",
    "browse --timout 1": "did you mean '--timeout'?",
    "browse --timeout soon": "--timeout must be seconds",
    "browse --count 0": "--count must be a whole number of at least 1",
    "browse --subtype x": "--subtype needs a TYPE",
    "browse _x._upd": "_udp",
    "publish MPC-Testing --port 1": "mpc-testing",
    "publish a-type-that-is-too-long --port 1": "15",
    "publish demo": "--port",
    "publish demo --port 65536": "from 0 to 65535",
    "publish demo --port http": "from 0 to 65535",
    "publish demo --port 1 --name ''": "name",
    f"publish demo --port 1 --name {'é' * 32}": "63",
    "publish demo --port 1 --name 'a\x1bb'": "control",
    "publish demo --port 1 --txt =1": "key",
    "publish demo --port 1 --txt a=1 --txt A=2": "twice",
    f"publish demo --port 1 --txt a={'x' * 254}": "255",
    "publish demo --port 1 --address 192.0.2.9": "--host",
    "publish demo --port 1 --host nas --address 192.0.2": "not an IPv4 or IPv6 address",
    "publish --from missing.jsonl": "No such file",
    "publish --from /dev/null/services": "Not a directory",
    "publish --from - --port 1": "cannot be combined",
    "publish --from -": "lists no services",
    "resolve example.com": ".local",
    "query a..b": "label",
    "query nas BOGUS": "not a record type",
    "advertise MPC-Testing": "mpc-testing",
    "advertise demo --name ''": "1 to 63",
    f"advertise demo --name {'x' * 64}": "63",
    "advertise demo --accept maybe": "ask, all or none",
    "advertise demo --encryption off": "required, optional or none",
    "advertise demo --pipe --echo": "cannot be combined",
    "advertise demo --save-to /dev/null": "/dev/null",
    "advertise demo --pin xyz": "fingerprint",
    "advertise demo --key-file /dev/null": "32 bytes",
    "connect": "missing TYPE",
    "connect demo alice --file missing.bin": "No such file",
    "connect demo alice --file /": "directory",
    "connect demo alice --pipe --send x": "cannot be combined",
    "connect demo alice --wait -1": "--wait",
    "connect demo alice --address 127.0.0.1:1": "--address",
    "connect --address 127.0.0.1": "HOST:PORT",
    "connect --address 127.0.0.1:0": "from 1 to 65535",
    "connect --address ::1:4000": "brackets",
    "connect --address [fe80::1]:4000": "needs its interface",
    "connect --address 127.0.0.256:1": "not an IP address",
    "chat": "missing TYPE",
    "bench demo --time 0": "--time",
}


def test_version(alone):
    assert re.fullmatch(r"peertool \d+\.\d+\.\d+\n", peertool.run(alone, "--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_is_listed_and_has_help_with_examples(alone, command):
    assert f"\n  {command}  " in peertool.run(alone, "--help").stdout
    text = peertool.run(alone, *command.split(), "--help").stdout
    assert f"Usage: peertool {command}" in text
    assert f"peertool {command}" in text.partition("Examples:")[2]


@pytest.mark.parametrize("line", BAD_INPUT, ids=lambda line: line[:60])
def test_bad_input_gives_one_line_that_names_the_rule(alone, line):
    result = peertool.run(alone, *shlex.split(line), expect=2)
    assert result.stdout == ""
    assert re.fullmatch(r"peertool: [^\x00-\x1f]+\n", result.stderr)
    assert BAD_INPUT[line] in result.stderr


def test_an_argument_that_is_not_utf8_is_refused(alone):
    result = peertool.run(alone, "publish", "demo", "--port", 1, "--name", os.fsdecode(b"caf\xe9"), expect=2)
    assert result.stderr == "peertool: argument 6 is not UTF-8\n"


def test_a_full_disk_is_reported(alone):
    with Path("/dev/full").open("w") as full:
        result = peertool.run(alone, "publish", "demo", "--port", 1, "--json", stdout=full, expect=1)
    assert result.stderr == "peertool: cannot write to standard output: No space left on device\n"
