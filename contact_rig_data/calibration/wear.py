"""Follow each sensor's zero and noise across sessions, say when to recalibrate it, and plot that.

A sensor is known by its rig's name, its channel, its kind and its ``serial``, so a new serial in
the rig file starts a new history. Each session gives one baseline, which is compared with that of
the first session.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from contact_rig.files.plots import new_figure, save_figure
from contact_rig.units import SECOND
from contact_rig_data.calibration.drift import DriftQuantity, SessionDrift, drift_quantities
from contact_rig_data.calibration.snapshot import Baseline

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A message names at most this many dead columns, since a pad may have hundreds.
_MAX_NAMED_COLUMNS = 6
# The plot dates at most this many sessions, so that the labels stay legible.
_MAX_DATE_TICKS = 8


@dataclass(frozen=True)
class Wear:
    """The history of one quantity of one sensor.

    The fields are keys of ``contact-rig drift --json``. The lists ``sessions``, ``shift``,
    ``noise`` and ``within`` have one entry for each session that measured the quantity.

    Attributes:
        rig: The rig's name.
        channel: The channel's name.
        serial: The sensor's serial in the rig file, which may be empty.
        quantity: The quantity's name, such as ``force``.
        unit: The unit of the limits and of the figures.
        limit: The shift or drift that is allowed; None if there is no limit.
        noise_limit: The noise that is allowed; None if there is no limit.
        sessions: Positions in the list of all sessions.
        shift: How far the zero is from the first session's; None in another posture.
        noise: The noise at rest.
        within: The bound on the drift within the session; None if that is unknown.
        recalibrate: Why the latest session calls for recalibration; empty if it does not.
    """

    rig: str
    channel: str
    serial: str
    quantity: str
    unit: str
    limit: float | None
    noise_limit: float | None
    sessions: list[int] = field(default_factory=list)
    shift: list[float | None] = field(default_factory=list)
    noise: list[float] = field(default_factory=list)
    within: list[float | None] = field(default_factory=list)
    recalibrate: list[str] = field(default_factory=list)


def follow_wear(sessions: Sequence[SessionDrift]) -> list[Wear]:
    """Return the history of each quantity of each sensor, over sessions in order of time."""
    # For each sensor, its baselines by the session's position.
    sensors: dict[tuple[str, str, str, str], dict[int, Baseline]] = {}
    for position, session in enumerate(sessions):
        start, end = session.ends
        at_start = start.baselines | start.joint_errors
        at_end = end.baselines | end.joint_errors
        for name, channel in session.rig.channels.items():
            if baseline := at_start.get(name) or at_end.get(name):
                sensor = (session.rig.name, name, channel.kind, channel.serial)
                sensors.setdefault(sensor, {})[position] = baseline

    wears = []
    for (_, name, _, _), baselines in sensors.items():
        latest_rig = sessions[max(baselines)].rig
        first = baselines[min(baselines)]
        for quantity in drift_quantities(latest_rig, name, first):
            wears.append(_follow_quantity(sessions, name, quantity, baselines))
    return wears


def _follow_quantity(
    sessions: Sequence[SessionDrift],
    name: str,
    quantity: DriftQuantity,
    baselines: dict[int, Baseline],
) -> Wear:
    """Return one quantity's history, from a sensor's baselines by the session's position."""
    baselines = {position: each for position, each in baselines.items() if quantity.fits(each)}
    first = baselines[min(baselines)]
    last = baselines[max(baselines)]
    rig = sessions[max(baselines)].rig
    channel = rig.channels[name]

    # The noise of a gel's mean level, or of a servo's error, says nothing of the sensor.
    noise_limit = None
    if not (channel.spec.is_image or channel.spec.is_command):
        noise_limit = rig.preflight.max_noise_growth * quantity.rms_noise_in(first) or None

    wear = Wear(
        rig.name, name, channel.serial, quantity.name, quantity.unit, quantity.limit, noise_limit
    )
    for position, baseline in baselines.items():
        shift = quantity.size(quantity.means_in(baseline) - quantity.means_in(first))
        wear.sessions.append(position)
        wear.shift.append(shift if baseline.comparable(first) else None)
        wear.noise.append(quantity.rms_noise_in(baseline))
        wear.within.append(_drift_bound(sessions[position], name, quantity))
    if _is_still_fitted(wear, sessions):
        wear.recalibrate.extend(_reasons_to_recalibrate(wear, quantity, first, last))
    return wear


