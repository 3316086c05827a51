"""What ends a wait, and the exit code that tells of it."""

import peertool
from lab import Host
from session_setup import advertise, connect


def test_a_timeout_bounds_the_wait_for_a_reply_whether_or_not_input_has_ended(a: Host, b: Host) -> None:
    advertise(a)
    for bob in [connect(b, a.ipv4, "--wait", 1, "--timeout", 2, *flags) for flags in ([], ["--send", "hi"])]:
        bob.wait(3)
        assert "got 0 of 1 message within 2 s" in bob.stderr


def test_a_subtype_is_taken_as_dns_sd_writes_it(a: Host, b: Host) -> None:
    peertool.start(a, "publish", "_x._tcp.,_sub", "--port", 1, "--name", "One")
    for words in (["x", "--subtype", "_sub"], ["_x._tcp,_sub"]):
        assert peertool.run(b, "browse", *words, "--count", 1, "--json").all("found", name="One")
