"""The keys of browse and chat, read from the screen of tmux."""

import json

import pytest

import peertool
from scripted_device import device, records
from terminal import Terminal, echoes_again


@pytest.mark.parametrize("columns", [100, 28])
def test_the_table_scrolls_filters_and_shows_one_service_in_full(lab, a, b, columns):
    txt = {"path": "/a/rather/long/path/that/no/column/would/hold", "note": "\x1b[2J", "last": "key"}
    services = [{"name": f"s{n:02}", "type": "demo", "port": 1, "txt": txt if n == 17 else {}} for n in range(30)]
    (a.dir / "many").write_text(json.dumps(services))
    peertool.start(a, "publish", "--from", a.dir / "many")
    with device(lab.add_host(), records()[:3]):
        terminal = Terminal(b, columns=columns, rows=12)
        terminal.enter("peertool browse demo")
        terminal.wait_for("^30 found, 1 unresolved")
    terminal.wait_for(r"^> Gadget +\(no address\)")
    terminal.press("End")
    assert "Gadget" not in terminal.wait_for("^> s29")
    terminal.press("PageUp", "Up")
    terminal.wait_for("^> s20")
    terminal.type("RATHER")
    assert "s18" not in terminal.wait_for(r"^> s17 [\s\S]*^Filter: RATHER\Z")
    terminal.press("Enter")
    terminal.wait_for("Esc goes")
    terminal.press("End")
    screen = "".join(terminal.wait_for("last=key").split())
    assert f"path={txt['path']}" in screen and r"note=\x1b[2J" in screen
    terminal.press("Escape")
    terminal.wait_for("^Filter: RATHER")
    terminal.press("C-c")
    terminal.wait_for("^1 of 31 match 'RATHER'")
    echoes_again(terminal)


def test_chat_lists_who_is_here_and_sends_nothing_for_it(a, b):
    alice = peertool.start(a, "chat", "demo", "--name", "alice", "--json")
    terminal = Terminal(b, columns=30)
    terminal.enter("peertool chat demo --name bob")
    terminal.wait_for("Connected")
    terminal.enter("/who")
    terminal.wait_for(rf"^2 here:\n  bob \(\w{{8}}\), you\n  alice \({alice.wait_for('published')['id'][:8]}\)")
    terminal.enter("//who")
    terminal.enter("done")
    alice.wait_for("message", text="done")
    assert [each["text"] for each in alice.all("message")] == ["/who", "done"]


def test_control_z_without_a_shell_to_continue_the_job_stops_nothing(b):
    terminal = Terminal(b, shell="peertool chat demo --name me")
    terminal.wait_for("^me>")
    terminal.press("C-z")
    terminal.type("still here")
    terminal.wait_for(r"^me> still here\Z")
