"""Finds the instants at which a quiet signal starts to change, more finely than one sample.

A microphone and a force sensor share no law, but both notice when a contact begins. Onsets are
found in two steps. First, a candidate is a sample after which the signal's mean is far from its
mean before. Then a line is drawn along the first clear rise, and the onset is where that line meets
the resting level.

All values are in noise units, as the ``signals`` module gives them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from contact_rig.samples import Floats
from contact_rig_sync.latency.series import Series

# Judgement: an onset may be misplaced by this share of the time for which it was hidden. This error
# is the same for all onsets of one shape, so it does not average out.
ONSET_BIAS_SHARE = 0.15

# Finding candidates. Each duration has a least number of samples, for slow channels.

# Judgement: the signal must be quiet for this long before an onset.
_QUIET_S = 0.05
_MIN_QUIET_SAMPLES = 6
# Judgement: a load must move far within this long after its onset.
_LOAD_RISE_S = 0.03
_MIN_RISE_SAMPLES = 3
# Judgement: onsets lie at least this far apart, so that a bounce is not a second contact.
_SPACING_S = 0.1
_MIN_SPACING_SAMPLES = 2
# Judgement: the signal must move by this many of its standard deviations before the onset.
_SUDDEN_SIGMAS = 8.0
# Judgement: an onset is skipped if an interval near it exceeds this many periods plus this many
# seconds of jitter. It may then have been in the gap.
_GAP_PERIODS = 4
_GAP_JITTER_S = 0.002

# Dating an onset.

# Judgement: the signal has left its rest once it is this many standard deviations from it.
_THRESHOLD_SIGMAS = 3.0
# Judgement: the rise is clear at this many times that threshold. The line is drawn up to there.
_CLEAR_THRESHOLDS = 3
# Judgement: the signal has stepped, and has no slope to follow, if within two samples it exceeds
# both this share of its whole rise and this many times the threshold.
_STEP_SHARE = 0.8
_STEP_THRESHOLDS = 6
# Mathematics: keeps a direction of length zero from being divided by zero.
_TINY_LENGTH = 1e-12

# Telling contacts from other onsets.

# Judgement: an onset starts from rest if the signal is this many times further from its resting
# level after the onset than before.
_FROM_REST_RATIO = 2
# Judgement: this quantile of the onsets' sizes is a firm contact, and a contact may be up to this
# many times smaller. The loads of starting to move are smaller still.
_FIRM_CONTACT_QUANTILE = 0.9
_FIRM_TO_LIGHT_RATIO = 5


@dataclass(frozen=True)
class Onsets:
    """The onsets of one signal.

    Attributes:
        times_s: (N,) when each began.
        hidden_s: (N,) how long each stayed hidden, in the noise or between two samples.
        sizes: (N,) how far the signal then went, in noise units. It is 0 for an onset that did not
            start from the resting level.
    """

    times_s: Floats
    hidden_s: Floats
    sizes: Floats

    @property
    def bias_s(self) -> float:
        """The error that no number of onsets averages out, as a standard deviation."""
        return ONSET_BIAS_SHARE * float(np.median(self.hidden_s)) if len(self.hidden_s) else 0.0

    def contacts(self) -> "Onsets":
        """Return only the onsets that start from rest and are large, as those of contacts are."""
        if not len(self.sizes):
            return self
        firm_size = np.quantile(self.sizes, _FIRM_CONTACT_QUANTILE)
        is_contact = self.sizes > firm_size / _FIRM_TO_LIGHT_RATIO
        return Onsets(self.times_s[is_contact], self.hidden_s[is_contact], self.sizes[is_contact])


def find_onsets(series: Series, rise_s: float = _LOAD_RISE_S) -> Onsets:
    """Find the onsets after which a series, in noise units, moves far within ``rise_s``."""
    quiet_rows = max(_MIN_QUIET_SAMPLES, round(_QUIET_S / series.period_s))
    rise_rows = max(_MIN_RISE_SAMPLES, round(rise_s / series.period_s))
    spacing_rows = max(_MIN_SPACING_SAMPLES, round(_SPACING_S / series.period_s))
    longest_interval_s = _GAP_PERIODS * series.period_s + _GAP_JITTER_S
    found = []
    for row in _candidate_rows(series.values, quiet_rows, rise_rows, spacing_rows):
        # The onset may lie somewhat before the candidate, so the quiet part is taken earlier.
        first = row - quiet_rows - rise_rows // 2
        around = slice(first, row + 2 * rise_rows)
        if first < 0 or np.diff(series.times_s[around]).max() > longest_interval_s:
            continue
        dated = _date_onset(series.times_s[around], series.values[around], quiet_rows)
        if dated is None:
            continue
        time_s, hidden_s = dated
        from_rest = series.values[[first, row + rise_rows - 1]] - series.rest
        before, after = np.linalg.norm(from_rest, axis=1)
        size = after if before < after / _FROM_REST_RATIO else 0.0
        found.append((time_s, hidden_s, size))
    table = np.array(found, np.float64).reshape(-1, 3)
    return Onsets(times_s=table[:, 0], hidden_s=table[:, 1], sizes=table[:, 2])


def _candidate_rows(
    values: Floats, quiet_rows: int, rise_rows: int, spacing_rows: int
) -> list[int]:
    """Return the indices at which the signal suddenly moves.

    There the mean of the next ``rise_rows`` samples is far from that of the last ``quiet_rows``,
    in standard deviations of those. Candidates are at least ``spacing_rows`` samples apart.
    """
    rows = np.arange(quiet_rows, len(values) - rise_rows)
    padded = np.pad(values, ((1, 0), (0, 0)))
    sums = np.cumsum(padded, axis=0)
    sums_of_squares = np.cumsum(padded**2, axis=0)
    mean_behind = (sums[rows] - sums[rows - quiet_rows]) / quiet_rows
    mean_ahead = (sums[rows + rise_rows] - sums[rows]) / rise_rows
    square_behind = (sums_of_squares[rows] - sums_of_squares[rows - quiet_rows]) / quiet_rows
    # The variance of the noise is 1, so a smaller estimate is raised to that.
    variance_behind = np.maximum((square_behind - mean_behind**2).max(axis=1), 1)
    sigmas = np.linalg.norm(mean_ahead - mean_behind, axis=1) / np.sqrt(variance_behind)
    peaks, _ = find_peaks(sigmas, height=_SUDDEN_SIGMAS, distance=spacing_rows)
    return list(rows[peaks].tolist())


def _date_onset(times_s: Floats, values: Floats, quiet_rows: int) -> tuple[float, float] | None:
    """Extend the first clear rise back to the level of the first ``quiet_rows`` samples.

    Returns:
        The time of the onset and how long it stayed hidden, in seconds. None if nothing rises
        clearly, or if something does within the part that should be quiet.
    """
    values = values - values[:quiet_rows].mean(axis=0)
    direction = values[quiet_rows:].mean(axis=0)
    level = values @ direction / (np.linalg.norm(direction) + _TINY_LENGTH)
    threshold = _THRESHOLD_SIGMAS * max(float(level[:quiet_rows].std()), 1.0)
    clear_rows = np.flatnonzero(level[:-1] > _CLEAR_THRESHOLDS * threshold)
    if not len(clear_rows) or clear_rows[0] < quiet_rows:
        return None
    first_clear = int(clear_rows[0])
    first_above = int(np.flatnonzero(level[:first_clear] < threshold)[-1]) + 1
    interval_s = float(times_s[first_above] - times_s[first_above - 1])

    edge = level[first_above : first_above + 2]
    if edge.max() > max(_STEP_SHARE * level.max(), _STEP_THRESHOLDS * threshold):
        # A sensor smears a step both ways. It lies where a sharp step would have the same area.
        return float(times_s[first_above] + interval_s * (0.5 - edge[0] / edge.max())), interval_s

    rising = slice(first_above, max(first_clear, first_above + 1) + 1)
    slope, start_level = np.polyfit(times_s[rising] - times_s[first_above], level[rising], 1)
    if slope * interval_s + threshold < start_level or slope <= 0:
        # The line would begin before the last quiet sample, so the onset is just after that one.
        return float(times_s[first_above] - interval_s / 2), interval_s
    hidden_s = max(interval_s, float(threshold / slope))
    return float(times_s[first_above] - start_level / slope), hidden_s
