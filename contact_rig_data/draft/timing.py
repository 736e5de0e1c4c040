"""Find a drafted channel's rate, and whether it has a clock of its own.

A sample's lag is the time from its stamp to its receipt. On the rig's clock that is a latency:
short, positive and steady. A lag of seconds shows another clock beyond doubt. A negative lag, or
one that drifts, only earns a hint.

The limits in this file were chosen by judgement. None is fitted to data.
"""

from collections.abc import Sequence

import numpy as np

from contact_rig.rig import message_types
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.draft.observation import StampsAndReceipts
from contact_rig_data.draft.rig_text import DraftChannel
from contact_rig_data.recording.inference import ChannelGuess
from contact_rig_sync.validity.rates import measure_rate

# Fewer samples than this show no rate.
_MIN_SAMPLES = 5
# A measured rate outside this range comes from broken times.
_RATE_RANGE_HZ = (0.001, 1e5)
# A rate is rounded by less than this share. Three significant digits always achieve that.
_MAX_ROUNDING_SHARE = 0.01

# A command has paused if an interval lasts more than this many of its usual periods.
_MIN_PAUSE_PERIODS = 5
# A pause also lasts longer than this, which a busy computer would explain.
_MIN_PAUSE_NS = 100 * MILLISECOND
# A recorder may take this long to hear a topic.
_MAX_DISCOVERY_NS = SECOND
# In a short bag, at most this share of its length is put down to that.
_MAX_DISCOVERY_SHARE = 0.1

# No latency is this long, so a stamp that is further from its receipt is on another clock.
_MAX_LATENCY_NS = 2 * SECOND
# Clocks that are kept in step differ by less than this, so no message arrives so much too early.
_MAX_EARLY_NS = 20 * MILLISECOND
# A drift is sought only in at least this many samples, so that each quarter has an undelayed one.
_MIN_DRIFT_SAMPLES = 200
# A slower drift than this is not worth a hint.
_MIN_DRIFT_PPM = 20
# A smaller change of the lag than this, over the whole bag, may be jitter.
_MIN_DRIFT_NS = MILLISECOND // 2


def is_trajectory(guess: ChannelGuess) -> bool:
    """Return whether its samples are planned points, whose times tell no rate and no clock."""
    return guess.msgtype == message_types.JOINT_TRAJECTORY


def is_steady_stream(
    command: ChannelGuess,
    times: StampsAndReceipts,
    bag_span_ns: tuple[int, int],
    is_cut_short: bool,
) -> bool:
    """Return whether a command came without a pause throughout the bag.

    Only such a command gets a rate, because a declared rate turns every pause into a gap.

    Args:
        command: The command.
        times: The times of its messages, in order of receipt.
        bag_span_ns: The bag's first and last receive time, on the rig's clock.
        is_cut_short: Whether ``times`` may end before the command does.
    """
    # A command with a timeout stops whenever the operator lets go, even if that was not seen.
    if is_trajectory(command) or command.channel.timeout_ms or len(times) < _MIN_SAMPLES:
        return False
    intervals_ns = np.diff(times.receive_ns)
    pause_ns = max(_MIN_PAUSE_PERIODS * float(np.median(intervals_ns)), _MIN_PAUSE_NS)

    start_ns, end_ns = bag_span_ns
    discovery_ns = min(_MAX_DISCOVERY_NS, _MAX_DISCOVERY_SHARE * (end_ns - start_ns))
    silence_before_ns = times.receive_ns[0] - start_ns
    silence_after_ns = 0 if is_cut_short else end_ns - times.receive_ns[-1]
    is_throughout = max(silence_before_ns, silence_after_ns) <= max(discovery_ns, pause_ns)
    return bool(is_throughout and intervals_ns.max() <= pause_ns)


