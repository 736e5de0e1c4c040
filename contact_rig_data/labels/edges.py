"""Where a signal bends, near a time that a person gave."""

import numpy as np

from contact_rig.events import Event
from contact_rig.rig import KindSpec, Rig
from contact_rig.samples import Floats, Samples, Times
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.labels.excerpts import read_between
from contact_rig_data.recording import Recording

_SUBJECTS = ("fingertip", "tool", "arm")
"""Where force or touch is sensed, with the most direct first."""

_STEP_NS = 15 * MILLISECOND
_LEAD_NS = 150 * MILLISECOND
_PAUSE_NS = 150 * MILLISECOND
_SIGMAS = 8.0


def find_edge(
    recording: Recording, event: Event, window: tuple[int, int]
) -> tuple[int, str] | None:
    """The time and the channel of the edge in ``window`` that is nearest to ``event``.

    An onset is where a load begins to rise, and a release where it has fallen. None if nothing
    stands out of the noise, and for a slip, which has no edge of its own. Only the window is read.
    """
    rig, kind, hand = recording.rig, event.kind, event.hand
    names = [
        name
        for name, channel in rig.where(lambda spec: spec.is_touch and not spec.is_image).items()
        if hand in ("", channel.hand) and name not in rig.events.ignore
    ]
    if kind == "slip" or not names or not recording.reader.span:
        return None
    read = read_between(recording, names, window[0] - _LEAD_NS, window[1] + _LEAD_NS)
    for subject in _SUBJECTS:
        found = []
        for name in (name for name in names if rig.channels[name].spec.subject == subject):
            spec = rig.channels[name].spec
            time_ns = _edge(read[name], spec, event, window, _floor(rig, subject))
            found += [] if time_ns is None else [(time_ns, name)]
        if found:  # A contact begins with the first finger, and ends with the last.
            return max(found) if kind == "release" else min(found)
    return None


def _floor(rig: Rig, subject: str) -> float:
    floors = {"tool": rig.events.min_force_n, "arm": rig.events.min_torque_nm}
    return floors.get(subject, 0.0) / 4


def _edge(
    samples: Samples, spec: KindSpec, event: Event, window: tuple[int, int], floor: float
) -> int | None:
    """A release is an onset, with time running backwards."""
    sign = -1 if event.kind == "release" else 1
    values = samples.field(spec.groups[0])
    values = values[:, 2 * np.isfinite(values).sum(axis=0) > len(values)]
    valid = np.isfinite(values).all(axis=1)
    times, rows = np.unique(sign * samples.time_ns[valid], return_index=True)
    if len(times) < 12 or not values.shape[1]:
        return None
    values = values[valid][rows]
    change = values - np.median(values[:5], axis=0)
    load = change.sum(axis=1) if spec.quantity == "taxels" else np.linalg.norm(change, axis=1)
    low_ns, high_ns = sorted(sign * time_ns for time_ns in window)
    foot_ns = _foot(times, load, floor, (low_ns, high_ns), sign * event.time_ns)
    return None if foot_ns is None else sign * foot_ns


def _foot(
    times: Times, load: Floats, floor: float, window: tuple[int, int], near_ns: int
) -> int | None:
    """The start of the nearest rise that is clear of the noise and a third of the steepest."""
    width = int(np.clip(_STEP_NS // np.median(np.diff(times)), 2, len(times) // 4))
    rise = np.convolve(load, np.repeat([1.0, -1.0], width) / width, "valid")
    steps = np.abs(np.diff(load))
    grain = steps[steps > 0].min() / 3 if (steps == 0).mean() > 0.5 and steps.any() else 0.0
    noise = max(1.05 * float(np.median(steps)), grain) * np.sqrt(2 / width)
    centres = times[width : width + len(rise)]
    rise[(centres < window[0]) | (centres > window[1] + _STEP_NS)] = 0
    clear = np.flatnonzero(rise > max(_SIGMAS * noise, floor, rise.max() / 3))
    if not len(clear):
        return None
    begins = clear[np.diff(centres[clear], prepend=centres[0] - SECOND) > _PAUSE_NS]
    stop = begins[np.abs(centres[begins] - near_ns).argmin()] + 2 * width
    start = int(np.searchsorted(times, times[stop - 1] - _LEAD_NS))
    start = max(min(start, stop - 6), 0)
    foot_ns = _hinge(times[start:stop], load[start:stop])
    return foot_ns if window[0] <= foot_ns <= window[1] else None


def _hinge(times: Times, load: Floats) -> int:
    """The corner of the level-then-rising line that fits best, in least squares."""
    seconds = (times - times[0]) / SECOND
    ramps = np.maximum(seconds - seconds[: -1 : 1 + len(times) // 400, None], 0)
    ramps -= ramps.mean(axis=1, keepdims=True)
    fit = ramps @ load / np.linalg.norm(ramps, axis=1)
    return int(times[: -1 : 1 + len(times) // 400][fit.argmax()])
