"""Measures the lag between every pair of channels, by every method that suits the pair.

There are two passes. The first applies the laws, and matches clicks with load sensors. The second
serves only the pairs that the first left poorly linked. Its methods are rougher, since they assume
a rigid contact: touchdowns, swells of sound, and clicks against an arm's efforts.

In every pair, the first channel is the one whose kind has the lower ``LatencyPart.rank``.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

from contact_rig_sync.latency.contact_onsets import find_onsets
from contact_rig_sync.latency.contact_sounds import lag_of_clicks, lag_of_swells
from contact_rig_sync.latency.contact_touchdown import lag_of_touchdown
from contact_rig_sync.latency.lag_search import find_rough_lags
from contact_rig_sync.latency.lag_uncertainty import (
    MAX_SCATTER_S,
    Lag,
    may_be_vibration_phase,
    measure_lag,
)
from contact_rig_sync.latency.laws import Law, laws_between
from contact_rig_sync.latency.network import Estimate, solve_network
from contact_rig_sync.latency.signals import ChannelSignals

# Judgement: if earlier pairs give a lag with a sigma under this many seconds, the search starts
# from there. That saves the wide search, which takes most of the time.
_KNOWN_SIGMA_S = 0.0012
# Judgement: a pair that the first pass links with a sigma of at most this many seconds needs no
# second pass, whose methods would hardly do better.
_WELL_LINKED_SIGMA_S = 0.002
# Judgement: an estimate of the second pass is dropped if it is more than this many standard
# deviations from what the first pass gave.
_CONSISTENT_SIGMAS = 3
# Judgement: the fine search begins with steps this many times finer than the wide search's.
_FINE_STEPS_PER_WIDE_STEP = 5
# Judgement: a lag is about as precise as another if its sigma is at most this many times as large.
_AS_PRECISE_RATIO = 2
# Judgement: a further error, in seconds, of a click against an arm's efforts. A motor's torque
# follows a contact through the arm's inertia, not at once.
_MOTOR_SIGMA_S = 0.003


def estimate_all_pairs(channels: Sequence[ChannelSignals]) -> list[Estimate]:
    """Measure the lags between all channels. A pair may give no estimate, one, or several."""
    names = [channel.name for channel in channels]
    pairs = list(combinations(sorted(channels, key=lambda channel: channel.part.rank), 2))
    estimates: list[Estimate] = []
    network = solve_network(names, estimates)

    for first, second in pairs:
        lag_s, sigma_s = network.between(first.name, second.name)
        known_lag_s = lag_s if sigma_s < _KNOWN_SIGMA_S else None
        if found := list(_first_pass(first, second, known_lag_s)):
            estimates += found
            network = solve_network(names, estimates)

    for first, second in pairs:
        lag_s, sigma_s = network.between(first.name, second.name)
        if sigma_s <= _WELL_LINKED_SIGMA_S:
            continue
        for estimate in _second_pass(first, second):
            margin_s = _CONSISTENT_SIGMAS * math.hypot(sigma_s, estimate.sigma)
            if abs(estimate.lag - lag_s) <= margin_s:
                estimates.append(estimate)
    return estimates


def lag_of_law(
    law: Law,
    period_s: float,
    known_lag_s: float | None = None,
    max_scatter_s: float = MAX_SCATTER_S,
) -> Lag | None:
    """Find the lag at which a law holds.

    Args:
        law: The law between two channels.
        period_s: The sample period of the faster channel, which is interpolated.
        known_lag_s: About how much later the second channel is than the first, if that is known.
            The wide search is then skipped.
        max_scatter_s: A lag that scatters by more in the bootstrap is refused.

    Returns:
        The lag of the law's response after its source, so ``law.sign`` is still to be applied.
        None if the law holds at no lag.
    """
    if known_lag_s is None:
        starts_s = find_rough_lags(law.rough_fit().costs, law.search_step_s)
    else:
        starts_s = [law.sign * known_lag_s]
    step_s = law.search_step_s / _FINE_STEPS_PER_WIDE_STEP
    lag_per_start = []
    for start_s in starts_s:
        lag_per_form = [
            measure_lag(set_up(start_s), start_s, step_s, period_s, max_scatter_s, law.min_windows)
            for set_up in law.exact_fits
        ]
        lag_per_start.append(_first_precise(lag_per_form))
    return _first_precise(lag_per_start)


def _first_precise(lags: Sequence[Lag | None]) -> Lag | None:
    """Return the first lag that is about as precise as any of the others."""
    found = [lag for lag in lags if lag]
    for lag in found:
        if all(lag.sigma_s <= _AS_PRECISE_RATIO * other.sigma_s for other in found):
            return lag
    return None


def _first_pass(
    first: ChannelSignals, second: ChannelSignals, known_lag_s: float | None
) -> Iterator[Estimate]:
    """Yield an estimate for each law that holds, and one for clicks against a load sensor."""
    period_s = min(series.period_s for series in first.all_series + second.all_series)
    for law in laws_between(first, second):
        lag = lag_of_law(law, period_s, known_lag_s)
        if lag is None:
            continue
        lag_s = lag.value_s
        sigma_s = math.hypot(lag.sigma_s, law.min_sigma_s)
        if law.may_shift_phase and may_be_vibration_phase(law.exact_fits[0](lag_s), lag_s):
            sigma_s = math.hypot(sigma_s, lag_s)  # All of the lag may be phase.
        yield Estimate(first.name, second.name, law.name, law.sign * lag_s, sigma_s)

    if first.contact_load and second.sound and not first.part.moves_sensors:
        clicks = lag_of_clicks(find_onsets(first.contact_load), second.sound)
        if clicks:
            yield Estimate(first.name, second.name, "click", *clicks)


def _second_pass(first: ChannelSignals, second: ChannelSignals) -> Iterator[Estimate]:
    """Yield the estimates that assume a rigid contact."""
    if first.contact_load and second.sound:
        onsets = find_onsets(first.contact_load)
        if first.part.moves_sensors:
            if clicks := lag_of_clicks(onsets, second.sound):
                sigma_s = math.hypot(clicks.sigma_s, _MOTOR_SIGMA_S)
                yield Estimate(first.name, second.name, "click", clicks.value_s, sigma_s)
        elif swells := lag_of_swells(onsets, second.sound):
            yield Estimate(first.name, second.name, "swell", *swells)

    if second.contact_load and not second.motion:
        lags = [lag_of_touchdown(path, second.contact_load) for path in first.paths]
        found = [lag for lag in lags if lag]
        if found:
            most_precise = min(found, key=lambda lag: lag.sigma_s)
            yield Estimate(first.name, second.name, "touchdown", *most_precise)
