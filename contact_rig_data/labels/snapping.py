"""Find the true time of an event that was marked late.

An operator presses the key a few hundred milliseconds after the event. ``nearest_proposal`` looks
for the detectors' version of it. Where there is none, ``find_edge`` looks at the signal itself:

1. Each touch or force channel is reduced to one *load*: its change since the start of the window.
2. At each sample, the *rise* is the mean load just after it less the mean load just before.
3. Of the rises that stand clear of the noise, the one nearest to the mark is taken.
4. A line that is first level and then climbs is fitted there. Its corner is the event's time.

A release is found as an onset is, with time running backwards. Unless a comment says otherwise,
the numbers here were chosen by judgement, and not fitted to data.
"""

from collections.abc import Iterable

import numpy as np

from contact_rig.events import Event
from contact_rig.rig import KindSpec, Rig
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.labels.excerpts import read_between
from contact_rig_data.labels.view import Item
from contact_rig_data.recording import Recording

TimeWindow = tuple[int, int]
"""The earliest and the latest time that an event may be snapped to, in nanoseconds."""

# Where force or touch is sensed, with the most direct first. The first that shows an edge is used.
_SUBJECTS = ("fingertip", "tool", "arm")

# A rise compares the mean load over this long on either side, which averages noise out.
_AVERAGING_NS = 15 * MILLISECOND
# The line is fitted to this much of the signal, so that it sees the level before the corner. As
# much is read on each side of the window.
_FIT_NS = 150 * MILLISECOND
# Clear rises that are further apart than this belong to different edges.
_BETWEEN_EDGES_NS = 150 * MILLISECOND

# A clear rise is more than this many standard deviations of its noise, so that noise makes no edge.
_MIN_RISE_SIGMAS = 8.0
# It is also more than the steepest rise in the window divided by this, so that a ripple beside the
# true edge is passed over.
_STEEPEST_RISE_DIVISOR = 3
# It is also more than the detectors' least force or torque divided by this. That is less than they
# ask for, because a person has said that there is an event.
_DETECTOR_THRESHOLD_DIVISOR = 4

# For Gaussian noise, the standard deviation is this many times the median size of the steps
# between samples: 1 / (0.6745 * sqrt(2)).
_SIGMA_PER_MEDIAN_STEP = 1.05
# A quantised signal that mostly repeats its value has a median step of zero. Its noise is then
# taken as its smallest step divided by this, which is near the sqrt(12) of rounding error.
_QUANTUM_PER_SIGMA = 3

# A channel with fewer samples than this in the window is too sparse to show an edge.
_MIN_SAMPLES = 12
# The resting level is the median of this many first samples, which one spike cannot move.
_RESTING_SAMPLES = 5
# The line is fitted to at least this many samples, however slow the channel.
_MIN_FIT_SAMPLES = 6
# At most about this many corners are tried, which bounds the fit's time and memory.
_MAX_CORNERS = 400


def nearest_proposal(item: Item, items: Iterable[Item], window: TimeWindow) -> Event | None:
    """Return the proposal in a window that is nearest to an item, or None if there is none.

    It is of the item's kind, and of its hand if it names one. A proposal that the reviewer has
    rejected is passed over, as is one that another mark has been snapped to.

    Args:
        item: The event to be snapped.
        items: All that the reviewer sees.
        window: Where to look.
    """
    first_ns, last_ns = window
    same_kind = [other for other in items if other.event.kind == item.event.kind]
    taken_ns = {
        other.event.time_ns
        for other in same_kind
        if other.source == "marked" and other.status == "accepted" and other != item
    }
    candidates = [
        other.event
        for other in same_kind
        if other.source == "proposed"
        and other.status != "rejected"
        and item.event.hand in ("", other.event.hand)
        and first_ns <= other.event.time_ns <= last_ns
        and other.event.time_ns not in taken_ns
    ]
    return min(candidates, key=lambda event: abs(event.time_ns - item.event.time_ns), default=None)


def find_edge(recording: Recording, event: Event, window: TimeWindow) -> int | None:
    """Return the time of the signal's edge in a window that is nearest to an event.

    The edge of an onset or a regrasp is where a load begins to rise. That of a release is where it
    has finished falling. Little more than the window is read.

    Returns:
        The time in nanoseconds. None if nothing stands out of the noise, and for a slip, which has
        no edge of its own.
    """
    rig = recording.rig
    touch_channels = rig.where(lambda spec: spec.is_touch and not spec.is_image)
    names = [
        name
        for name, channel in touch_channels.items()
        if event.hand in ("", channel.hand) and name not in rig.events.ignore
    ]
    if event.kind == "slip" or not names or not recording.reader.span:
        return None
    first_ns, last_ns = window
    samples = read_between(recording, names, first_ns - _FIT_NS, last_ns + _FIT_NS)
    for subject in _SUBJECTS:
        edges_ns = []
        for name in names:
            spec = rig.channels[name].spec
            if spec.subject != subject:
                continue
            edge_ns = _channel_edge(samples[name], spec, event, window, _least_rise(rig, subject))
            if edge_ns is not None:
                edges_ns.append(edge_ns)
        if edges_ns:
            # A contact begins with the first finger, and ends with the last.
            return max(edges_ns) if event.kind == "release" else min(edges_ns)
    return None


