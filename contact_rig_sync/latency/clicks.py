"""The lag between the sound of a contact and the start of its load."""

import math

import numpy as np

from contact_rig_sync.latency.estimate import REACH_S
from contact_rig_sync.latency.onsets import BIAS, Onsets, find_onsets
from contact_rig_sync.latency.series import Series

_MIN_MATCHES = 3
_AGREE_S = 0.002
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
    chance = len(lags) * reach / REACH_S
    if (
        count < _MIN_MATCHES
        or len(lags) * chance ** (count - 1) / math.factorial(min(count - 1, 20)) > 0.01
    ):
        return None
    weights = blur[chosen] ** -2 / np.sum(blur[chosen] ** -2)
    lag = float(weights @ lags[chosen])
    scatter = np.linalg.norm(weights * (lags[chosen] - lag)) * count / (count - 2)
    return lag, math.hypot(scatter, BIAS * float(weights @ blur[chosen]))
