"""What every command shares: help, usage errors, and output that goes nowhere."""

import re
from pathlib import Path

import peertool


def test_version(alone):
    assert re.fullmatch(r"peertool \d+\.\d+\.\d+\n", peertool.run(alone, "--version").stdout)


def test_a_mistyped_command_gets_a_suggestion(alone):
    result = peertool.run(alone, "completoins", expect=2)
    assert (result.stdout, result.stderr) == (
        "",
        "peertool: unknown command 'completoins'; did you mean 'completions'?\n",
    )


def test_a_full_disk_is_reported(alone):
    with Path("/dev/full").open("w") as full:
        result = peertool.run(alone, "completions", "bash", stdout=full, expect=1)
    assert result.stderr == "peertool: cannot write to standard output: No space left on device\n"
