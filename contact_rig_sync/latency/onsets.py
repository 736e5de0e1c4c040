"""The instants at which a quiet signal starts to change, finer than one sample."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from contact_rig.samples import Floats
from contact_rig_sync.latency.series import Series

BIAS = 0.15
"""The share of the time for which an onset is hidden that it may be misplaced by."""

_QUIET_S = 0.05
_APART_S = 0.1
_SUDDEN = 8.0  # How many times its spread before the onset a signal must then move.
_THRESHOLD = 3.0
_STEP = 0.8  # A signal that makes this much of its rise in two samples has stepped.


@dataclass(frozen=True)
class Onsets:
    """(N,) onsets, in seconds.

    Attributes:
        blur: How long the signal stayed hidden in its noise or between two samples.
        size: How far it then went, if it left the level at which the recording began; else 0.
    """

    times: Floats
    blur: Floats
    size: Floats

    @property
    def bias(self) -> float:
        """The error that no number of onsets averages out, as a standard deviation."""
        return BIAS * float(np.median(self.blur)) if len(self.blur) else 0.0

    def contacts(self) -> "Onsets":
        """Those from rest that are large, unlike the small loads of starting to move."""
        keep = self.size > (np.quantile(self.size, 0.9) / 5 if len(self.size) else 0)
        return Onsets(self.times[keep], self.blur[keep], self.size[keep])


def find_onsets(series: Series, rise_s: float = 0.03) -> Onsets:
    """Onsets after which ``series`` moves far within ``rise_s``."""
    back, ahead = max(6, round(_QUIET_S / series.period)), max(3, round(rise_s / series.period))
    times, values = series.times, series.values
    found = []
    for row in _candidates(values, back, ahead, max(2, round(_APART_S / series.period))):
        rows = slice(row - back - ahead // 2, row + 2 * ahead)
        if rows.start < 0 or np.diff(times[rows]).max() > 4 * series.period + 0.002:
            continue
        if onset := _locate(times[rows], values[rows], back):
            before, after = np.linalg.norm(
                values[[rows.start, row + ahead - 1]] - series.rest, axis=1
            )
            found.append((*onset, after * (before < after / 2)))
    return Onsets(*np.array(found, np.float64).reshape(-1, 3).T)


def reverse(series: Series) -> Series:
    """The series with time running backwards, in which releases are onsets."""
    return Series(-series.times[::-1], series.values[::-1])


def _candidates(values: Floats, back: int, ahead: int, apart: int) -> list[int]:
    """Rows where the mean ahead is far from the mean behind, for the spread behind."""
    rows = np.arange(back, len(values) - ahead)
    sums, squares = (np.cumsum(np.pad(v, ((1, 0), (0, 0))), axis=0) for v in (values, values**2))
    before, after = (
        (sums[rows] - sums[rows - back]) / back,
        (sums[rows + ahead] - sums[rows]) / ahead,
    )
    spread = np.maximum(((squares[rows] - squares[rows - back]) / back - before**2).max(axis=1), 1)
    score = np.linalg.norm(after - before, axis=1) / np.sqrt(spread)
    return list(rows[find_peaks(score, height=_SUDDEN, distance=apart)[0]].tolist())


def _locate(times: Floats, values: Floats, quiet: int) -> tuple[float, float] | None:
    """Extend the first clear rise back to the level of the first ``quiet`` samples."""
    values = values - values[:quiet].mean(axis=0)
    direction = values[quiet:].mean(axis=0)
    level = values @ direction / (np.linalg.norm(direction) + 1e-12)
    threshold = _THRESHOLD * max(float(level[:quiet].std()), 1.0)
    clear = np.flatnonzero(level[:-1] > 3 * threshold)
    if not len(clear) or clear[0] < quiet:
        return None
    first = int(np.flatnonzero(level[: clear[0]] < threshold)[-1]) + 1
    period = float(times[first] - times[first - 1])
    edge = level[first : first + 2]
    if edge.max() > max(_STEP * level.max(), 6 * threshold):
        # A step, which a sensor smears both ways: it lies where a sharp one has the same area.
        return float(times[first] + period * (0.5 - edge[0] / edge.max())), period
    rows = slice(first, max(int(clear[0]), first + 1) + 1)
    slope, start = np.polyfit(times[rows] - times[first], level[rows], 1)
    if slope * period + threshold < start or slope <= 0:  # It began within that one period.
        return float(times[first] - period / 2), period
    return float(times[first] - start / slope), max(period, float(threshold / slope))
