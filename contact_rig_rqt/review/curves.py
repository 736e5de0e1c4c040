"""Turns a lane's data into the points of its curves. Nothing here draws.

The data of a channel in view is a ``Band``. Zoomed in, its rows are single samples, and each gives
one point. Zoomed out, its rows are bins of about a pixel, and each gives two points, so that the
line runs through both extremes and a spike of one sample still shows.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from contact_rig import angles
from contact_rig.samples import Floats, Mask
from contact_rig.units import SECOND
from contact_rig_data.browse import Band, Lane


@dataclass(frozen=True, eq=False)
class LaneCurve:
    """One column of a channel, or of its command, ready to be drawn. It has at least one point.

    Attributes:
        index: The column's place in its lane, which decides its colour.
        commanded: Whether it is the command that lies over the lane's channel.
        exact: Whether each point is one sample, rather than an extreme of a bin.
        seconds: (N,) the times of the points, counted from the start of the view.
        values: (N,) their values, all finite.
        joins: (N,) whether a line runs from each point to the next. None crosses a gap or a NaN.
    """

    index: int
    commanded: bool
    exact: bool
    seconds: Floats
    values: Floats
    joins: Mask

    def isolated_points(self) -> Mask:
        """Return (N,) whether each point needs a dot, because no line would show it.

        Those are the points of a run of joined points that ends where it began.
        """
        is_one_run = self.joins[:-1].all()
        if is_one_run and self.seconds[0] != self.seconds[-1]:
            return np.zeros(len(self.joins), bool)
        run_of_point = np.cumsum(np.append(0, ~self.joins[:-1]))
        run_ends = np.flatnonzero(~self.joins)
        run_starts = np.append(0, run_ends[:-1] + 1)
        same_time = self.seconds[run_starts] == self.seconds[run_ends]
        same_value = self.values[run_starts] == self.values[run_ends]
        return np.asarray((same_time & same_value)[run_of_point])


def lane_curves(
    lane: Lane, bands: Mapping[str, Band], start_ns: int, relative: bool
) -> list[LaneCurve]:
    """Return a lane's curves: for each column the channel's, and then its command's.

    Args:
        lane: The lane.
        bands: The data in view, by channel.
        start_ns: The start of the view.
        relative: Whether each curve is drawn as its change from its first value in view. A command
            takes the same zero as the curve that it lies over, so that the two can be compared.
    """
    names = [lane.channel, lane.command] if lane.command else [lane.channel]
    curves = []
    for index, column in enumerate(lane.columns):
        zero: float | None = None
        for name in names:
            band = bands.get(name)
            if band is None or column not in band.columns:
                continue
            seconds, values, joins = band_points(band, band.columns.index(column), start_ns)
            if not len(values):
                continue
            if relative:
                # A commanded effort seldom includes gravity, so it needs a zero of its own.
                if zero is None or column.startswith("effort."):
                    zero = float(values[0])
                values = _change_from(zero, values, column)
            commanded = name != lane.channel
            curves.append(LaneCurve(index, commanded, band.exact, seconds, values, joins))
    return curves


def band_points(band: Band, column: int, start_ns: int) -> tuple[Floats, Floats, Mask]:
    """Return the points of the column with this index in a band, without those that are NaN.

    Returns:
        ``seconds`` since ``start_ns``, ``values`` and ``joins``, as ``LaneCurve`` has them.
    """
    is_valid = np.isfinite(band.low[:, column])
    joins = np.zeros(len(is_valid), bool)
    joins[:-1] = is_valid[1:]
    if len(band.gaps):
        gap_middles_ns = band.gaps.sum(axis=1) // 2
        rows_before_gaps = np.searchsorted(band.time_ns, gap_middles_ns) - 1
        joins[rows_before_gaps[rows_before_gaps >= 0]] = False

    seconds = (band.time_ns[is_valid] - start_ns) / SECOND
    low = band.low[:, column][is_valid]
    joins = joins[is_valid]
    if band.held:
        return _without_repeats(seconds, low, joins)
    if band.exact:
        return seconds, low, joins
    return _through_extremes(seconds, low, band.high[:, column][is_valid], joins)


def _change_from(zero: float, values: Floats, column: str) -> Floats:
    """Return (N,) values less ``zero``. An angle goes the short way round, through any wraps."""
    if angles.angle_columns([column]):
        from_zero = np.append(zero, values)[:, None]
        values = angles.unwrapped(from_zero, [column])[1:, 0]
    return values - zero


def _through_extremes(
    seconds: Floats, low: Floats, high: Floats, joins: Mask
) -> tuple[Floats, Floats, Mask]:
    """Return two joined points for each bin. The high one is first only where the signal falls."""
    twice_middle = low + high
    falling = np.zeros(len(low), bool)
    falling[1:] = twice_middle[1:] < twice_middle[:-1]
    values = np.empty(2 * len(low))
    values[::2] = np.where(falling, high, low)
    values[1::2] = np.where(falling, low, high)
    joins = joins.repeat(2)
    joins[::2] = True
    return seconds.repeat(2), values, joins


def _without_repeats(seconds: Floats, values: Floats, joins: Mask) -> tuple[Floats, Floats, Mask]:
    """Leave out each point that is joined to an equal one, as most corners of a step are."""
    kept = np.ones(len(joins), bool)
    kept[:-1] = ~joins[:-1] | (np.diff(seconds) != 0) | (np.diff(values) != 0)
    return seconds[kept], values[kept], joins[kept]
