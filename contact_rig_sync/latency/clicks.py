"""The lag between the sound of a contact and the start of its load."""

import math

import numpy as np

from contact_rig_sync.latency.estimate import REACH_S
from contact_rig_sync.latency.onsets import BIAS, Onsets, find_onsets
from contact_rig_sync.latency.series import Series

_MIN_MATCHES = 3
_AGREE_S = 0.002
_NEAR_MISS = 5  # Onsets that miss by less than this many reaches cast doubt on the lag.
_UNLIKELY = 0.01
_CLICK_S = 0.004


def find_clicks(sound: Series) -> Onsets:
    """The onsets of a loudness series."""
    middle = np.median(sound.values)
    noise = max(1.5 * float(np.median(np.abs(sound.values - middle))), 1e-4 * sound.values.max())
    return find_onsets(Series(sound.times, (sound.values - middle) / noise), _CLICK_S)


def match(first: Onsets, second: Onsets) -> tuple[float, float] | None:
    """The lag that most onsets of ``second`` have after one of ``first``, and its sigma."""
    lags = second.times[:, None] - first.times
    near = np.abs(lags) < REACH_S
    lags, blur = lags[near], np.hypot(second.blur[:, None], first.blur)[near]
    if len(lags) < _MIN_MATCHES:
        return None
    reach = _AGREE_S + np.median(blur) / 2
    agree = np.abs(lags[:, None] - lags) < reach
    best = np.lexsort((np.abs(lags), -agree.sum(axis=1)))[0]
    chosen = np.abs(lags - np.median(lags[agree[best]])) < reach
    count = int(chosen.sum())
    if count < _MIN_MATCHES or _chance(len(lags), reach, count) > _UNLIKELY:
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
