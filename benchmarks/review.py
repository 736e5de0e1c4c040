"""Review on a one-hour session at the demo's load, beside a one-minute one: time and memory.

Each runs as ``contact-rig review`` in a process of its own, off screen, at 1366 x 768. A seek ends
when the new frames and native-rate traces have been painted, and includes any wait for background
work. The sessions are simulated, and are kept between runs; the long one takes 5 GB.

./rig run python benchmarks/review.py [--minutes 60] [--folder DIR]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from contact_rig.units import MILLISECOND, SECOND
from contact_rig_cli.main import main as contact_rig
from contact_rig_cli.output import format_number, print_table
from contact_rig_rqt.qt import QtCore
from contact_rig_rqt.review import ReviewPanel
from contact_rig_rqt.review.cards import ImageCard
from contact_rig_rqt.review.desk import ReviewDesk
from contact_rig_rqt.window import application

SEEKS = 40  # How many seeks are timed in each series.
DECISIONS = 10  # How many accepted events are timed.
PLAY_S = 5.0  # How long playback is timed.
PAUSE_MS = 250  # The pause before each seek.


def peak_mb() -> float:
    """Return this process's peak memory. ``ru_maxrss`` would include the parent's."""
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def painted_ms(action: Callable[[], object]) -> float:
    """Return the time from an action until all that it posted has run, painting included."""
    start = time.perf_counter()
    action()
    application().processEvents()
    return 1e3 * (time.perf_counter() - start)


def kept_waiting_ms() -> float:
    """Pause as a person would, and return how long background work would then delay a key."""
    loop = QtCore.QEventLoop()
    due = time.perf_counter() + PAUSE_MS / 1e3
    QtCore.QTimer.singleShot(PAUSE_MS, QtCore.Qt.TimerType.PreciseTimer, loop.quit)
    loop.exec()
    return max(0.0, 1e3 * (time.perf_counter() - due))


def seeks_ms(desk: ReviewDesk, seed: int) -> list[float]:
    """Time seeks to random places, which in the long session are almost never in the cache."""
    view = desk.view
    taken = []
    times = np.random.default_rng(seed).integers(view.origin_ns + SECOND, view.last_ns, SEEKS)
    for time_ns in times.tolist():
        taken.append(kept_waiting_ms() + painted_ms(partial(view.seek, time_ns, always=True)))
        frames = [c.time_ns for c in desk.pictures.cards.values() if isinstance(c, ImageCard)]
        assert any(t and abs(t - time_ns) < 40 * MILLISECOND for t in frames), "no new frame"
        assert all(lane.curves and not len(lane.pending) for lane in desk.timeline.lanes.values())
    return taken


def process_events(until: Callable[[], bool]) -> None:
    """Let Qt work until the condition holds."""
    while not until():
        application().processEvents(QtCore.QEventLoop.ProcessEventsFlag.WaitForMoreEvents)


def played_fps(desk: ReviewDesk) -> float:
    """Play from the start, and return the frames shown per second."""
    shown = []
    end = time.monotonic() + PLAY_S
    desk.view.seek(desk.view.origin_ns)
    desk.view.sought.connect(lambda: shown.append(desk.view.cursor_ns))
    desk.player.toggle()
    process_events(lambda: time.monotonic() > end)
    desk.player.pause()
    return len(shown) / PLAY_S


def measure(desk: ReviewDesk, launched_s: float) -> dict[str, float]:
    """Use the open panel, and return each figure by its title. The launch is a Unix time."""
    process_events(lambda: any(lane.curves for lane in desk.timeline.lanes.values()))
    desk.repaint()
    figures = {"open, s": time.time() - launched_s, "memory when open, MB": peak_mb()}
    early = seeks_ms(desk, 0)
    process_events(lambda: not desk.background.busy)
    figures["overview complete, s"] = time.time() - launched_s
    for name, taken in (("seek just after opening", early), ("seek", seeks_ms(desk, 1))):
        figures[f"{name}, median ms"] = float(np.median(taken))
        figures[f"{name}, 95% ms"] = float(np.percentile(taken, 95))
        figures[f"{name}, worst ms"] = max(taken)
    desk.editor.jump()
    accepts = [painted_ms(partial(desk.editor.judge, True)) for _ in range(DECISIONS)]
    figures["accept, save and go to the next, median ms"] = float(np.median(accepts))
    figures["playback, frames/s"] = played_fps(desk)
    figures["zoom out to the whole, ms"] = painted_ms(partial(desk.view.zoom, 1e4))
    return figures | {"memory at most, MB": peak_mb()}


def run_as_child(session: str, launched_s: float) -> int:
    """Run ``contact-rig review`` in this process, measure it, and print the figures as JSON."""

    def probe() -> None:
        panel = next(w for w in application().topLevelWidgets() if isinstance(w, ReviewPanel))
        assert panel.desk
        panel.resize(1366, 768)
        print(json.dumps(measure(panel.desk, launched_s)))
        panel.close()

    application()
    QtCore.QTimer.singleShot(0, probe)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_CACHE_HOME"] = scratch
        return contact_rig(["review", session, "--by", "op_07", "--labels", scratch])


def run(session: Path) -> dict[str, float]:
    """Measure one session in a process of its own, and return its figures."""
    command = [sys.executable, __file__, "--child", str(session), str(time.time())]
    settings = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    done = subprocess.run(command, env=settings, stdout=subprocess.PIPE, check=True)
    return dict(json.loads(done.stdout))


def main() -> int:
    """Write or find the two sessions, and print their figures side by side."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()))
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        return run_as_child(args.child[0], float(args.child[1]))
    from review_session import long_session  # The measured process must not import the simulator.

    lengths = (1, args.minutes)
    sessions = [long_session(args.folder / f"contact_rig_review_{m:g}min", m) for m in lengths]
    short, long = map(run, sessions)
    rows = [
        [k, format_number(short[k]), format_number(long[k]), format_number(long[k] / short[k], 2)]
        for k in long
    ]
    print_table(["", "1 min", f"{args.minutes:g} min", "ratio"], rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())
