"""The completion scripts, loaded into real shells and driven with Tab."""

import re

import pytest

from terminal import Terminal

SHELLS = {
    "bash": ("bash --norc", "source <(peertool completions bash)"),
    "zsh": ("zsh -f", "autoload compinit; compinit -u; source <(peertool completions zsh)"),
    "fish": ("fish --no-config", "set fish_autosuggestion_enabled 0; peertool completions fish | source"),
}

COMPLETIONS = {
    "bro": "browse",
    "browse demo --tim": "browse demo --timeout",
    "browse --interface et": "browse --interface eth0",
    "advertise demo --accept no": "advertise demo --accept none",
    "advertise demo --accept=no": "advertise demo --accept=none",
    "advertise demo --save-to inb": "advertise demo --save-to inbox/",
    "publish --from serv": "publish --from services.jsonl",
    "decode serv": "decode services.jsonl",
    "link se": "link serve",
    "link serve --po": "link serve --port",
    "completions z": "completions zsh",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_and_values(a, shell):
    (a.dir / "services.jsonl").touch()
    (a.dir / "inbox").mkdir()
    command, setup = SHELLS[shell]
    terminal = Terminal(a, shell=command, columns=160)
    terminal.enter(f"{setup}; echo load''ed")
    terminal.wait_for("^loaded")
    for typed, completed in COMPLETIONS.items():
        terminal.type(f"peertool {typed}")
        terminal.press("Tab")
        terminal.wait_for(f"peertool {re.escape(completed)}[= ]?$")
        terminal.press("C-u")
        terminal.wait_for(f"peertool {re.escape(completed)}[= ]?$", gone=True)
