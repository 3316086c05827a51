"""advertise --handle and call."""

from pathlib import Path

import peertool
from lab import Host, polling
from session_setup import PORT, advertise


def test_a_paired_peer_calls_and_its_request_is_only_input(a: Host, b: Host) -> None:
    box = ["--identity", a.dir / "box.id", "--trust", a.dir / "box.trust"]
    mine = ["--identity", b.dir / "my.id", "--trust", b.dir / "my.trust"]
    alice = advertise(a, *box, "--pair", "--handle", "zoom", "cat", "--handle", "fail", "exit 3")
    request = f'{{"factor": "$(touch {a.dir}/ran)"}}'
    ticket = alice.wait_for("ticket")["ticket"]
    assert peertool.run(b, "call", "demo", "alice", "zoom", request, *mine, "--ticket", ticket).stdout == request + "\n"
    assert not (a.dir / "ran").exists()
    raw = peertool.run(b, "call", "--address", f"{a.ipv4}:{PORT}", "zoom", "-", "--raw", *mine, input=b"\xff\n\0")
    assert raw.stdout_path.read_bytes() == b"\xff\n\0"
    assert "exited with 3" in peertool.run(b, "call", "demo", "alice", "fail", *mine, expect=7).stderr
    assert peertool.run(b, "call", "demo", "alice", "pan", *mine, "--json", expect=4).all("noReply", outcome="notRun")
    assert "not JSON" in peertool.run(b, "call", "demo", "alice", "zoom", "{factor: 2}", *mine, expect=2).stderr
    peertool.run(b, "call", "demo", "alice", "zoom", expect=1)


def test_twenty_calls_from_one_identity_run_at_once(a: Host, b: Host) -> None:
    # No command ends before all have started.
    wait_for_all = f"echo >> {a.dir}/started; until [ $(wc -l < {a.dir}/started) = 20 ]; do sleep 0.2; done; cat"
    advertise(a, "--handle", "echo", wait_for_all)
    calls = [peertool.start(b, "call", "demo", "alice", "echo", n, "--identity", b.dir / "my.id") for n in range(20)]
    for number, call in enumerate(calls):
        call.wait()
        assert call.stdout == f"{number}\n"


def test_a_command_ends_with_its_call_and_with_the_advertiser(a: Host, b: Host) -> None:
    pids = a.dir / "pids"
    pids.touch()
    alice = advertise(a, "--handle", "hang", f"trap '' TERM; sleep 600 & echo $! >> {pids}; wait")

    def wait_for_the_end(count: int) -> None:
        status = Path("/proc", pids.read_text().split()[count - 1], "cmdline")
        for _ in polling("the command to end"):
            if not status.exists() or not status.read_bytes():
                break

    assert "may have run" in peertool.run(b, "call", "demo", "alice", "hang", "--timeout", 4, expect=8).stderr
    wait_for_the_end(1)
    call = peertool.start(b, "call", "demo", "alice", "hang")
    for _ in polling("the second command"):
        if len(pids.read_text().split()) == 2:
            break
    alice.stop()
    wait_for_the_end(2)
    call.wait(8)
