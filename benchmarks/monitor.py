"""The Monitor at the demo's load: painted frames a second, CPU and memory.

The simulated rig and every node run beside it, over real DDS. Its CPU is that of all its threads,
the middleware's included, and is set against the sync node's in the same run.

./rig run python benchmarks/monitor.py [--seconds 120]    (needs psutil: requirements/benchmarks.in)
"""

import argparse
import os
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil

from contact_rig.errors import RunError, exit_status_of
from contact_rig_bringup.environment import private_domain
from contact_rig_bringup.plan import simulated_plan
from contact_rig_bringup.sim import SimSettings
from contact_rig_bringup.supervisor import supervise
from contact_rig_cli.output import print_table
from contact_rig_rqt.monitor import MonitorPanel
from contact_rig_rqt.qt import QtCore
from contact_rig_rqt.window import application

WARM_UP_S = 15  # The plots are full after ten.
EPISODE_S = 5  # No episode is shorter.


class MonitorUsage(NamedTuple):
    """The clock, the frames painted and CPU time used so far, and the memory, at one moment."""

    time_s: float
    frames: int
    cpu_s: float
    sync_cpu_s: float
    resident_mb: float


class PaintCounter(QtCore.QObject):
    """Counts each plot's paint events. A frame is painted once every plot has been."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[int] = Counter()

    def eventFilter(self, watched: Any, event: Any) -> bool:
        """Count a paint event, and let every event through."""
        painted = 1 if event.type() == QtCore.QEvent.Type.Paint else 0
        self.counts[id(watched)] += painted  # Adding 0 lists a plot that is never painted.
        return False


def sync_cpu_s() -> float:
    """Return the CPU time of the sync node, which is a child of this process."""
    for child in psutil.Process().children():
        if "contact_rig_sync.node" in child.cmdline():
            return float(sum(child.cpu_times()[:2]))
    raise RunError("The sync node is not running.")


def run_events(seconds: float) -> None:
    """Let Qt work for a time."""
    loop = QtCore.QEventLoop()
    QtCore.QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def watch(panel: MonitorPanel, seconds: int, rig: threading.Thread) -> list[MonitorUsage]:
    """Take a reading each second, once the data flows and the plots are full."""
    while not (panel.board and panel.board.events.state):
        if not rig.is_alive():
            raise RunError("The simulated rig ended before the Monitor showed it.")
        run_events(0.2)
    paints = PaintCounter()
    readings = []
    for chart in panel.board.charts:
        chart.plot.area.installEventFilter(paints)
    run_events(WARM_UP_S)
    for _ in range(seconds + 1):
        figures = time.process_time(), sync_cpu_s(), psutil.Process().memory_info().rss / 1e6
        readings.append(MonitorUsage(time.monotonic(), min(paints.counts.values()), *figures))
        run_events(1)
    return readings


def report(readings: list[MonitorUsage], messages_per_s: float) -> None:
    """Print the figures."""
    time_s, frames, cpu_s, sync_s, resident_mb = np.array(readings).T
    elapsed = np.ptp(time_s)
    half = len(time_s) // 2
    slope = 60 * np.polyfit(time_s[half:] - time_s[half], resident_mb[half:], 1)[0]
    print(f"{elapsed:.0f} s at 1366 x 768 on {application().platformName()}, simulated rig")
    print(f"{messages_per_s:.0f} messages a second reach the Monitor\n")
    rows = [
        ["painted frames a second", f"{np.ptp(frames) / elapsed:.1f}", "25 or more"],
        ["  in the worst second", f"{min(np.diff(frames) / np.diff(time_s)):.1f}", ""],
        ["% of a core", f"{100 * np.ptp(cpu_s) / elapsed:.1f}", "40 or less"],
        ["  as a ratio to the sync node", f"{np.ptp(cpu_s) / np.ptp(sync_s):.2f}", ""],
        ["resident MB at the start", f"{resident_mb[0]:.1f}", ""],
        ["  at the end", f"{resident_mb[-1]:.1f}", ""],
        ["  growth a minute, in the second half", f"{slope:.2f}", "flat"],
    ]
    print_table(["", "measured", "target"], rows)


def main() -> None:
    """Run the simulated rig with the Monitor beside it, and print the figures."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120)
    seconds = max(4, parser.parse_args().seconds)
    if not os.environ.get("DISPLAY"):
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application()
    settings = SimSettings(episodes=(WARM_UP_S + seconds) // EPISODE_S + 3)
    with tempfile.TemporaryDirectory() as folder, private_domain() as domain:
        plan = simulated_plan(settings, Path(folder, "session"))
        done = threading.Event()
        os.environ.update(plan.environment | domain)
        rig = threading.Thread(target=supervise, args=(plan, domain, done.is_set))
        rig.start()
        panel = MonitorPanel()
        try:
            panel.resize(1366, 768)
            panel.show()
            readings = watch(panel, seconds, rig)
            report(readings, sum(s.rate_hz or 0 for s in panel.streams.values()))
        finally:
            panel.close()
            done.set()
            rig.join()


if __name__ == "__main__":
    raise SystemExit(exit_status_of(main))