def _drift_bound(session: SessionDrift, name: str, quantity: DriftQuantity) -> float | None:
    for drift in session.drifts:
        if drift.channel == name and drift.quantity == quantity.name:
            return drift.bound
    return None


def _is_still_fitted(wear: Wear, sessions: Sequence[SessionDrift]) -> bool:
    """Return whether the latest session of the sensor's rig still has that sensor."""
    rig = next(session.rig for session in reversed(sessions) if session.rig.name == wear.rig)
    return wear.channel in rig.channels and rig.channels[wear.channel].serial == wear.serial


def _reasons_to_recalibrate(
    wear: Wear, quantity: DriftQuantity, first: Baseline, last: Baseline
) -> Iterator[str]:
    """Yield a clause for each limit that the latest session breaks."""
    if wear.limit:
        shift = wear.shift[-1]
        if shift is not None and shift > wear.limit:
            yield f"its zero has moved by {shift:.3g} {wear.unit} since the first session"
        bound = wear.within[-1]
        if bound is not None and bound > wear.limit:
            yield f"it drifted by up to {bound:.3g} {wear.unit} in the latest session"
    if wear.noise_limit:
        if wear.noise[-1] > wear.noise_limit:
            yield f"its noise has grown {wear.noise[-1] / wear.noise[0]:.1f} times"
        # A constant column is a sign of damage only on a sensor whose columns all had noise.
        all_had_noise = (quantity.noises_in(first) > 0).all()
        dead = np.flatnonzero(quantity.noises_in(last) == 0)
        if all_had_noise and len(dead):
            names = ", ".join(quantity.columns[column] for column in dead[:_MAX_NAMED_COLUMNS])
            yield f"{names} no longer changes"


def save_wear_plot(sessions: Sequence[SessionDrift], wears: Sequence[Wear], path: Path) -> None:
    """Plot a row for each quantity, with its zero on the left and its noise on the right.

    Args:
        sessions: The sessions in order of time. They are drawn evenly spaced.
        wears: What ``follow_wear`` gave for them. It must not be empty.
        path: The picture file, whose suffix names its format.
    """
    figure = new_figure(width_inches=11, height_inches=1.4 + 1.6 * len(wears))
    grid = figure.subplots(len(wears), 2, sharex=True, squeeze=False, width_ratios=(3, 2))
    has_several_rigs = len({wear.rig for wear in wears}) > 1
    for (zero_axes, noise_axes), wear in zip(grid, wears, strict=True):
        _draw_row(zero_axes, noise_axes, wear, show_rig=has_several_rigs)

    ticks = range(0, len(sessions), math.ceil(len(sessions) / _MAX_DATE_TICKS))
    dates = [_utc_date(sessions[position]) for position in ticks]
    for axes in grid[-1]:
        axes.set_xticks(ticks, dates, rotation=30, ha="right")
    handles, labels = grid[0][0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=3, frameon=False)
    save_figure(figure, path)


def _draw_row(zero_axes: "Axes", noise_axes: "Axes", wear: Wear, show_rig: bool) -> None:
    # As floats, None becomes NaN, which is not drawn.
    shift = np.array(wear.shift, float)
    within = np.array(wear.within, float)
    zero_axes.plot(wear.sessions, shift, "o-", label="zero, from the first session's")
    zero_axes.bar(wear.sessions, within, 0.3, color="tab:orange", label="drift within the session")
    noise_axes.plot(wear.sessions, wear.noise, "o-", color="tab:green")
    for axes, limit in ((zero_axes, wear.limit), (noise_axes, wear.noise_limit)):
        if limit:
            axes.axhline(limit, color="tab:red", linestyle="--", linewidth=1, label="limit")
        axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
        axes.set_ylabel(wear.unit)
        axes.spines[["top", "right"]].set_visible(False)

    title = " ".join(filter(None, (wear.channel, wear.serial, wear.quantity)))
    if show_rig:
        title = f"{wear.rig}: {title}"
    if wear.recalibrate:
        title += ": recalibrate"
    zero_axes.set_title(title, loc="left", color="tab:red" if wear.recalibrate else "black")
    noise_axes.set_title("noise at rest", loc="left")


def _utc_date(session: SessionDrift) -> str:
    start = datetime.fromtimestamp(session.time_ns // SECOND, timezone.utc)
    return f"{start:%Y-%m-%d %H:%M}"
