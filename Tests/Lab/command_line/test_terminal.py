"""What peertool shows to a person, read from the screen of tmux."""

import re
import unicodedata

import peertool
from discovery_setup import publish
from named_peers import advertise, fingerprint
from terminal import Terminal, echoes_again


def columns(text):
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)


def test_browse_is_a_live_aligned_table_that_follows_the_window(a, b):
    terminal = Terminal(b)
    terminal.enter("peertool browse demo")
    kitchen = publish(a, name="kitchen")
    publish(a, "--txt", "floor=2", name="会議室のとても大きいプリンター")
    rows = terminal.wait_for("2 found").splitlines()[1:4]
    assert len({columns(re.split("PORT|4000", row)[0]) for row in rows}) == 1
    terminal.press("Enter", "Enter")
    terminal.resize(30, 24)
    terminal.wait_for("^  会議室.*…")
    kitchen.stop()
    screen = terminal.wait_for("1 found")
    assert "kitchen" not in screen and screen.count("NAME") == 1
    terminal.press("C-c")
    assert echoes_again(terminal).count("会議室") == 1


def test_a_table_that_gets_no_keys_says_what_it_hides_and_is_printed_whole_at_the_end(a, b):
    (a.dir / "many").write_text("".join(f'{{"name":"s{n:02}","type":"demo","port":1}}\n' for n in range(30)))
    peertool.start(a, "publish", "--from", a.dir / "many")
    terminal = Terminal(b, rows=10)
    terminal.enter("peertool browse demo </dev/null")
    terminal.wait_for("30 found, 23 not shown")
    terminal.press("C-c")
    terminal.wait_for("^s29 ")


def test_colour_obeys_no_color(b):
    terminal = Terminal(b)
    for prefix, has_colour in [("", True), ("NO_COLOR=1", False)]:
        terminal.enter(f"clear; {prefix} peertool brwose; echo {has_colour}")
        terminal.wait_for(f"^{has_colour}")
        assert ("\x1b[" in terminal.screen(colours=True)) == has_colour


def test_the_shell_gets_its_terminal_back_while_peertool_is_suspended(b):
    terminal = Terminal(b, shell="sh")
    terminal.enter("peertool chat demo --name me")
    terminal.wait_for("^me>")
    terminal.type("half")
    terminal.wait_for("^me> half")
    terminal.press("C-z")
    echoes_again(terminal)
    terminal.enter("fg")
    terminal.wait_for(r"^me> half\Z")
    terminal.type(" done")
    terminal.wait_for(r"^me> half done\Z")


def test_the_picker_invites_the_chosen_peer(a, b):
    advertise(a, name="alice")
    terminal = Terminal(b, columns=40)
    terminal.enter("peertool connect demo")
    terminal.wait_for("^> alice")
    cat = advertise(a, "--echo", name="猫")
    terminal.wait_for("^  猫")
    terminal.press("Down")
    terminal.wait_for("^> 猫")
    terminal.press("Enter")
    assert "alice" not in terminal.wait_for(f"Connected to 猫 \\({fingerprint(cat)[:8]}")
    terminal.enter("purr")
    terminal.wait_for("^猫: purr")
    terminal.press("C-d")
    cat.wait_for("state", reason="peerLeft")
    echoes_again(terminal)


def test_the_prompt_shows_who_asks_and_goes_when_the_invitation_ends(a, b):
    terminal = Terminal(a, columns=40)
    terminal.enter("peertool advertise demo --name alice")
    terminal.wait_for("Published")
    terminal.enter("y")  # Typed before any question, so it answers none.
    words = ["connect", "demo", "alice", "--name", "ボブ", "--context", "let me\x1b[2J in", "--json", "--send", "hi"]
    bob = peertool.start(b, *words, "--identity", b.dir / "bob")
    screen = terminal.wait_for(r"Accept\? \[y/N\]\Z")
    code = bob.wait_for("handshake")["code"]
    for part in ["from ボブ", f"{code[:3]} {code[3:]}", r"let me\x1b[2J in"]:
        assert part in screen
    assert fingerprint(advertise(b, "--identity", b.dir / "bob", name="key")) in screen.replace("\n", "")
    bob.kill()
    assert "Accept?" not in terminal.wait_for("The invitation from")

    bob = peertool.start(b, *words, "--timeout", 5)
    terminal.wait_for(r"expires in +0:0\d")
    bob.wait(3)
    terminal.wait_for("Accept|expires", gone=True)

    bob = peertool.start(b, *words)
    terminal.wait_for(r"Accept\?")
    terminal.enter("y")
    bob.wait()
    terminal.wait_for("^ボブ: hi")


def test_chat_does_not_garble_the_line_being_typed(a, b):
    alice = peertool.start(a, "chat", "demo", "--name", "alice", "--json")
    terminal = Terminal(b, columns=24)
    terminal.enter("peertool chat demo --name bob")
    terminal.wait_for("Connected")
    terminal.wait_for("Fingerprint")
    terminal.type("こんにちは、世界の皆さんX")
    terminal.wait_for("皆さんX")
    alice.send("interrupting")
    terminal.wait_for(r"^alice: interrupting\nbob> .*皆さんX\Z")
    terminal.press("BSpace", "Home")
    terminal.enter("¡")
    alice.wait_for("message", text="¡こんにちは、世界の皆さん")
    terminal.press("C-d")
    alice.wait_for("state", reason="peerLeft")


def test_a_transfer_shows_a_bar_with_rate_and_time_left(a, b):
    with (b.dir / "映画.bin").open("wb") as file:
        file.truncate(12_000_000)
    advertise(a, "--save-to", a.dir / "inbox")
    b.run(["tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "24mbit", "burst", "128kb", "latency", "100ms"])
    terminal = Terminal(b, columns=60)
    terminal.enter("peertool connect demo alice --file 映画.bin")
    terminal.wait_for(r"^映画.bin \[#+-+\] +\d+% +[\d.]+ [kM]B/s  0:\d\d left\Z")
    assert "%" not in terminal.wait_for(r"Sent 映画.bin to alice \(12.0 MB in ")
