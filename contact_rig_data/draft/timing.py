"""A channel's rate and clock, from (N, 2) stamps and receive times."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from contact_rig.rig import message_types
from contact_rig.samples import Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.draft.text import Entry
from contact_rig_data.recording.inference import Guess
from contact_rig_sync.validity.rates import measure_rate

# No latency is this long, so a stamp so far from its receipt is on another clock.
_FAR_NS = 2 * SECOND
_EARLY_NS = 20 * MILLISECOND
_DRIFT_PPM, _DRIFT_NS = 20, MILLISECOND // 2
_LEAST_SAMPLES = 5
# A pause lasts this many of a command's usual periods, and longer than load explains.
_PAUSE_PERIODS = 5
_PAUSE_NS = 100 * MILLISECOND
# A recorder may take this long to hear a topic: a second, and at most a tenth of a short bag.
_JOINING_NS = SECOND
_JOINING_SHARE = 0.1


class Span(NamedTuple):
    """A bag's first and last receive time, on the rig's clock."""

    start_ns: int
    end_ns: int


def is_planned(guess: Guess) -> bool:
    """Whether its samples are the points of a plan, whose times tell no rate and no clock."""
    return guess.msgtype == message_types.JOINT_TRAJECTORY


def is_stream(command: Guess, times: Times, span: Span, is_complete: bool) -> bool:
    """Whether a command came steadily throughout the bag. ``is_complete`` if ``times`` are all.

    One with a timeout stops whenever the operator lets go, even if that was not seen.
    """
    if is_planned(command) or command.channel.timeout_ms or len(times) < _LEAST_SAMPLES:
        return False
    intervals = np.diff(times[:, 1])
    pause_ns = max(_PAUSE_PERIODS * float(np.median(intervals)), _PAUSE_NS)
    joining_ns = min(_JOINING_NS, _JOINING_SHARE * (span.end_ns - span.start_ns))
    silence_before = times[0, 1] - span.start_ns
    silence_after = span.end_ns - times[-1, 1] if is_complete else 0
    is_throughout = max(silence_before, silence_after) <= max(joining_ns, pause_ns)
    return bool(is_throughout and intervals.max() <= pause_ns)


def lag_ns(times: Times) -> float | None:
    """The usual time from stamp to receipt; None without stamps."""
    stamped = times[times[:, 0] != 0]
    return float(np.median(stamped[:, 1] - stamped[:, 0])) if len(stamped) else None


def shared_lag_ns(lags: Sequence[float]) -> float:
    """The lag that several topics all have, as when a bag was played and recorded again; or 0."""
    common = len(lags) > 1 and max(lags) - min(lags) < _FAR_NS < min(map(abs, lags))
    return min(lags) if common else 0.0


def add_rate(entry: Entry, times: Times) -> None:
    """Give ``rate_hz`` the roundest number that is within 1% of the measured rate."""
    rates = [measure_rate(column).rate_hz for column in times.T[0 if times[:, 0].all() else 1 :]]
    rate = next(filter(None, rates), None)
    if rate is None or len(times) < _LEAST_SAMPLES or not 0.001 < rate < 1e5:
        entry.hints.append("Its rate could not be measured. Give the expected one as rate_hz.")
        return
    rounded = (float(f"{rate:.{digits}g}") for digits in (1, 2, 3))
    nominal = next(each for each in rounded if abs(each / rate - 1) < 0.01)
    entry.keys["rate_hz"] = nominal, f"measured {rate:.5g}"


def add_clock(entry: Entry, times: Times, shared_ns: float) -> None:
    """Set ``clock: device`` where the stamps leave no doubt, and give a hint where they do."""
    lag = lag_ns(times)
    if lag is None:
        if not entry.spec.is_command:  # Most commands have none.
            entry.hints.append(
                "It has no stamps, so its receive times are used, with their jitter."
            )
    elif abs(lag - shared_ns) > _FAR_NS:
        way = "behind" if lag > 0 else "ahead of"
        entry.keys["clock"] = "device", f"its stamps are {abs(lag) / SECOND:.1f} s {way} receipt"
    elif not shared_ns and (doubt := _doubt(times[times[:, 0] != 0], lag)):
        entry.hints.append(f"{doubt} If it stamps with a clock of its own, add 'clock: device'.")


def _doubt(times: Times, lag: float) -> str:
    if lag < -_EARLY_NS:
        return f"Its messages arrive {-lag / MILLISECOND:.0f} ms before their stamps."
    if len(times) < 40 * _LEAST_SAMPLES:
        return ""
    # The least delay of each quarter. Drift moves it the same way each time, and load does not.
    least = np.array([(part[:, 1] - part[:, 0]).min() for part in np.array_split(times, 4)], float)
    steps, change = np.diff(least), least[-1] - least[0]
    ppm = 1e6 * change / max(0.75 * float(times[-1, 1] - times[0, 1]), 1)
    steady = (steps * np.sign(change) > abs(change) / 6).all()
    drifts = steady and abs(ppm) > _DRIFT_PPM and abs(change) > _DRIFT_NS
    return f"Its stamps drift by about {abs(ppm):.0f} ppm against receipt." if drifts else ""
