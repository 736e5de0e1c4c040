"""Measures whether force, touch and video each change when a contact begins or ends.

We take the range of a channel's level in a short window around each event, and compare it with the
range in the quietest windows of the recording. The channel *shows* the event if it stands out.

The numbers in this file were chosen by judgement.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from contact_rig.events import Event
from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.track import ChannelTrack

# A window reaches this far to each side of an event.
EVENT_REACH_NS = 100 * MILLISECOND
# For a slow channel it reaches this many samples instead.
_REACH_SAMPLES = 3
# So many windows, spread over the recording, show what range the level usually has.
_SURVEY_WINDOWS = 2000
# This quantile of their ranges is that of a quiet moment.
_QUIET_QUANTILE = 0.1
# An event's range must be this many times the quiet one.
_MIN_RANGE_RATIO = 2.0
# The range of a few noisy samples varies a lot. So the ratio rises by this number over the number
# of samples in a window.
_FEW_SAMPLES = 12


@dataclass(frozen=True, eq=False)
class EventWitness:
    """What one channel shows of the E events in ``CheckContext.onsets_and_releases``.

    Attributes:
        covered: (E,) whether it could have shown the event: it has samples then, and the event is
            not another hand's.
        shown: (E,) whether it did.
    """

    covered: Mask
    shown: Mask


def find_witnesses(
    tracks: Mapping[str, ChannelTrack], context: CheckContext
) -> dict[str, EventWitness]:
    """Return what each force, touch and camera channel with any data shows of the events."""
    names = context.rig.where(lambda spec: spec.is_touch or spec.quantity == "colour")
    return {
        name: _witness(track, context.onsets_and_releases)
        for name, track in tracks.items()
        if name in names and np.isfinite(track.level).any()
    }


def _witness(track: ChannelTrack, events: list[Event]) -> EventWitness:
    time_ns, level = track.level_over_time()
    reach_ns = round(max(EVENT_REACH_NS, _REACH_SAMPLES * track.period_ns))

    survey_ns = time_ns[np.linspace(0, len(time_ns) - 1, _SURVEY_WINDOWS).astype(int)]
    usual_ranges = _ranges_around(survey_ns, time_ns, level, reach_ns)
    usual_ranges = usual_ranges[~np.isnan(usual_ranges)]
    quiet_range = np.quantile(usual_ranges, _QUIET_QUANTILE) if len(usual_ranges) else 0

    event_ns = np.array([event.time_ns for event in events], np.int64)
    event_ranges = _ranges_around(event_ns, time_ns, level, reach_ns)
    hand = track.channel.hand
    is_own = np.array([not hand or event.hand in ("", hand) for event in events], bool)
    min_ratio = _MIN_RANGE_RATIO + _FEW_SAMPLES * track.period_ns / (2 * reach_ns)
    return EventWitness(
        covered=is_own & ~np.isnan(event_ranges),
        shown=is_own & (event_ranges > min_ratio * quiet_range),
    )


def _ranges_around(centres_ns: Times, time_ns: Times, level: Floats, reach_ns: int) -> Floats:
    """Return the level's range in a window around each centre. NaN for under two samples."""
    bounds = np.searchsorted(time_ns, centres_ns[:, None] + [-reach_ns, reach_ns]).tolist()
    ranges = [np.ptp(level[first:end]) if end - first > 1 else np.nan for first, end in bounds]
    return np.array(ranges, np.float64)
