"""How fast an app's test runs on virtual time."""

from __future__ import annotations

from contextlib import nullcontext

from lab import Lab
from measuring import WORKLOADS, Figure, Plan, duration, printed_sample, side_by_side

LIMIT = 5.0  # seconds


def virtual_minutes(plan: Plan) -> list[Figure]:
    argv = [WORKLOADS.with_name("virtual-minutes"), plan.size(600)]
    with Lab(1) as lab:
        (ours,) = side_by_side(plan.runs, nullcontext(lambda: printed_sample(lab.hosts[0], argv)))
    work = "Ten virtual minutes of 8 peers that each broadcast once a second"
    return [Figure(work, duration(ours["seconds"]), f"{LIMIT:.0f} s", ours["seconds"] / LIMIT, 1)]