def add_rate(channel: DraftChannel, times: StampsAndReceipts) -> None:
    """Set ``rate_hz`` to the roundest number near the measured rate, or else add a hint."""
    measured_hz = measure_rate(times.stamp_ns).rate_hz if times.stamp_ns.all() else None
    if not measured_hz:
        measured_hz = measure_rate(times.receive_ns).rate_hz
    low_hz, high_hz = _RATE_RANGE_HZ
    if not measured_hz or len(times) < _MIN_SAMPLES or not low_hz < measured_hz < high_hz:
        channel.hints.append("Its rate could not be measured. Give the expected one as rate_hz.")
        return

    for digits in (1, 2, 3):
        rounded_hz = float(f"{measured_hz:.{digits}g}")
        if abs(rounded_hz / measured_hz - 1) < _MAX_ROUNDING_SHARE:
            break
    channel.set_key("rate_hz", rounded_hz, f"measured {measured_hz:.5g}")


def usual_lag_ns(times: StampsAndReceipts) -> float | None:
    """Return the median time from stamp to receipt, or None if no sample has a stamp."""
    stamped = times.stamped()
    if not len(stamped):
        return None
    return float(np.median(stamped.receive_ns - stamped.stamp_ns))


def find_shared_lag_ns(lags_ns: Sequence[float]) -> float:
    """Return a long lag that several topics all have, or else 0.

    A bag that was played and recorded again has one, although its sensors share a clock.
    """
    if len(lags_ns) < 2:
        return 0.0
    are_alike = max(lags_ns) - min(lags_ns) < _MAX_LATENCY_NS
    are_long = all(abs(lag_ns) > _MAX_LATENCY_NS for lag_ns in lags_ns)
    return min(lags_ns) if are_alike and are_long else 0.0


def add_clock(channel: DraftChannel, times: StampsAndReceipts, shared_lag_ns: float) -> None:
    """Set ``clock: device`` where the stamps leave no doubt, and add a hint where they do.

    Args:
        channel: The channel to complete.
        times: The times of its messages, in order of receipt.
        shared_lag_ns: What ``find_shared_lag_ns`` gave for the bag.
    """
    lag_ns = usual_lag_ns(times)
    if lag_ns is None:
        if not channel.spec.is_command:  # Most commands have no stamps.
            channel.hints.append(
                "It has no stamps, so its receive times are used, with their jitter."
            )
    elif abs(lag_ns - shared_lag_ns) > _MAX_LATENCY_NS:
        direction = "behind" if lag_ns > 0 else "ahead of"
        remark = f"its stamps are {abs(lag_ns) / SECOND:.1f} s {direction} receipt"
        channel.set_key("clock", "device", remark)
    elif not shared_lag_ns:
        sign = _sign_of_own_clock(times.stamped(), lag_ns)
        if sign:
            channel.hints.append(
                f"{sign} If it stamps with a clock of its own, add 'clock: device'."
            )


def _sign_of_own_clock(stamped: StampsAndReceipts, lag_ns: float) -> str:
    """Return a sentence on stamps that come too late or that drift, or an empty string."""
    if lag_ns < -_MAX_EARLY_NS:
        return f"Its messages arrive {-lag_ns / MILLISECOND:.0f} ms before their stamps."
    drift_ppm = _steady_drift_ppm(stamped)
    if drift_ppm > _MIN_DRIFT_PPM:
        return f"Its stamps drift by about {drift_ppm:.0f} ppm against receipt."
    return ""


def _steady_drift_ppm(stamped: StampsAndReceipts) -> float:
    """Return how fast the lag changes in either direction, or 0 unless it changes steadily.

    We take the least lag in each quarter of the samples. A drift moves it the same way from each
    quarter to the next, and a busy computer does not.
    """
    if len(stamped) < _MIN_DRIFT_SAMPLES:
        return 0.0
    quarters = np.array_split(stamped.receive_ns - stamped.stamp_ns, 4)
    least_lags_ns = np.array([quarter.min() for quarter in quarters], float)
    change_ns = least_lags_ns[-1] - least_lags_ns[0]

    # Each of the three steps would be a third of the change. It must be at least half of that.
    steps_ns = np.diff(least_lags_ns) * np.sign(change_ns)
    is_steady = (steps_ns > abs(change_ns) / 6).all()
    if not is_steady or abs(change_ns) <= _MIN_DRIFT_NS:
        return 0.0
    # The first and the last quarter lie three quarters of the duration apart.
    elapsed_ns = 0.75 * float(stamped.receive_ns[-1] - stamped.receive_ns[0])
    return float(abs(1e6 * change_ns / max(elapsed_ns, 1)))
