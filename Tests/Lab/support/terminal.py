"""A terminal window on a lab host, for what peertool shows to people. Needs tmux."""

from __future__ import annotations

import itertools
import re
import shlex

from lab import Host, LabError, polling
from peertool import BINARY, PATIENCE

_numbers = itertools.count()


class Terminal:
    """A shell in a tmux server of its own, with peertool on its PATH and `$ ` as its prompt."""

    def __init__(self, host: Host, *, columns: int = 100, rows: int = 24, shell: str = "bash --norc") -> None:
        self._host = host
        self._socket = host.dir / f"tmux{next(_numbers)}"
        self._tmux("new-session", "-d", "-x", str(columns), "-y", str(rows), self._environment() + shell)
        self.wait_for(r"\S")

    def _environment(self) -> str:
        path, folder = shlex.quote(str(BINARY.parent)), shlex.quote(str(self._host.dir))
        return f"cd {folder} && exec env -u NO_COLOR PATH={path}:/usr/bin:/bin LC_ALL=C.UTF-8 PS1='$ ' "

    def type(self, text: str) -> None:
        self._tmux("send-keys", "-l", "--", text)

    def press(self, *keys: str) -> None:
        """Keys as tmux names them: Enter, Up, C-c."""
        self._tmux("send-keys", *keys)

    def enter(self, line: str) -> None:
        self.type(line)
        self.press("Enter")

    def resize(self, columns: int, rows: int) -> None:
        self._tmux("resize-window", "-x", str(columns), "-y", str(rows))

    def screen(self, *, colours: bool = False) -> str:
        return self._tmux("capture-pane", "-p", *(["-e"] if colours else [])).rstrip()

    def wait_for(self, pattern: str, *, gone: bool = False, timeout: float = PATIENCE) -> str:
        """Wait until the screen matches the regular expression, or no longer does, and return the screen."""
        screen = ""
        try:
            for _ in polling(f"{pattern!r}{' to go' if gone else ''}", timeout):
                screen = self.screen()
                if bool(re.search(pattern, screen, re.MULTILINE)) != gone:
                    break
        except LabError as error:
            raise AssertionError(f"{error}; the screen shows:\n{screen}") from None
        return screen

    def _tmux(self, *words: str) -> str:
        return self._host.run(["tmux", "-u", "-f", "/dev/null", "-S", self._socket, *words]).stdout


def echoes_again(terminal: Terminal) -> str:
    """Wait for the prompt, and check that the program has put the terminal's modes back. Returns the screen."""
    terminal.wait_for(r"^\$\Z")
    terminal.enter("stty -a | grep -o ' icanon .* echo '")
    return terminal.wait_for(r"^ icanon .* echo$")
