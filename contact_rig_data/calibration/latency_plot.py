"""One tap as every channel saw it, before and after its latency is removed."""

import os
import tempfile
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from contact_rig.files.plots import new_figure, save_figure
from contact_rig.samples import Floats
from contact_rig.units import MILLISECOND, from_ms
from contact_rig_sync.latency import Calibration, Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAKER = "contact-rig calibrate latency"
_VIEWS = {"The tap": (-450, 750), "Its onset": (-80, 80)}  # Milliseconds around the onset.
_COLOURS = {"load": "tab:red", "motion": "tab:blue", "sound": "tab:green"}


def default_path(stem: str, *folders: Path) -> Path:
    """A PNG in the first writable folder, or a temporary one: a new file, or an earlier plot."""
    writable = (folder for folder in folders if os.access(folder, os.W_OK | os.X_OK))
    folder = next(writable, None) or Path(tempfile.mkdtemp(prefix="contact-rig-"))
    paths = (folder / f"{stem}{f'-{i}' if i > 1 else ''}.png" for i in count(1))
    return next(path for path in paths if not os.path.lexists(path) or _is_ours(path))


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK | os.W_OK):
        return False
    with path.open("rb") as file:
        return b"Creator\0" + _MAKER.encode() in file.read(512)


def save_plot(calibration: Calibration, path: Path) -> None:
    """Draw the traces into ``path``, in the format that its suffix names."""
    figure = new_figure(13, 2.5 + 0.8 * len(calibration.traces))
    grid = figure.subplots(2, 2, sharey=True, width_ratios=(3, 2))
    onset_ns = _onset(calibration)
    for row, corrected in zip(grid, (False, True), strict=True):
        for axes, (title, span) in zip(row, _VIEWS.items(), strict=True):
            _draw(axes, calibration, onset_ns, span, corrected)
            axes.set_title(f"{title}, {'corrected' if corrected else 'as stamped'}", loc="left")
    figure.supxlabel("milliseconds from the onset. Red is load, blue motion and green sound.")
    save_figure(figure, path, 110, metadata={"Creator": _MAKER})


def _shift_ns(calibration: Calibration, name: str) -> int:
    """What is taken off a channel's stamps to bring it to the reference's."""
    own, reference = (calibration.latency_ms[n].value for n in (name, calibration.against))
    return 0 if own is None or reference is None else from_ms(own - reference)


def _onset(calibration: Calibration) -> int:
    """When the middle one of the contacts begins, by the reference's stamps."""
    traces, latencies = calibration.traces, calibration.latency_ms
    name = max(
        traces,
        key=lambda n: (
            latencies[n].value is not None,
            traces[n].quantity == "load",
            len(traces[n].values),
        ),
    )
    values = traces[name].values
    rises = np.flatnonzero((values[:-1] < 0.4) & (values[1:] >= 0.4))
    rise = int(rises[len(rises) // 2]) if len(rises) else int(values.argmax())
    low = np.flatnonzero(values[: rise + 1] < 0.04)
    return int(traces[name].time_ns[low[-1] if len(low) else rise]) - _shift_ns(calibration, name)


def _draw(
    axes: "Axes", calibration: Calibration, onset_ns: int, span: tuple[int, int], corrected: bool
) -> None:
    labels = []
    for lane, (name, trace) in enumerate(calibration.traces.items()):
        latency = calibration.latency_ms[name].value
        origin_ns = onset_ns + corrected * _shift_ns(calibration, name)
        colour = "0.6" if latency is None else _COLOURS[trace.quantity]
        _lane(axes, trace, (trace.time_ns - origin_ns) / MILLISECOND, span, -lane, colour)
        labels.append(f"{name}  {'not measurable' if latency is None else f'{latency:+.1f} ms'}")
    axes.set_yticks(0.4 - np.arange(len(labels)), labels)
    axes.axvline(0, color="black", linewidth=0.6)
    axes.set_xlim(span)


def _lane(
    axes: "Axes", trace: Trace, times_ms: Floats, span: tuple[int, int], base: int, colour: str
) -> None:
    """Each lane is scaled to what the trace does within a second of the onset."""
    near = np.abs(times_ms) < 1000
    if not near.any():
        return
    times_ms, values = times_ms[near], trace.values[near]
    values = base + 0.85 * (values - values.min()) / (np.ptp(values) or 1.0)
    few = np.count_nonzero((times_ms > span[0]) & (times_ms < span[1])) < 100
    axes.plot(times_ms, values, color=colour, linewidth=1, marker="." if few else "", markersize=4)