def _least_rise(rig: Rig, subject: str) -> float:
    """Return the least rise that counts, in N for a tool and Nm for an arm. A pad has no least."""
    thresholds = {"tool": rig.events.min_force_n, "arm": rig.events.min_torque_nm}
    return thresholds.get(subject, 0.0) / _DETECTOR_THRESHOLD_DIVISOR


def _channel_edge(
    samples: Samples, spec: KindSpec, event: Event, window: TimeWindow, least_rise: float
) -> int | None:
    """Return the time of one channel's edge that is nearest to an event, if it has one."""
    # Negated times turn a release into an onset.
    direction = -1 if event.kind == "release" else 1

    values = samples.field(spec.groups[0])
    mostly_finite_columns = 2 * np.isfinite(values).sum(axis=0) > len(values)
    values = values[:, mostly_finite_columns]
    finite_rows = np.isfinite(values).all(axis=1)
    times_ns, rows = np.unique(direction * samples.time_ns[finite_rows], return_index=True)
    if len(times_ns) < _MIN_SAMPLES or not values.shape[1]:
        return None
    values = values[finite_rows][rows]

    change = values - np.median(values[:_RESTING_SAMPLES], axis=0)
    load = change.sum(axis=1) if spec.quantity == "taxels" else np.linalg.norm(change, axis=1)
    first_ns, last_ns = sorted(direction * time_ns for time_ns in window)
    near_ns = direction * event.time_ns
    onset_ns = _start_of_rise(times_ns, load, least_rise, (first_ns, last_ns), near_ns)
    return None if onset_ns is None else direction * onset_ns


def _start_of_rise(
    times_ns: Times, load: Floats, least_rise: float, window: TimeWindow, near_ns: int
) -> int | None:
    """Return when the clear rise nearest to ``near_ns`` begins, if that is within the window.

    Args:
        times_ns: (N,) strictly ascending.
        load: (N,) the load at those times.
        least_rise: In the load's unit. A smaller rise is never clear.
        window: Where to look.
        near_ns: The time that was marked.
    """
    first_ns, last_ns = window
    period_ns = np.median(np.diff(times_ns))
    averaged_count = int(np.clip(_AVERAGING_NS // period_ns, 2, len(times_ns) // 4))
    # Convolution reverses the kernel, so its first half weighs the later samples.
    after_minus_before = np.repeat([1.0, -1.0], averaged_count) / averaged_count
    rise = np.convolve(load, after_minus_before, "valid")
    rise_times_ns = times_ns[averaged_count : averaged_count + len(rise)]
    rise[(rise_times_ns < first_ns) | (rise_times_ns > last_ns + _AVERAGING_NS)] = 0

    rise_sigma = _noise_sigma(load) * np.sqrt(2 / averaged_count)
    threshold = max(_MIN_RISE_SIGMAS * rise_sigma, least_rise, rise.max() / _STEEPEST_RISE_DIVISOR)
    clear = np.flatnonzero(rise > threshold)
    if not len(clear):
        return None
    since_previous_ns = np.diff(rise_times_ns[clear], prepend=rise_times_ns[0] - SECOND)
    edge_starts = clear[since_previous_ns > _BETWEEN_EDGES_NS]
    nearest = edge_starts[np.abs(rise_times_ns[edge_starts] - near_ns).argmin()]

    # The fit ends with the last sample that went into that rise.
    stop = nearest + 2 * averaged_count
    start = int(np.searchsorted(times_ns, times_ns[stop - 1] - _FIT_NS))
    start = max(min(start, stop - _MIN_FIT_SAMPLES), 0)
    corner_ns = _fit_corner(times_ns[start:stop], load[start:stop])
    return corner_ns if first_ns <= corner_ns <= last_ns else None


def _noise_sigma(load: Floats) -> float:
    """Estimate the standard deviation of a load's noise, from the steps between its samples."""
    steps = np.abs(np.diff(load))
    sigma = _SIGMA_PER_MEDIAN_STEP * float(np.median(steps))
    mostly_repeats = (steps == 0).mean() > 0.5
    if mostly_repeats and steps.any():
        quantum = float(steps[steps > 0].min())
        return max(sigma, quantum / _QUANTUM_PER_SIGMA)
    return sigma


def _fit_corner(times_ns: Times, load: Floats) -> int:
    """Return the corner of the level-then-rising line that fits a load best, in least squares.

    Each candidate corner gives a ramp, which is zero before it. The best is the ramp that
    correlates most with the load.
    """
    candidates = slice(None, -1, 1 + len(times_ns) // _MAX_CORNERS)
    times_s = (times_ns - times_ns[0]) / SECOND
    ramps = np.maximum(times_s - times_s[candidates, None], 0)
    ramps -= ramps.mean(axis=1, keepdims=True)
    correlations = ramps @ load / np.linalg.norm(ramps, axis=1)
    return int(times_ns[candidates][correlations.argmax()])
