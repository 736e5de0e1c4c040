"""Every estimate that a pair of channels gives. The pair is in the order of ``laws.ORDER``."""

from collections.abc import Iterator

from contact_rig_sync.latency import clicks
from contact_rig_sync.latency.coarse import rough_lags
from contact_rig_sync.latency.estimate import Estimate
from contact_rig_sync.latency.laws import CAMERAS, Law, laws
from contact_rig_sync.latency.onsets import find_onsets
from contact_rig_sync.latency.refine import Lag, refine
from contact_rig_sync.latency.touchdown import path_length, touchdown_lag
from contact_rig_sync.latency.views import View


def by_law(first: View, second: View) -> Iterator[Estimate]:
    """One estimate for each law that holds."""
    period = min(series.period for series in first.series + second.series)
    for law in laws(first, second):
        if lag := _solve(law, period):
            yield Estimate(first.name, second.name, law.name, law.sign * lag.value, lag.sigma)
    if first.kind != "joints":
        yield from _by_click(first, second)


def _solve(law: Law, period: float) -> Lag | None:
    """Of the rough lags that turn out about equally sharp, the nearest to zero."""
    found = []
    for start in rough_lags(law.rough.costs, law.step):
        lags = [refine(form(start), start, law.step / 5, period) for form in law.fine]
        found += sorted(filter(None, lags), key=lambda lag: lag.sigma)[:1]
    return next((lag for lag in found if all(lag.sigma <= 2 * o.sigma for o in found)), None)


def by_contact(first: View, second: View) -> Iterator[Estimate]:
    """Estimates that assume a rigid contact, for channels that no law has linked."""
    if first.kind == "joints":  # A motor's torque builds up only after the impact.
        yield from _by_click(first, second)
    if first.motion and second.load and not second.motion:
        motion = path_length(first.motion) if first.kind in CAMERAS else first.motion
        if lag := touchdown_lag(motion, second.load):
            yield Estimate(first.name, second.name, "touchdown", *lag)


def _by_click(first: View, second: View) -> Iterator[Estimate]:
    if not (first.load and second.sound):
        return
    if lag := clicks.match(find_onsets(first.load), clicks.find_clicks(second.sound)):
        yield Estimate(first.name, second.name, "click", *lag)
