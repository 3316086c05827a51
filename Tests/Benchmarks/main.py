"""Measures Vicinity beside its peers, and prints a Markdown table. The exit code is 1 if a row could not be run."""

from __future__ import annotations

import argparse
import os
import platform
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

import call_rows
import discovery_rows
import file_rows
import link_rows
import scale_rows
import session_rows
import state_rows
import testing_rows
from measuring import Figure, Plan

ROWS: dict[str, Callable[[Plan], list[Figure]]] = {
    "decode": discovery_rows.decode,
    "first-service": discovery_rows.first_service,
    "browse": scale_rows.browse,
    "responder": scale_rows.responder,
    "scale": scale_rows.scale,
    "unicast": discovery_rows.unicast,
    "connect": discovery_rows.connect,
    "round-trip": session_rows.round_trip,
    "pipe": session_rows.pipe,
    "messages": session_rows.messages,
    "under-load": session_rows.under_load,
    "calls": call_rows.calls,
    "frames": call_rows.frames,
    "actions": state_rows.actions,
    "new-host": state_rows.new_host,
    "large-model": state_rows.large_model,
    "state-memory": state_rows.memory,
    "long-link": link_rows.long_link,
    "overtaking": link_rows.overtaking,
    "fast-wire": link_rows.fast_wire,
    "outage": link_rows.outage,
    "idle-mesh": link_rows.idle_mesh,
    "large-file": file_rows.large_file,
    "small-files": file_rows.small_files,
    "update": file_rows.update,
    "test-network": testing_rows.virtual_minutes,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="Tests/Benchmarks/run", description=__doc__)
    parser.add_argument("--only", action="append", choices=ROWS, metavar="ROW", help=f"any of: {', '.join(ROWS)}")
    parser.add_argument("--runs", type=int, default=7, metavar="N", help="take the median of N runs (default 7)")
    parser.add_argument("--quick", action="store_true", help="only check that each row runs, on small workloads")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    plan = Plan(1 if options.quick else options.runs, options.quick)

    print(f"{_machine()}\n")
    print("| Work | Vicinity | Compared with | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |")
    broken = []
    for name in options.only or ROWS:
        try:
            for figure in ROWS[name](plan):
                print(_line(figure, plan), flush=True)
        except Exception:  # the other rows are still worth having
            traceback.print_exc()
            broken.append(name)
    if broken:
        print(f"Could not run: {', '.join(broken)}", file=sys.stderr)
    return 1 if broken else 0


def _line(figure: Figure, plan: Plan) -> str:
    target = f"{'≥' if figure.more_is_better else '≤'} {figure.target:g}"
    verdict = "not judged" if plan.is_quick else "yes" if figure.is_met else "**no**"
    return f"| {figure.work} | {figure.ours} | {figure.theirs} | {figure.ratio:.2f} | {target} | {verdict} |"


def _machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    return (
        f"{model}, {len(os.sched_getaffinity(0))} cores, Linux {platform.release().partition('-')[0]}, "
        f"Python {platform.python_version()}; load average {os.getloadavg()[0]:.1f} at the start."
    )


if __name__ == "__main__":
    sys.exit(main())
