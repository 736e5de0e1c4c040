"""Coverage of 10,000 synthetic episodes: the whole process, with and without cached summaries.

./rig run python benchmarks/coverage.py [--sessions N] [--episodes N]
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from contact_rig.marks import Mark
from contact_rig.messages.message import Message
from contact_rig.messages.types import build, encode, header
from contact_rig.taxonomy import load_taxonomy
from contact_rig.topics import Topic
from contact_rig.units import SECOND
from contact_rig_cli.output import print_table
from contact_rig_data.labels import MarkFile
from contact_rig_data.session import write_session

WRENCH = Topic("/wrench", "geometry_msgs/msg/WrenchStamped")
RIG = """
name: benchmark
channels: {wrist: {kind: wrench, topic: /wrench}}
capture: {method: teleoperation, force_feedback: %s}
"""
# The presses are pure forces.
NO_TORQUE = build("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=0.0)
TAXONOMY = load_taxonomy()
# How many operators take turns to record the sessions.
OPERATORS = 12
# The time from one episode's start to the next.
SLOT_S = 4
# The wrench's rate. A cached run reads no samples, so it does not matter.
RATE_HZ = 5
# The wall time that a cached run must stay under.
TARGET_S = 5.0


class CoverageRun(NamedTuple):
    """What one run of ``contact-rig coverage`` took and found. Runs sort by their wall time."""

    wall_s: float
    cpu_s: float
    episodes: int
    sessions_read: int
    flagged: str


def wrench_messages(start_ns: int, peaks_n: list[float]) -> Iterator[Message]:
    """Yield a session's wrench messages: one short press in each episode, of the given force."""
    for step in range(len(peaks_n) * SLOT_S * RATE_HZ):
        time_ns = start_ns + step * SECOND // RATE_HZ
        episode, tick = divmod(step, SLOT_S * RATE_HZ)
        force_n = peaks_n[episode] if 3 <= tick <= 6 else 0.0
        force = build("geometry_msgs/msg/Vector3", x=0.0, y=0.0, z=force_n)
        wrench = build("geometry_msgs/msg/Wrench", force=force, torque=NO_TORQUE)
        data = encode(WRENCH.msgtype, header=header(time_ns), wrench=wrench)
        yield Message(WRENCH.name, time_ns, data)


def episode_marks(random: np.random.Generator, start_ns: int) -> list[Mark]:
    """Return the marks of one episode, with a random task, object, grasp and outcome."""
    task = ("pick_place", "insert", "push")[random.integers(3)]
    thing = TAXONOMY.labels("objects")[random.integers(len(TAXONOMY.objects))]
    steps = TAXONOMY.tasks[task].subtasks
    marks = [Mark("start", task, start_ns, object=thing)]
    marks += [Mark("subtask", step, start_ns + i * SECOND // 4) for i, step in enumerate(steps)]
    marks += [Mark("phase", p, start_ns + i * SECOND // 3) for i, p in enumerate(TAXONOMY.phases)]
    marks.append(Mark("grasp", TAXONOMY.grasp_types[random.integers(3)], start_ns + SECOND // 2))
    failed = bool(random.random() < 0.15)
    if failed:
        marks.append(Mark("failure", "drop", start_ns + SECOND))
    end_ns = start_ns + int(random.uniform(2, 3.5) * SECOND)
    return [*marks, Mark("end", "failure" if failed else "success", end_ns)]


def make_session(path: Path, number: int, episodes: int) -> None:
    """Write one session. The first operator presses 1.5 times as hard as the others."""
    random = np.random.default_rng(number)
    start_ns = (1_760_000_000 + 100_000 * number) * SECOND
    operator = number % OPERATORS
    has_force_feedback = number // OPERATORS % 2 == 1
    peaks_n = random.lognormal(2, 0.2, episodes) * (1.5 if operator == 0 else 1)
    messages = wrench_messages(start_ns, peaks_n.tolist())
    write_session(path, RIG % has_force_feedback, [WRENCH], messages, "import", TAXONOMY)
    marks = [
        replace(mark, episode=index, by=f"op_{operator:02}")
        for index in range(episodes)
        for mark in episode_marks(random, start_ns + index * SLOT_S * SECOND)
    ]
    file = MarkFile(path)
    file.append(replace(mark, id=i) for i, mark in enumerate(marks, 1))
    file.close()


def children_cpu_s() -> float:
    """Return the CPU time of this process's children that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_coverage(folder: Path, *options: str) -> CoverageRun:
    """Run ``contact-rig coverage`` on the sessions in ``folder``, as a process of its own."""
    command = [sys.executable, "-m", "contact_rig_cli", "coverage", "sessions", "--json", *options]
    checkout = str(Path(__file__).parents[1].resolve())
    environment = os.environ | {
        "XDG_CACHE_HOME": str(folder / "cache"),
        "PYTHONPATH": checkout + os.pathsep + os.environ.get("PYTHONPATH", ""),
    }
    cpu_before_s = children_cpu_s()
    began_s = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    wall_s = time.perf_counter() - began_s
    cpu_s = children_cpu_s() - cpu_before_s
    report = json.loads(done.stdout)
    flagged = [f"{row['group']} {row['measure']}" for row in report["operators"] if row["flagged"]]
    return CoverageRun(wall_s, cpu_s, report["episodes"], report["summarised"], ", ".join(flagged))


def main() -> int:
    """Write the campaign, time the runs and print them. Return 1 if the target is missed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=250)
    parser.add_argument("--episodes", type=int, default=40, help="in each session")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch:
        folder = Path(scratch)
        for number in range(args.sessions):
            make_session(folder / "sessions" / f"{number:04}", number, args.episodes)
        (folder / "campaign.yaml").write_text("targets: {per_cell: 1000}")  # Gaps to plan for.
        runs = {"first run": run_coverage(folder)}
        runs["cached, median of 3"] = sorted(run_coverage(folder) for _ in range(3))[1]
        drawn = [run_coverage(folder, "--plot=map.png", f"--plan={n}.yaml") for n in range(3)]
        runs["cached, with plot and plan"] = sorted(drawn)[1]  # The first builds the font cache.
        make_session(folder / "sessions" / "new", args.sessions, args.episodes)
        runs["one session added"] = run_coverage(folder)
    first_s = runs["first run"].wall_s
    rows = []
    for name, run in runs.items():
        times = [f"{run.wall_s:.2f}", f"{run.wall_s / first_s:.2f}", f"{run.cpu_s:.2f}"]
        rows.append([name, *times, run.episodes, run.sessions_read, run.flagged])
    print_table(["", "wall s", "of first", "CPU s", "episodes", "sessions read", "flagged"], rows)
    met = all(run.wall_s < TARGET_S for name, run in runs.items() if name.startswith("cached"))
    print(f"\nCached coverage in under {TARGET_S:g} s: {'met' if met else 'NOT met'}.")
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
