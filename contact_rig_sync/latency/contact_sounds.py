"""Times a microphone against a load sensor: a contact is heard when its load begins.

Each onset of the sound is paired with each onset of the load, and every pair gives a lag. The true
pairs agree on one lag, and the others are spread evenly. The lag is accepted if so many pairs agree
that chance is an unlikely cause.

The sound's onsets are of two kinds. A click comes out of silence. A swell is a sudden rise in
loudness that needs no silence before it, as when the second finger lands while the first still
rings or scrapes.
"""

import math

import numpy as np
from scipy.signal import find_peaks

from contact_rig_sync.latency.contact_onsets import ONSET_BIAS_SHARE, Onsets, find_onsets
from contact_rig_sync.latency.lag_search import MAX_LAG_S
from contact_rig_sync.latency.lag_uncertainty import Lag
from contact_rig_sync.latency.series import Series

# Finding onsets in the loudness.

# Judgement: a click gets loud within this many seconds.
_CLICK_RISE_S = 0.004
# Mathematics: Gaussian noise's standard deviation is about this many median absolute deviations.
_NOISE_PER_MEDIAN_DEVIATION = 1.5
# Judgement: the least background that is assumed, as a share of the loudest sound. A recording
# may be exactly silent between its sounds.
_MIN_BACKGROUND_SHARE = 1e-4
# Judgement: a swell compares the next millisecond with the four before. Both are in seconds, and
# are at least this many samples.
_SWELL_AHEAD_S = 0.001
_SWELL_BEHIND_S = 0.004
_MIN_SWELL_SAMPLES = 2
# Judgement: how many times louder a swell must get. The clearer swells are tried first.
_SWELL_RATIOS = (3.0, 2.0)
# Judgement: a swell whose samples last this many times as long as they should spans a gap.
_MAX_SWELL_STRETCH = 2

# Matching two sets of onsets.

# Judgement: the fewest pairs that must agree. The scatter of two would not be known.
_MIN_MATCHES = 3
# Judgement: the most pairs. Among more a match means nothing, and comparing them fills memory.
_MAX_PAIRS = 5000
# Judgement: two lags agree within this many seconds, plus this share of the time for which the
# onsets were hidden.
_AGREEMENT_S = 0.002
_AGREEMENT_HIDDEN_SHARE = 0.5
# Judgement: a pair that misses by less than this many times that margin casts doubt on the lag.
# Without it, three loose matches could give a microphone a confident and wrong offset.
_NEAR_MISS_MARGINS = 5
# Judgement: the highest probability of a chance match that is accepted. It is stricter for swells,
# since those are further tries at the same recording.
_MAX_CLICK_CHANCE = 0.01
_MAX_SWELL_CHANCE = 0.003


def lag_of_clicks(load_onsets: Onsets, loudness: Series) -> Lag | None:
    """Return how much later the clicks are stamped than a load's onsets, if the two match."""
    return _match_onsets(load_onsets, _find_clicks(loudness), _MAX_CLICK_CHANCE)


def lag_of_swells(load_onsets: Onsets, loudness: Series) -> Lag | None:
    """Return how much later the swells are stamped than a load's onsets, if the two match."""
    for ratio in _SWELL_RATIOS:
        if lag := _match_onsets(load_onsets, _find_swells(loudness, ratio), _MAX_SWELL_CHANCE):
            return lag
    return None


def _find_clicks(loudness: Series) -> Onsets:
    """Put the loudness in units of its noise, and find its onsets."""
    above_background = loudness.values - np.median(loudness.values)
    noise = _NOISE_PER_MEDIAN_DEVIATION * float(np.median(np.abs(above_background)))
    noise = max(noise, _MIN_BACKGROUND_SHARE * loudness.values.max())
    return find_onsets(Series(loudness.times_s, above_background / noise), _CLICK_RISE_S)


def _find_swells(loudness: Series, ratio: float) -> Onsets:
    """Find where the sound suddenly gets ``ratio`` times as loud."""
    behind = max(_MIN_SWELL_SAMPLES, round(_SWELL_BEHIND_S / loudness.period_s))
    ahead = max(_MIN_SWELL_SAMPLES, round(_SWELL_AHEAD_S / loudness.period_s))
    level = loudness.values[:, 0]
    sums = np.r_[0, np.cumsum(level)]
    rows = np.arange(behind, len(level) - ahead)
    background = max(float(np.median(level)), _MIN_BACKGROUND_SHARE * level.max())
    mean_behind = np.maximum((sums[rows] - sums[rows - behind]) / behind, background)
    mean_ahead = (sums[rows + ahead] - sums[rows]) / ahead
    peaks, _ = find_peaks(mean_ahead / mean_behind, height=ratio, distance=behind)
    rows = rows[peaks]

    durations_s = loudness.times_s[rows + ahead] - loudness.times_s[rows - behind]
    rows = rows[durations_s < _MAX_SWELL_STRETCH * (_SWELL_BEHIND_S + _SWELL_AHEAD_S)]
    # A bin of loudness is stamped at its end, so the swell began one period earlier.
    times_s = loudness.times_s[rows] - loudness.period_s
    return Onsets(times_s, np.full(len(rows), loudness.period_s), np.zeros(len(rows)))


def _match_onsets(first: Onsets, second: Onsets, max_chance: float) -> Lag | None:
    """Return the lag that most onsets of ``second`` have after one of ``first``.

    It is None if too few agree, or if chance explains them with a probability over ``max_chance``.
    """
    lags_s = second.times_s[:, None] - first.times_s
    in_reach = np.abs(lags_s) < MAX_LAG_S
    lags_s = lags_s[in_reach]
    hidden_s = np.hypot(second.hidden_s[:, None], first.hidden_s)[in_reach]
    if not _MIN_MATCHES <= len(lags_s) <= _MAX_PAIRS:
        return None

    # Take the lag that most others agree with, and of several such the nearest to zero.
    margin_s = _AGREEMENT_S + _AGREEMENT_HIDDEN_SHARE * np.median(hidden_s)
    agrees = np.abs(lags_s[:, None] - lags_s) < margin_s
    best = np.lexsort((np.abs(lags_s), -agrees.sum(axis=1)))[0]
    is_match = np.abs(lags_s - np.median(lags_s[agrees[best]])) < margin_s
    count = int(is_match.sum())
    if count < _MIN_MATCHES or _chance_of_agreement(len(lags_s), margin_s, count) > max_chance:
        return None

    precisions = hidden_s[is_match] ** -2
    weights = precisions / np.sum(precisions)
    lag_s = float(weights @ lags_s[is_match])
    errors_s = lags_s - lag_s
    near_misses_s = errors_s[~is_match & (np.abs(errors_s) < _NEAR_MISS_MARGINS * margin_s)]
    match_terms_s = weights * errors_s[is_match]
    miss_terms_s = near_misses_s / (count + len(near_misses_s))
    # Few matches understate the scatter, so it is widened as Student's t is.
    scatter_s = math.hypot(*match_terms_s, *miss_terms_s) * count / (count - 2)
    bias_s = ONSET_BIAS_SHARE * float(weights @ hidden_s[is_match])
    return Lag(lag_s, math.hypot(scatter_s, bias_s))


def _chance_of_agreement(total: int, margin_s: float, count: int) -> float:
    """Estimate the probability that ``count`` of ``total`` random lags agree within a margin.

    Any of the lags may be the centre. The number of others near it has a Poisson distribution.
    """
    expected = total * margin_s / MAX_LAG_S
    return math.exp(math.log(total) + (count - 1) * math.log(expected) - math.lgamma(count))
