"""The nodes' CPU beside a message_filters node's, and the frames' delay, over real DDS.

The input is a replay of the demo's simulated session.

./rig run python benchmarks/sync_live.py    (needs psutil: requirements/benchmarks.in)
"""

import os
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from stock_filter import MessageFilters

from contact_rig import topics
from contact_rig.errors import exit_status_of
from contact_rig.messages.types import nanoseconds
from contact_rig.processes import EVENTS_NODE, SOURCE_NODE, SYNC_NODE
from contact_rig.rig import IMAGE_KINDS
from contact_rig.samples import Floats
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_bringup.environment import private_domain
from contact_rig_bringup.plan import NodeProcess, ProcessPlan, replay_plan
from contact_rig_bringup.sim import Faults, SimSettings, write_session
from contact_rig_bringup.supervisor import supervise
from contact_rig_cli.output import print_table
from contact_rig_data.recording import Recording

# Device clocks drift as in the demo, but start on time: message_filters could not map them.
SETTINGS = SimSettings(faults=dict.fromkeys(("right_tip", "hand"), Faults(offset_ms=0)))
# The start and the end of the time over which CPU is measured, counted from the launch.
WINDOW_S = (9.0, 21.0)


def cpu_seconds(module: str) -> float:
    """Return the CPU time of the child that runs ``module``, in all its threads."""
    for child in psutil.Process().children():
        if child.cmdline()[2:3] == [module]:
            return float(sum(child.cpu_times()[:2]))
    raise RuntimeError(f"{module} is not running")


def measure_node(
    plan: ProcessPlan, node: NodeProcess, counts: Path | None = None
) -> tuple[float, float | None]:
    """Run a node beside the source alone. Return its share of a core and messages a second."""
    source = next(process for process in plan.processes if process.name == SOURCE_NODE)
    arguments = source.arguments[: source.arguments.index("--wait-for")]
    source = replace(source, arguments=(*arguments, "--wait-for", node.name))
    began_s = time.monotonic()
    readings: list[tuple[float, float, int]] = []

    def done() -> bool:
        if time.monotonic() - began_s >= WINDOW_S[len(readings)]:
            with suppress(IndexError):  # The file is being written.
                handled = int(counts.read_text().split()[0]) if counts else 0
                readings.append((time.monotonic(), cpu_seconds(node.module), handled))
        return len(readings) == 2

    with private_domain() as domain:
        here = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
        supervise(replace(plan, processes=(source, node)), domain | {"PYTHONPATH": here}, done)
    elapsed, cpu, handled = np.subtract(readings[1], readings[0]).tolist()
    return cpu / elapsed, handled / elapsed if counts else None


def frame_delays_ms(recording: Recording) -> Floats:
    """Return how long each whole frame arrived after the last sample that it needs."""
    channels = recording.read_all()
    delays = []
    schema = recording.reader.topics[topics.FRAMES.name].schema
    for message in recording.reader.messages([topics.FRAMES.name]):
        frame = schema.decode(message.data)
        if frame.missing:
            continue
        needed = []
        for part in frame.channels:
            samples = channels[part.name]
            if recording.rig.channels[part.name].kind in IMAGE_KINDS:
                found = samples.stamp_ns == nanoseconds(part.image_stamp)
            else:
                found = samples.time_ns >= nanoseconds(frame.header.stamp)
            needed.append(samples.receive_ns[found.argmax()])
        if needed:
            delays.append(recording.receive_clock.now(message.time_ns) - max(needed))
    return np.array([delay / MILLISECOND for delay in delays])


def main() -> None:
    """Measure each node alone, then the frames' delay with all running, and print both."""
    library = MessageFilters()
    with tempfile.TemporaryDirectory() as name:
        bag = Path(name, "bag")
        rig = Path(name, "rig.yaml")
        out = Path(name, "out")
        counts = Path(name, "counts")
        rig.write_text(write_session(bag, SETTINGS).rig_text)
        original = Recording(bag)
        reader = original.reader
        channels = original.rig.channels.values()
        assert reader.span
        sent = sum(reader.topics[channel.topic].count for channel in channels)
        rate = sent * SECOND / (reader.span[1] - reader.span[0])
        plan = replay_plan(rig, out, bag)
        nodes = {process.name: process for process in plan.processes}
        stock = NodeProcess(
            "stock_filter", "stock_filter", ("--rig", str(rig), "--counts", str(counts))
        )
        ours, _ = measure_node(plan, nodes[SYNC_NODE])
        events, _ = measure_node(plan, nodes[EVENTS_NODE])
        theirs, handled = measure_node(plan, stock, counts)
        with private_domain() as domain:
            supervise(plan, domain)
        delays = frame_delays_ms(Recording(out))
    print(f"{library.name}; {rate:.0f} messages a second on {len(channels)} channels\n")
    rows = [("sync node", ours, rate), ("message_filters node", theirs, handled or rate)]
    print_table(
        ["", "% of a core", "% of the messages handled", "us per message", "ratio per message"],
        [
            [
                label,
                f"{100 * cpu:.1f}",
                f"{100 * n / rate:.0f}",
                f"{1e6 * cpu / n:.0f}",
                f"{cpu / n / (ours / rate):.1f}",
            ]
            for label, cpu, n in rows
        ],
    )
    print(f"\nEvent node: {100 * events:.1f}% of a core")
    median, p99 = np.percentile(delays, (50, 99))
    print(f"Frame delay beyond the slowest channel, all nodes running, {len(delays)} frames:")
    print(f"median {median:.1f} ms, p99 {p99:.1f} ms")


if __name__ == "__main__":
    raise SystemExit(exit_status_of(main))
