"""The highest total sample rate that the whole suite holds: sync, events, session and recorder.

To the demo's nine channels it adds 7 kHz Net F/T wrenches, more in each run, read by our own
driver from emulated boxes. The sources run on the same cores. A rate is held if nothing is lost
and no node falls behind.

./rig run python benchmarks/load.py    (needs psutil: requirements/benchmarks.in)
"""

import argparse
import os
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import psutil
from load_sources import net_box

from contact_rig import topics
from contact_rig.errors import exit_status_of
from contact_rig.messages.types import nanoseconds
from contact_rig.processes import EVENTS_NODE, RECORDER_NODE, SOURCE_NODE, SYNC_NODE
from contact_rig.units import SECOND
from contact_rig_bringup.environment import private_domain
from contact_rig_bringup.plan import NodeProcess, ProcessPlan, RunOptions, live_plan
from contact_rig_bringup.sim import SimSettings, write_session
from contact_rig_bringup.supervisor import supervise
from contact_rig_cli.output import print_table
from contact_rig_data.checks.inspection import summarise
from contact_rig_data.recording import Recording

# A rate is not held if a fused frame arrives this long after its own time.
MOST_BEHIND_S = 1.0


def plan_for(bag: Path, rig: Path, out: Path) -> ProcessPlan:
    """Return the processes of a live recording, with a source that plays ``bag`` as if live."""
    plan = live_plan(rig, out, RunOptions(override="a benchmark"))
    waits = [word for node in (SYNC_NODE, EVENTS_NODE) for word in ("--wait-for", node)]
    words = "--rig", str(bag / "rig.yaml"), "--bag", str(bag), *waits
    source = NodeProcess(SOURCE_NODE, "load_sources", words, vital=True, restarts=False)
    expect = "--expect", topics.PUBLISHED.name
    nodes = [
        replace(node, arguments=(*node.arguments, *expect)) if node.name == RECORDER_NODE else node
        for node in plan.processes
    ]
    here = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    return ProcessPlan((source, *nodes), out, plan.environment | {"PYTHONPATH": here})


def cpu_by_program() -> Counter[str]:
    """Return each child program's CPU time so far, in hundredths of a second."""
    centiseconds: Counter[str] = Counter()
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            words = child.cmdline()
            name = ".".join(words[2].split(".")[-2:]) if words[1:2] == ["-m"] else "boxes"
            centiseconds[name] += round(100 * sum(child.cpu_times()[:2]))
    return centiseconds


def run(plan: ProcessPlan, seconds: float) -> dict[str, float]:
    """Record, and return each program's percentage of a core over the last two thirds."""
    assert plan.out
    session = plan.out / "session.yaml"
    readings: list[tuple[float, Counter[str]]] = []

    def done() -> bool:
        elapsed = time.time() - session.stat().st_mtime if session.exists() else 0
        due = seconds if readings else seconds / 3
        if elapsed >= due:
            readings.append((elapsed, cpu_by_program()))
        return len(readings) == 2

    with private_domain() as domain:
        supervise(plan, domain, done)
    (began, before), (ended, after) = readings
    return {name: (after[name] - before[name]) / (ended - began) for name in sorted(after)}


def diagnostics_total(recording: Recording, counter: str) -> int:
    """Return the sum of a counter on /diagnostics, over all nodes and channels."""
    counts = {
        (status.name, pair.key): int(pair.value)
        for report in recording.decoded(topics.DIAGNOSTICS)
        for status in report.status
        for pair in status.values
        if pair.key == counter
    }
    return sum(counts.values())


def behind_s(recording: Recording) -> float:
    """Return the age of the most delayed fused frame when it arrived, after the first seconds."""
    schema = recording.reader.topics[topics.FRAMES.name].schema
    return max(
        (message.time_ns - nanoseconds(schema.decode(message.data).header.stamp)) / SECOND
        for message in list(recording.reader.messages([topics.FRAMES.name]))[90:]
    )


def main() -> None:
    """Record with each number of boxes, and print whether the rate was held."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--boxes", type=int, nargs="+", default=[1, 3, 5, 7])
    parser.add_argument("--batch-ms", type=float, default=5, help="0 for a message per sample")
    args = parser.parse_args()
    rows = []
    batch = f", batch_ms: {args.batch_ms}" if args.batch_ms else ""
    with tempfile.TemporaryDirectory() as name:
        bag = Path(name, "demo")
        text = write_session(bag, SimSettings(episodes=int(args.seconds / 6) + 4)).rig_text
        (bag / "rig.yaml").write_text(text)
        for count in args.boxes:
            rig = Path(name, f"{count}.yaml")
            out = Path(name, f"{count}")
            with ExitStack() as boxes:
                drivers = [boxes.enter_context(net_box()) for _ in range(count)]
                lines = [
                    f"  fast_{i}: {{kind: wrench, topic: /fast_{i}, driver: {{{keys}{batch}}}}}\n"
                    for i, keys in enumerate(drivers)
                ]
                rig.write_text(text + "".join(lines))
                shares = run(plan_for(bag, rig, out), args.seconds)
            recording = Recording(out)
            channels = summarise(recording).channels.values()
            rate = sum(channel.rate_hz or 0 for channel in channels)
            gaps = sum(channel.gaps for channel in channels)
            behind = behind_s(recording)
            lost = diagnostics_total(recording, "lost")
            steps = diagnostics_total(recording, "clock_steps")
            held = not gaps and not lost and behind < MOST_BEHIND_S
            print(f"{count} box(es):", ", ".join(f"{k} {v:.0f}%" for k, v in shares.items()))
            load = f"{rate:.0f}", f"{sum(shares.values()):.0f}"
            rows.append([*load, gaps, steps, lost, f"{behind:.2f}", "yes" if held else "no"])
    print()
    heads = ["samples/s", "% of a core", "gaps", "clock steps", "lost", "behind s", "held"]
    print_table(heads, rows)


if __name__ == "__main__":
    raise SystemExit(exit_status_of(main))
