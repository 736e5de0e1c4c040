"""Plot sensor wear: a row for each quantity, its zero on the left and its noise on the right."""

from collections.abc import Sequence
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from contact_rig.files.plots import new_figure, save_figure
from contact_rig.units import SECOND
from contact_rig_data.calibration.wear import SessionDrift, Wear

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TICKS = 8


def save_wear_plot(sessions: Sequence[SessionDrift], wears: Sequence[Wear], path: Path) -> None:
    """Sessions are evenly spaced, in order of time. ``wears`` is not empty."""
    figure = new_figure(11, 1.4 + 1.6 * len(wears))
    grid = figure.subplots(len(wears), 2, sharex=True, squeeze=False, width_ratios=(3, 2))
    several = len({wear.rig for wear in wears}) > 1
    for (zero, noise), wear in zip(grid, wears, strict=True):
        _draw(zero, noise, wear, f"{wear.rig}: " * several)
    ticks = range(0, len(sessions), -(-len(sessions) // _MOST_TICKS))
    for axes in grid[-1]:
        axes.set_xticks(ticks, [_date(sessions[i]) for i in ticks], rotation=30, ha="right")
    handles, labels = grid[0][0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=3, frameon=False)
    save_figure(figure, path)


def _draw(zero: "Axes", noise: "Axes", wear: Wear, prefix: str) -> None:
    shift, within = (np.array(values, float) for values in (wear.shift, wear.within))
    zero.plot(wear.sessions, shift, "o-", label="zero, from the first session's")
    zero.bar(wear.sessions, within, 0.3, color="tab:orange", label="drift within the session")
    noise.plot(wear.sessions, wear.noise, "o-", color="tab:green")
    for axes, limit in ((zero, wear.limit), (noise, wear.noise_limit)):
        if limit:
            axes.axhline(limit, color="tab:red", linestyle="--", linewidth=1, label="limit")
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.set_ylabel(wear.unit)
        axes.spines[["top", "right"]].set_visible(False)
    title = " ".join(filter(None, (prefix + wear.channel, wear.serial, wear.quantity)))
    colour = "tab:red" if wear.recalibrate else "black"
    zero.set_title(title + ": recalibrate" * bool(wear.recalibrate), loc="left", color=colour)
    noise.set_title("noise at rest", loc="left")


def _date(session: SessionDrift) -> str:
    return f"{datetime.fromtimestamp(session.time_ns // SECOND, timezone.utc):%Y-%m-%d %H:%M}"
