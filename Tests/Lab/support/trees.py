"""Makes and compares folder trees, and starts the commands that move them."""

from __future__ import annotations

import random
import stat
from hashlib import sha256
from pathlib import Path

import peertool
from lab import Host
from peertool import BINARY, Program, Word
from session_setup import PORT


def make_tree(root: Path, count: int, size: int, *, per_folder: int = 50) -> Path:
    generator = random.Random(count)
    for index in range(count):
        folder = root / f"day {index // per_folder}"
        if index % per_folder == 0:
            folder.mkdir(parents=True)
        (folder / f"img{index}.jpg").write_bytes(generator.randbytes(size))
    return root


def snapshot(root: Path) -> dict[str, tuple[int, int, bytes]]:
    """The mode, modification time and hash of everything in a folder, and of the folder itself."""
    result = {}
    for path in [root, *root.rglob("*")]:
        status = path.lstat()
        content = sha256(path.read_bytes()).digest() if stat.S_ISREG(status.st_mode) else b""
        result[str(path.relative_to(root))] = (status.st_mode, status.st_mtime_ns, content)
    return result


def names(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.iterdir())


def receive(host: Host, folder: Path, *flags: Word, strace: tuple[Word, ...] = ()) -> Program:
    """Start alice on PORT. She accepts everything. With `strace`, her system calls are logged or made to fail."""
    words = ["receive", "demo", "--name", "alice", "--port", PORT, "--accept", "all", "--save-to", folder, "--json"]
    tracer = ["strace", "-f", "-qq", "-y", *strace] if strace else []
    alice = Program(host, [*map(str, [*tracer, BINARY, *words, *flags])])
    alice.wait_for("published")
    return alice


def send(host: Host, address: str, *words: Word, port: int = PORT) -> Program:
    """Start bob."""
    return peertool.start(host, "send", "demo", "--address", f"{address}:{port}", "--name", "bob", "--json", *words)
