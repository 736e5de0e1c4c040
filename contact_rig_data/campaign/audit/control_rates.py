"""How fast a robot is commanded, among commands of which some are sent only now and then."""

from collections.abc import Mapping

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.validity.rates import measure_rate

# A pause is longer than both of these. The second keeps the time between bursts from being one.
_PAUSE_INTERVALS = 3  # Multiples of the median interval.
_LEAST_PAUSE_NS = 250 * MILLISECOND


def control_rates(rig: Rig, times: Mapping[str, Times]) -> dict[str, float]:
    """The rate in Hz of each command that sets the pace of control.

    A stream always does. A command that may pause does not if it is a gripper's goal, or if a
    faster command drives the same arm.

    Args:
        rig: The session's rig.
        times: The times of each command channel's samples.
    """
    rates = {name: _rate_hz(rig, name, own) for name, own in times.items()}
    of_arms = [name for name in rates if not _drives_a_gripper(rig, name)]
    if not of_arms:
        return {}

    def sets_the_pace(name: str) -> bool:
        if not rig.channels[name].may_pause:
            return True
        faster = [other for other in of_arms if rates[other] > rates[name]]
        return name in of_arms and not any(_same_arm(rig, name, other) for other in faster)

    return {name: rate_hz for name, rate_hz in rates.items() if sets_the_pace(name)}


def _rate_hz(rig: Rig, name: str, times: Times) -> float:
    """A stream's lost samples count against it. The pauses of another command do not."""
    intervals = np.diff(np.unique(times)).astype(np.float64)
    if not rig.channels[name].may_pause or not len(intervals):
        return measure_rate(times).rate_hz or 0.0
    longest_ns = max(_PAUSE_INTERVALS * float(np.median(intervals)), _LEAST_PAUSE_NS)
    return SECOND / float(intervals[intervals <= longest_ns].mean())


def _drives_a_gripper(rig: Rig, name: str) -> bool:
    owner = rig.owner_of(name)
    return owner is not None and rig.channels[owner].spec.subject == "gripper"


def _same_arm(rig: Rig, one: str, other: str) -> bool:
    """Two commands of one hand share an arm, unless they drive two channels of one kind."""
    if rig.channels[one].hand != rig.channels[other].hand:
        return False
    owners = {owner for name in (one, other) if (owner := rig.owner_of(name))}
    return len({rig.channels[owner].kind for owner in owners}) == len(owners)
