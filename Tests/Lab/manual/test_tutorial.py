"""The README's app and the tutorial's steps 1 to 4 do what those pages say. `swift test` runs step 5."""

import re
import subprocess
from pathlib import Path

import peertool
from lab import Host, Lab
from peertool import ROOT, Program

BUILD: Path = (ROOT / ".build/debug").resolve()
STEPS: Path = ROOT / "Tutorial/Steps"
SOURCES: Path = ROOT / "Tutorial/Sources/Sticks"


def build(folder: Path, *sources: Path) -> Path:
    """Links with the objects of the last step, which is a target of the package. A target for each would cost more."""
    objects = (BUILD / "Sticks.product/Objects.LinkFileList").read_text().splitlines()
    libraries = [each for each in objects if Path(each).parent.name != "Sticks.build"]
    flags = ["-swift-version", "6", "-warnings-as-errors", "-wmo", "-module-name", "Step", "-I", BUILD / "Modules"]
    subprocess.run(["swiftc", *flags, "-o", folder / "step", *sources, *libraries], check=True)
    return folder / "step"


def start(host: Host, program: Path, *arguments: str) -> Program:
    # As on a terminal, `print` writes each line at once.
    return Program(host, ["stdbuf", "-oL", program, *arguments], cwd=host.home)


def meet(a: Host, b: Host, program: Path) -> tuple[Program, Program]:
    alice, bob = start(a, program, "alice"), start(b, program, "bob")
    alice.wait_for_text("bob is here")
    bob.wait_for_text("alice is here")
    return alice, bob


def answers(player: Program, line: str, answer: str) -> None:
    player.send(line)
    player.wait_for_text(answer)


def test_the_readme_app_greets(a, b, tmp_path):
    [source] = re.findall(r"```swift\n(import Session\n.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    (tmp_path / "main.swift").write_text(source)
    hello = build(tmp_path, tmp_path / "main.swift")
    alice, bob = start(a, hello, "alice"), start(b, hello, "bob")
    alice.wait_for_text("Hello alice, this is bob")
    bob.wait_for_text("Hello bob, this is alice")


def test_step_1_finds_the_other_player_and_tames_the_name(a, b, tmp_path):
    step = build(tmp_path, STEPS / "1/main.swift", SOURCES / "Terminal.swift")
    alice = start(a, step, "alice")
    start(b, step, "b\x1bob")
    alice.wait_for_text("looking for players\nbob is here\n")


def test_step_2_calls(a, b, tmp_path):
    alice, bob = meet(a, b, build(tmp_path, STEPS / "2/main.swift", SOURCES / "Terminal.swift"))
    answers(alice, "3", "bob has 18 left")
    bob.wait_for_text("alice took 3 of yours")
    answers(alice, "7", "you cannot take that many")


def test_step_3_shares_a_pile_that_outlives_its_host(a, b, tmp_path):
    shared = [SOURCES / name for name in ("Terminal.swift", "Game.swift", "Play.swift")]
    step = build(tmp_path, STEPS / "3/main.swift", *shared)
    alice, bob = meet(a, b, step)
    answers(alice, "1", "there is no pile yet")
    answers(alice, "new", "21 sticks")
    bob.wait_for_text("21 sticks")
    answers(alice, "3", "alice left 18")
    answers(alice, "1", "it is not your turn")
    answers(bob, "2", "bob left 16")

    alice.kill()
    alice = start(a, step, "alice")
    alice.wait_for_text("bob left 16")
    answers(alice, "1", "alice left 15")
    bob.wait_for_text("alice left 15")


def test_step_4_pairs_once_and_refuses_a_stranger(lab: Lab, a, b):
    sticks = BUILD / "Sticks"
    alice = start(a, sticks, "alice")
    alice.wait_for_text("type new")
    [ticket] = re.findall(r"ticket: (\S+)\n", alice.stdout)
    bob = start(b, sticks, "bob", ticket)
    bob.wait_for_text("alice is here")
    answers(bob, "new", "21 sticks")
    alice.wait_for_text("21 sticks")
    for player in (alice, bob):
        player.kill()

    alice, bob = meet(a, b, sticks)
    stranger = peertool.run(lab.add_host(), "connect", "sticks", "alice", "--name", "mallory", expect=1)
    assert "does not trust" in stranger.stderr
    assert "mallory is here" not in alice.stdout + bob.stdout
