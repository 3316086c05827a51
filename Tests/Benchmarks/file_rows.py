"""Files from one disk folder to another, until they are synced, beside the tools that people use for that."""

from __future__ import annotations

import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import openssh
import trees
from lab import Argv, Host, Lab
from measuring import PATIENCE, Figure, Plan, Sample, Sampler, duration, side_by_side
from peertool import BINARY
from session_setup import MIB, PORT

# Readies the receiving host, and gives the command that copies the source into the inbox.
Tool = Callable[[Host, Path, Path], Argv]


def large_file(plan: Plan) -> list[Figure]:
    with _scratch() as folder:
        with (folder / "large").open("wb") as file:
            for _ in range(plan.size(1024)):
                file.write(os.urandom(MIB))
        ours, scp, dd = _times(plan, folder / "large", [_peertool, _scp, _dd])
    work = "A 1 GiB file, verified and synced"
    theirs = f"scp and sync: {duration(scp)} (a local `dd conv=fsync`: {duration(dd)})"
    return [Figure(work, duration(ours), theirs, ours / scp, 0.67)]


def small_files(plan: Plan) -> list[Figure]:
    with _scratch() as folder:
        ours, rsync = _times(plan, trees.make_tree(folder / "small", plan.size(2000), 4000), [_peertool, _rsync])
    theirs = f"`rsync --fsync` over ssh: {duration(rsync)}"
    return [Figure("2,000 files of 4 kB, synced", duration(ours), theirs, ours / rsync, 0.5)]


def update(plan: Plan) -> list[Figure]:
    with _scratch() as folder:
        samplers = [
            _updating(trees.make_tree(folder / name / "album", plan.size(10_000), 4000), tool)
            for name, tool in [("ours", _peertool_update), ("theirs", _rsync)]
        ]
        ours, rsync = (sample["time"] for sample in side_by_side(plan.runs, *samplers))
    theirs = f"`rsync -rt --fsync` over ssh: {duration(rsync)}"
    return [Figure("Updating 10,000 files of which 10 have changed", duration(ours), theirs, ours / rsync, 1.0)]


def _peertool_update(receiver: Host, source: Path, inbox: Path) -> Argv:
    return _peertool(receiver, source, inbox, "--update")


def _peertool(receiver: Host, source: Path, inbox: Path, *flags: str) -> Argv:
    trees.receive(receiver, inbox, *flags)
    return [BINARY, "send", "--address", f"{receiver.ipv4}:{PORT}", source]


def _scp(receiver: Host, source: Path, inbox: Path) -> Argv:
    # The hosts share their disk, so the sync needs no second login.
    script = 'scp -F "$1" "$2" "server:$3" && sync "$3"'
    return ["sh", "-c", script, "sh", openssh.serve(receiver), source, inbox / source.name]


def _rsync(receiver: Host, source: Path, inbox: Path) -> Argv:
    return ["rsync", "-rt", "--fsync", "-e", f"ssh -F {openssh.serve(receiver)}", source, f"server:{inbox}"]


def _dd(_: Host, source: Path, inbox: Path) -> Argv:
    return ["dd", f"if={source}", f"of={inbox / source.name}", "bs=1M", "conv=fsync"]


@contextmanager
def _scratch() -> Iterator[Path]:
    # /tmp can be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


def _times(plan: Plan, source: Path, tools: list[Tool]) -> list[float]:
    return [sample["time"] for sample in side_by_side(plan.runs, *(_copying(source, tool) for tool in tools))]


@contextmanager
def _copying(source: Path, tool: Tool) -> Iterator[Sampler]:
    def sample() -> Sample:
        inbox.mkdir(exist_ok=True)
        seconds = _time_copy(b, argv, source, inbox)
        # Small files stay to the end: ext4 without a journal makes new ones slowly after many have been deleted.
        if source.is_file():
            shutil.rmtree(inbox)
        else:
            inbox.rename(tempfile.mkdtemp(dir=source.parent))
        return {"time": seconds}

    with Lab(2) as lab:
        a, b = lab.hosts
        inbox = source.with_name("inbox")
        argv = tool(a, source, inbox)
        yield sample


@contextmanager
def _updating(source: Path, tool: Tool) -> Iterator[Sampler]:
    def sample() -> Sample:
        for path in generator.sample(files, 10):
            # rsync goes by whole seconds.
            later = path.stat().st_mtime + 2
            path.write_bytes(generator.randbytes(4000))
            os.utime(path, (later, later))
        return {"time": _time_copy(b, argv, source, inbox)}

    generator, files = random.Random(1), sorted(source.rglob("*.jpg"))
    with Lab(2) as lab:
        a, b = lab.hosts
        inbox = source.with_name("inbox")
        inbox.mkdir()
        argv = tool(a, source, inbox)
        _time_copy(b, argv, source, inbox)
        yield sample


def _time_copy(sender: Host, argv: Argv, source: Path, inbox: Path) -> float:
    subprocess.run(["sync", "--file-system", inbox], check=True, timeout=PATIENCE)
    start = time.monotonic()
    sender.run(argv, timeout=PATIENCE)
    seconds = time.monotonic() - start
    subprocess.run(["diff", "--recursive", "--brief", source, inbox / source.name], check=True, timeout=PATIENCE)
    return seconds
