"""Snippets/Quiz.swift in real processes, through kills, silences and a firewall that makes the living look dead."""

from __future__ import annotations

import signal

from lab import Host, Lab, polling
from peertool import ROOT, Program
from waiting import let_fault_last, let_timers_run

QUIZ = ROOT / ".build/debug/Quiz"


def seat(lab: Lab, *names: str) -> list[Program]:
    """The first one starts the quiz."""
    players: list[Program] = []
    for host, name in zip(lab.hosts, names, strict=True):
        players.append(join(host, name, *([] if players else ["start"])))
    return players


def join(host: Host, *words: str) -> Program:
    player = Program(host, [QUIZ, *words])
    player.wait_for_text("current")
    return player


def score(player: Program, points: int, total: int) -> None:
    player.send(str(points))
    player.wait_for_text(f"you have {total}\n")


def await_board(status: str, scores: str, *players: Program) -> None:
    for player in players:
        for _ in polling(f"the board to be {status} with {scores}"):
            board = [line for line in player.stdout.splitlines() if "hosted by" in line][-1]
            if board.startswith(status) and board.endswith(f": {scores}"):
                break


def test_a_quiz_outlives_a_silence_two_kills_and_a_leave(lab: Lab, a: Host, b: Host) -> None:
    lab.add_host()
    alice, bob, carol = seat(lab, "alice", "bob", "carol")
    score(alice, 3, total=3)

    a.partition()
    score(bob, 5, total=5)
    await_board("stale", '"alice" 3', alice)
    alice.send("10")
    a.heal()
    alice.wait_for_text("you have 13\n")

    bob.kill()
    score(carol, 1, total=1)
    # Until the first bob has been seen to die or been silent for 2 s, he counts, and the second would be one of three.
    let_timers_run(2.5)
    again = join(b, "bob")
    carol.close_input()
    carol.wait()
    alice.kill()
    score(again, 2, total=7)
    await_board("current", '"alice" 13, "bob" 7, "carol" 1', again)


def test_a_stopped_process_is_not_taken_for_dead(lab: Lab) -> None:
    alice, bob = seat(lab, "alice", "bob")
    alice.process.send_signal(signal.SIGSTOP)
    bob.send("4")
    await_board("stale", "", bob)
    alice.process.send_signal(signal.SIGCONT)
    await_board("current", '"bob" 4', alice, bob)


def test_a_host_that_a_firewall_makes_look_dead_cannot_commit(lab: Lab, a: Host, b: Host) -> None:
    alice, bob = seat(lab, "alice", "bob")
    # Only the resets get out, so bob looks silent to alice.
    a.firewall("output", "meta l4proto tcp tcp flags & rst == 0 drop")
    a.firewall("input", "meta l4proto tcp reject with tcp reset")
    score(bob, 2, total=2)
    alice.send("1")
    await_board("stale", "", alice)
    a.run(["nft", "flush", "ruleset"])
    await_board("current", '"alice" 1, "bob" 2', alice, bob)


def test_after_two_have_taken_each_other_for_dead_the_loser_is_told(lab: Lab, a: Host, b: Host) -> None:
    alice, bob = seat(lab, "alice", "bob")
    score(alice, 1, total=1)
    for player in (alice, bob):
        player.process.send_signal(signal.SIGSTOP)
    for host in (a, b):
        host.firewall("input", "meta l4proto tcp tcp flags & (syn | ack) == syn reject with tcp reset")
    a.reset_connections()
    let_fault_last(0.1)
    for player in (alice, bob):
        player.process.send_signal(signal.SIGCONT)
    score(alice, 1, total=2)
    score(bob, 5, total=5)
    score(bob, 5, total=10)
    for host in (a, b):
        host.run(["nft", "flush", "ruleset"])
    await_board("current", '"alice" 1, "bob" 10', alice, bob)
    alice.wait_for_text('lost: ["alice": 2]')
    assert "lost" not in bob.stdout
