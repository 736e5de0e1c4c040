"""From a lane's bands to the points of its curves."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from contact_rig import angles
from contact_rig.samples import Floats, Mask
from contact_rig.units import SECOND
from contact_rig_data.browse import Band, Lane


@dataclass(frozen=True, eq=False)
class Curve:
    """One trace. An envelope is a line that runs through both extremes of every bin.

    Attributes:
        index: The column's place in its lane.
        seconds: With ``values``, (N,) the valid points; times count from the start of the view.
        joins: (N,) whether each point is joined to the next. Not across a gap or a NaN.
    """

    index: int
    commanded: bool
    exact: bool
    seconds: Floats
    values: Floats
    joins: Mask

    @property
    def alone(self) -> Mask:
        """The points that no line would show."""
        if self.joins[:-1].all() and self.seconds[0] != self.seconds[-1]:
            return np.zeros(len(self.joins), bool)
        runs = np.cumsum(np.append(0, ~self.joins[:-1]))
        lasts = np.flatnonzero(~self.joins)
        firsts = np.append(0, lasts[:-1] + 1)
        still = (self.seconds[firsts] == self.seconds[lasts]) & (
            self.values[firsts] == self.values[lasts]
        )
        return np.asarray(still[runs])


def curves_of(lane: Lane, bands: Mapping[str, Band], start_ns: int, relative: bool) -> list[Curve]:
    """The lane's curves. If ``relative``, each is less its first value, and so is its command.

    A commanded effort seldom includes gravity, so it is less its own first value. A change of
    angle goes the short way round.
    """
    curves = []
    for index, column in enumerate(lane.columns):
        zero = None if relative else 0.0
        for name in filter(None, (lane.channel, lane.command)):
            band = bands.get(name)
            if band is None or column not in band.columns:
                continue
            seconds, values, joins = points_of(band, band.columns.index(column), start_ns)
            if len(values):
                if zero is None or (relative and column.startswith("effort.")):
                    zero = float(values[0])
                if relative and angles.angle_columns([column]):
                    values = _from_zero(values, zero, column)
                curves.append(
                    Curve(index, name != lane.channel, band.exact, seconds, values - zero, joins)
                )
    return curves


def _from_zero(values: Floats, zero: float, column: str) -> Floats:
    """(N,) angles that begin within half a turn of ``zero``, and go on through their wraps."""
    return angles.unwrapped(np.append(zero, values)[:, None], [column])[1:, 0]


def points_of(band: Band, column: int, start_ns: int) -> tuple[Floats, Floats, Mask]:
    """The ``seconds``, ``values`` and ``joins`` of one column."""
    low, high = band.low[:, column], band.high[:, column]
    valid = np.isfinite(low)
    joins = np.zeros(len(valid), bool)
    joins[:-1] = valid[1:]
    if len(band.gaps):
        before = np.searchsorted(band.time_ns, band.gaps.sum(axis=1) // 2) - 1
        joins[before[before >= 0]] = False
    seconds, joins = (band.time_ns[valid] - start_ns) / SECOND, joins[valid]
    if band.held:
        return _without_repeats(seconds, low[valid], joins)
    if band.exact:
        return seconds, low[valid], joins
    low, high, joins = low[valid], high[valid], joins.repeat(2)
    middle, falling, values = low + high, np.zeros(len(low), bool), np.empty(len(joins))
    falling[1:] = middle[1:] < middle[:-1]
    values[::2], values[1::2] = np.where(falling, high, low), np.where(falling, low, high)
    joins[::2] = True
    return seconds.repeat(2), values, joins


def _without_repeats(seconds: Floats, values: Floats, joins: Mask) -> tuple[Floats, Floats, Mask]:
    """Leave out each point that is joined to an equal one, as most corners of a step are."""
    kept = np.ones(len(joins), bool)
    kept[:-1] = ~joins[:-1] | (np.diff(seconds) != 0) | (np.diff(values) != 0)
    return seconds[kept], values[kept], joins[kept]
