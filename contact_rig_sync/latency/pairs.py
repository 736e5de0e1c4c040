"""Every estimate that a pair of channels gives. The first of the pair has the lower rank."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

from contact_rig_sync.latency import clicks
from contact_rig_sync.latency.coarse import rough_lags
from contact_rig_sync.latency.estimate import Estimate
from contact_rig_sync.latency.laws import Law, laws
from contact_rig_sync.latency.onsets import find_onsets
from contact_rig_sync.latency.refine import MAX_SCATTER_S, Lag, refine
from contact_rig_sync.latency.ringing import may_be_phase
from contact_rig_sync.latency.touchdown import path_length, touchdown_lag, tracked_length
from contact_rig_sync.latency.views import View

_MOTOR_S = 0.003  # A motor's torque follows a contact through the arm's inertia, not at once.


def by_law(first: View, second: View, near: float | None = None) -> Iterator[Estimate]:
    """One estimate for each law that holds. A lag known to be ``near`` saves the wide search."""
    period = min(series.period for series in first.series + second.series)
    for law in laws(first, second):
        if lag := solve_law(law, period, near):
            sigma = math.hypot(lag.sigma, law.floor)
            if law.may_ring and may_be_phase(law.fine[0](lag.value), lag.value):
                sigma = math.hypot(sigma, lag.value)
            yield Estimate(first.name, second.name, law.name, law.sign * lag.value, sigma)
    if not first.part.moves_sensors:
        yield from _by_click(first, second)


def solve_law(
    law: Law, period: float, near: float | None = None, most_scatter: float = MAX_SCATTER_S
) -> Lag | None:
    """The lag at which a law holds, if there is one. The arguments are as for ``refine``."""

    def from_start(start: float) -> Lag | None:
        return _preferred(
            refine(form(start), start, law.step / 5, period, most_scatter, law.least_windows)
            for form in law.fine
        )

    starts = rough_lags(law.rough().costs, law.step) if near is None else [law.sign * near]
    return _preferred(map(from_start, starts))


def _preferred(lags: Iterable[Lag | None]) -> Lag | None:
    """The first that is about as precise as any."""
    found = [lag for lag in lags if lag]
    return next((lag for lag in found if all(lag.sigma <= 2 * o.sigma for o in found)), None)


def by_contact(first: View, second: View) -> Iterator[Estimate]:
    """Estimates that assume a rigid contact, for channels that no law has linked."""
    if first.part.moves_sensors:
        for found in _by_click(first, second):
            yield replace(found, sigma=math.hypot(found.sigma, _MOTOR_S))
    elif first.contact_load and second.sound:
        swell = clicks.match_swells(find_onsets(first.contact_load), second.sound)
        yield from [Estimate(first.name, second.name, "swell", *swell)] if swell else ()
    if first.motion and second.contact_load and not second.motion:
        paths = [path_length(first.motion) if first.spec.is_image else first.motion]
        paths += [tracked_length(first.steps)] if first.steps else []
        lags = filter(None, [touchdown_lag(path, second.contact_load) for path in paths])
        if lag := min(lags, key=lambda lag: lag.sigma, default=None):
            yield Estimate(first.name, second.name, "touchdown", *lag)


def _by_click(first: View, second: View) -> Iterator[Estimate]:
    if not (first.contact_load and second.sound):
        return
    if lag := clicks.match(find_onsets(first.contact_load), clicks.find_clicks(second.sound)):
        yield Estimate(first.name, second.name, "click", *lag)
