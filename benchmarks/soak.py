"""The demo's simulated rig for half an hour: what is lost, and each process's memory.

./rig run python benchmarks/soak.py    (needs psutil: requirements/benchmarks.in)
"""

import argparse
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from load import diagnostics_total

from contact_rig.errors import exit_status_of
from contact_rig_bringup.environment import private_domain
from contact_rig_bringup.plan import ProcessPlan, simulated_plan
from contact_rig_bringup.sim import SimSettings
from contact_rig_bringup.supervisor import supervise
from contact_rig_cli.output import print_table
from contact_rig_data.recording import Recording
from contact_rig_data.recording.delivery import check_delivery

# The time between two readings of the memory.
_EVERY_S = 2.0
# The table gives the median memory in each of this many parts of the run.
_PARTS = 6


def watch(plan: ProcessPlan, seconds: float) -> dict[str, list[float]]:
    """Run the rig, and return each process's memory in MB over time, without shared pages."""
    sizes: dict[str, list[float]] = defaultdict(list)
    began_s = time.monotonic()
    due_s = began_s

    def done() -> bool:
        nonlocal due_s
        if time.monotonic() >= due_s:
            due_s += _EVERY_S
            for process in (psutil.Process(), *psutil.Process().children()):
                with suppress(psutil.Error, IndexError):
                    words = process.cmdline()
                    memory = process.memory_info()
                    name = words[2] if words[1] == "-m" else "supervisor"
                    sizes[name].append((memory.rss - memory.shared) / 1e6)
        return time.monotonic() - began_s >= seconds

    with private_domain() as domain:
        supervise(plan, domain, done)
    return sizes


def main() -> int:
    """Run the rig and print its losses and memory. Return 1 if any message was lost."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--out", type=Path, help="keep the session here")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = args.out or Path(scratch, "session")
        began_s = time.monotonic()
        sizes = watch(simulated_plan(SimSettings(episodes=10**6), out), 60 * args.minutes)
        closing_s = time.monotonic() - began_s - 60 * args.minutes
        recording = Recording(out)
        delivery = check_delivery(recording)
        lost = diagnostics_total(recording, "lost")
        episodes = len(recording.episodes())
    assert delivery
    missing = sum(delivery.missing.values())
    print(
        f"\n{delivery.published} messages in {episodes} episodes; closing took {closing_s:.0f} s."
    )
    print(f"Missing from the bag: {missing}. Lost by any node: {lost}.\n")
    rows = []
    for name, series in sizes.items():
        medians = [float(np.median(part)) for part in np.array_split(series, _PARTS)]
        rows.append([name, *(f"{m:.1f}" for m in medians), f"{medians[-1] / medians[1]:.3f}"])
    print_table(["median MB in each sixth", *"123456", "last / second"], rows)
    return 1 if missing or lost else 0


if __name__ == "__main__":
    raise SystemExit(exit_status_of(main))
