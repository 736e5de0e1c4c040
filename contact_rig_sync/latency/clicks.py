"""The lag between the sound of a contact and the start of its load."""

import math

import numpy as np
from scipy.signal import find_peaks

from contact_rig_sync.latency.estimate import REACH_S
from contact_rig_sync.latency.onsets import BIAS, Onsets, find_onsets
from contact_rig_sync.latency.series import Series

_MIN_MATCHES = 3
_MAX_LAGS = 5000  # Among more candidates a match means nothing, and comparing them fills memory.
_AGREE_S = 0.002
_NEAR_MISS = 5  # Onsets that miss by less than this many reaches cast doubt on the lag.
_UNLIKELY = 0.01
_CLICK_S = 0.004
_SWELL_S = 0.001
_SWELLS = (3.0, 2.0)  # How many times louder the sound must get; the clearer ones are tried first.
_SWELL_UNLIKELY = 0.003  # Stricter, since these are further tries at the same recording.


def find_clicks(sound: Series) -> Onsets:
    """The onsets of a loudness series."""
    middle = np.median(sound.values)
    noise = max(1.5 * float(np.median(np.abs(sound.values - middle))), 1e-4 * sound.values.max())
    return find_onsets(Series(sound.times, (sound.values - middle) / noise), _CLICK_S)


def find_swells(sound: Series, ratio: float) -> Onsets:
    """Where the next millisecond is ``ratio`` times as loud as the few before.

    Unlike a click, a swell needs no silence before it: the second finger lands while the first
    still rings or scrapes.
    """
    back, ahead = (max(2, round(span / sound.period)) for span in (_CLICK_S, _SWELL_S))
    level = sound.values[:, 0]
    sums, rows = np.r_[0, np.cumsum(level)], np.arange(back, len(level) - ahead)
    floor = max(float(np.median(level)), 1e-4 * level.max())
    before = np.maximum((sums[rows] - sums[rows - back]) / back, floor)
    after = (sums[rows + ahead] - sums[rows]) / ahead
    rows = rows[find_peaks(after / before, height=ratio, distance=back)[0]]
    rows = rows[sound.times[rows + ahead] - sound.times[rows - back] < 2 * (_CLICK_S + _SWELL_S)]
    blur = np.full(len(rows), sound.period)
    return Onsets(sound.times[rows] - sound.period, blur, np.zeros(len(rows)))


def match_swells(load: Onsets, sound: Series) -> tuple[float, float] | None:
    """As ``match``, for a sound with too few clicks out of silence."""
    lags = (match(load, find_swells(sound, ratio), _SWELL_UNLIKELY) for ratio in _SWELLS)
    return next(filter(None, lags), None)


def match(first: Onsets, second: Onsets, unlikely: float = _UNLIKELY) -> tuple[float, float] | None:
    """The lag that most onsets of ``second`` have after one of ``first``, and its sigma."""
    lags = second.times[:, None] - first.times
    near = np.abs(lags) < REACH_S
    lags, blur = lags[near], np.hypot(second.blur[:, None], first.blur)[near]
    if not _MIN_MATCHES <= len(lags) <= _MAX_LAGS:
        return None
    reach = _AGREE_S + np.median(blur) / 2
    agree = np.abs(lags[:, None] - lags) < reach
    best = np.lexsort((np.abs(lags), -agree.sum(axis=1)))[0]
    chosen = np.abs(lags - np.median(lags[agree[best]])) < reach
    count = int(chosen.sum())
    if count < _MIN_MATCHES or _chance(len(lags), reach, count) > unlikely:
        return None
    weights = blur[chosen] ** -2 / np.sum(blur[chosen] ** -2)
    lag = float(weights @ lags[chosen])
    misses = (lags - lag)[~chosen & (np.abs(lags - lag) < _NEAR_MISS * reach)]
    scatter = math.hypot(*(weights * (lags[chosen] - lag)), *(misses / (count + len(misses))))
    return lag, math.hypot(scatter * count / (count - 2), BIAS * float(weights @ blur[chosen]))


def _chance(total: int, reach: float, count: int) -> float:
    """About how likely ``count`` of ``total`` random lags are to lie within ``reach`` of one."""
    expected = total * reach / REACH_S
    return math.exp(math.log(total) + (count - 1) * math.log(expected) - math.lgamma(count))
