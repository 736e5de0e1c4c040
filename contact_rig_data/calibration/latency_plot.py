"""Plot one tap as every channel saw it, before and after its latency is removed.

Each channel has a lane. The upper row of the figure shows the lanes as stamped, and the lower row
with the measured latencies removed, so there the onsets should line up. The left column shows the
whole tap, and the right one only its onset.
"""

import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from contact_rig.files.plots import new_figure, save_figure
from contact_rig.samples import Floats
from contact_rig.units import MILLISECOND, from_ms
from contact_rig_sync.latency import Calibration, Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Our plots name this as their creator, by which a later run knows that it may replace them.
_CREATOR = "contact-rig calibrate latency"
# A PNG names its creator near its start, within this many bytes.
_PNG_HEAD_BYTES = 512

# The numbers below affect only the picture, and were chosen by judgement.

# Each column's title, and the milliseconds around the onset that it shows.
_VIEWS_MS = {"The tap": (-450, 750), "Its onset": (-80, 80)}
# A tap is where a trace rises through this value.
_TAP_LEVEL = 0.4
# Its onset is the last sample before that which is below this value.
_RESTING_LEVEL = 0.04
# Each lane is scaled to what its trace does within this time of the onset.
_SCALING_REACH_MS = 1000
# The share of its lane's height that a trace fills.
_LANE_FILL = 0.85
# Samples are drawn as dots if fewer than this many are in view.
_MAX_DOTS = 100

_COLOURS = {"load": "tab:red", "motion": "tab:blue", "sound": "tab:green"}
_UNMEASURED_COLOUR = "0.6"


def default_path(stem: str, *folders: Path) -> Path:
    """Choose a PNG file for a plot. It replaces an earlier plot of ours, but no other file.

    Args:
        stem: The file's name without a suffix. If that is taken, ``-2``, ``-3`` and so on is added.
        folders: Where it may go. The first writable one is used, or else a new temporary folder.
    """
    writable = [folder for folder in folders if os.access(folder, os.W_OK | os.X_OK)]
    folder = writable[0] if writable else Path(tempfile.mkdtemp(prefix="contact-rig-"))
    path = folder / f"{stem}.png"
    number = 1
    while os.path.lexists(path) and not _is_our_plot(path):
        number += 1
        path = folder / f"{stem}-{number}.png"
    return path


def _is_our_plot(path: Path) -> bool:
    """Return whether a path is a plain, writable PNG file that ``save_plot`` made."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK | os.W_OK):
        return False
    with path.open("rb") as file:
        return b"Creator\0" + _CREATOR.encode() in file.read(_PNG_HEAD_BYTES)


def save_plot(calibration: Calibration, path: Path) -> None:
    """Draw a latency calibration's traces into ``path``, in the format that its suffix names."""
    figure = new_figure(width_inches=13, height_inches=2.5 + 0.8 * len(calibration.traces))
    grid = figure.subplots(2, 2, sharey=True, width_ratios=(3, 2))
    onset_ns = _middle_onset_ns(calibration)
    for row, corrected in zip(grid, (False, True), strict=True):
        timing = "corrected" if corrected else "as stamped"
        for axes, (title, view_ms) in zip(row, _VIEWS_MS.items(), strict=True):
            _draw_lanes(axes, calibration, onset_ns, view_ms, corrected)
            axes.set_title(f"{title}, {timing}", loc="left")
    figure.supxlabel("milliseconds from the onset. Red is load, blue motion and green sound.")
    save_figure(figure, path, dpi=110, metadata={"Creator": _CREATOR})


def _lag_ns(calibration: Calibration, name: str) -> int:
    """Return how much later a channel's stamps are than the reference's; 0 if that is unknown."""
    own_ms = calibration.latency_ms[name].value
    reference_ms = calibration.latency_ms[calibration.against].value
    if own_ms is None or reference_ms is None:
        return 0
    return from_ms(own_ms - reference_ms)


def _middle_onset_ns(calibration: Calibration) -> int:
    """Return when the middle one of the taps begins, by the reference's stamps."""

    def suitability(name: str) -> tuple[bool, bool, int]:
        """Prefer a channel whose latency is known, then one that feels load, then a fast one."""
        trace = calibration.traces[name]
        is_measured = calibration.latency_ms[name].value is not None
        return is_measured, trace.quantity == "load", len(trace.values)

    name = max(calibration.traces, key=suitability)
    trace = calibration.traces[name]
    rises = np.flatnonzero((trace.values[:-1] < _TAP_LEVEL) & (trace.values[1:] >= _TAP_LEVEL))
    rise = int(rises[len(rises) // 2]) if len(rises) else int(trace.values.argmax())
    resting = np.flatnonzero(trace.values[: rise + 1] < _RESTING_LEVEL)
    onset = resting[-1] if len(resting) else rise
    return int(trace.time_ns[onset]) - _lag_ns(calibration, name)


def _draw_lanes(
    axes: "Axes", calibration: Calibration, onset_ns: int, view_ms: tuple[int, int], corrected: bool
) -> None:
    """Draw every channel, from the top down, and label each with its latency."""
    labels = []
    for lane, (name, trace) in enumerate(calibration.traces.items()):
        latency_ms = calibration.latency_ms[name].value
        if latency_ms is None:
            colour = _UNMEASURED_COLOUR
            labels.append(f"{name}  not measurable")
        else:
            colour = _COLOURS[trace.quantity]
            labels.append(f"{name}  {latency_ms:+.1f} ms")
        origin_ns = onset_ns
        if corrected:
            origin_ns += _lag_ns(calibration, name)
        time_ms = (trace.time_ns - origin_ns) / MILLISECOND
        _draw_trace(axes, trace, time_ms, view_ms, -lane, colour)
    axes.set_yticks(0.4 - np.arange(len(labels)), labels)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlim(view_ms)


def _draw_trace(
    axes: "Axes", trace: Trace, time_ms: Floats, view_ms: tuple[int, int], floor: int, colour: str
) -> None:
    """Draw one trace in the lane that reaches from ``floor`` to ``floor + 1``."""
    is_near = np.abs(time_ms) < _SCALING_REACH_MS
    if not is_near.any():
        return
    time_ms = time_ms[is_near]
    values = trace.values[is_near]
    heights = floor + _LANE_FILL * (values - values.min()) / (np.ptp(values) or 1.0)
    samples_in_view = np.count_nonzero((time_ms > view_ms[0]) & (time_ms < view_ms[1]))
    marker = "." if samples_in_view < _MAX_DOTS else ""
    axes.plot(time_ms, heights, color=colour, linewidth=1, marker=marker, markersize=4)
