"""What ends a wait, and the exit code that tells of it."""

import peertool
from lab import Host, Lab, polling
from session_setup import advertise, chat, connect


def test_a_timeout_bounds_the_wait_for_a_reply_whether_or_not_input_has_ended(a: Host, b: Host) -> None:
    advertise(a)
    for bob in [connect(b, a.ipv4, "--wait", 1, "--timeout", 5, *flags) for flags in ([], ["--send", "hi"])]:
        bob.wait(3)
        assert "got 0 of 1 message within 5 s" in bob.stderr


def test_a_piped_chat_waits_for_a_member_that_is_away_and_loses_no_line(lab: Lab, a: Host, b: Host) -> None:
    c = lab.add_host()
    readers = [peertool.start(host, "chat", "demo", "--patience", 2) for host in (b, c)]
    writer = chat(a, "writer", "--patience", 2)
    for _ in readers:
        writer.wait_for("state", state="connected")
    c.partition()
    writer.wait_for("state", peer="h3", state="notConnected")
    lines = [f"{number:01000}" for number in range(40_000)]  # more than the group would hold
    (a.dir / "lines").write_text("\n".join(lines) + "\n")
    a.popen(["cat", a.dir / "lines"], stdout=writer.process.stdin)
    readers[0].wait_for_text(lines[500])
    assert lines[2000] not in readers[0].stdout
    c.heal()
    expected = "".join(f"writer: {line}\n" for line in lines)
    for reader in readers:
        for _ in polling("every line", 120):
            if reader.stdout_path.stat().st_size >= len(expected):
                break
        assert reader.stdout.splitlines() == expected.splitlines()
    assert not writer.all("undelivered")
    writer.stop()


def test_leaving_with_a_line_that_a_member_lacks_is_a_failure(a: Host, b: Host) -> None:
    chat(b, "bob", "--patience", 2)
    alice = chat(a, "alice", "--patience", 2)
    alice.wait_for("state", state="connected")
    b.partition()
    alice.send("are you there?")
    alice.wait_for("state", state="notConnected")
    alice.stop(expect=5)
    assert alice.all("undelivered", peer="bob", count=1)


def test_a_subtype_is_taken_as_dns_sd_writes_it(a: Host, b: Host) -> None:
    peertool.start(a, "publish", "_x._tcp.,_sub", "--port", 1, "--name", "One")
    for words in (["x", "--subtype", "_sub"], ["_x._tcp,_sub"]):
        assert peertool.run(b, "browse", *words, "--count", 1, "--json").all("found", name="One")
