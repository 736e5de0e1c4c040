"""Whether force, touch and video each show something when the events say that it happened."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from contact_rig.events import Event
from contact_rig.samples import Floats, Mask, Times
from contact_rig.units import MILLISECOND
from contact_rig.wording import counted
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding, duration, error_if, unverified
from contact_rig_data.checks.track import Track

_REACH_NS = 100 * MILLISECOND
_REACH_SAMPLES = 3
_QUIET_SHARE = 0.1
_QUIET_WINDOWS = 2000
_STANDS_OUT = 2.0
# The range of a few noisy samples varies a lot, so it must stand out further.
_FEW_SAMPLES = 12
_ENOUGH = 3


@dataclass(frozen=True, eq=False)
class Witness:
    """For each onset and release: whether a channel could have shown it, and whether it did."""

    asked: Mask
    shown: Mask


def edges(context: Context) -> list[Event]:
    """The events that must show as a change."""
    return [event for event in context.contacts.events if event.kind in ("onset", "release")]


def witnesses(tracks: Mapping[str, Track], context: Context) -> dict[str, Witness]:
    """What each force, touch and camera channel shows of the events."""
    asked = context.rig.where(lambda spec: spec.is_touch or spec.quantity == "colour")
    able = {n: t for n, t in tracks.items() if n in asked and np.isfinite(t.level).any()}
    return {name: _witness(track, edges(context)) for name, track in able.items()}


def _witness(track: Track, events: list[Event]) -> Witness:
    """A change shows if the level's range around it is well beyond that of quiet moments."""
    rows = np.flatnonzero(np.isfinite(track.level))
    rows = rows[np.argsort(track.time_ns[rows], kind="stable")]
    times, level = track.time_ns[rows], track.level[rows].astype(np.float64)
    reach_ns = round(max(_REACH_NS, _REACH_SAMPLES * track.period_ns))
    spread = times[np.linspace(0, len(times) - 1, _QUIET_WINDOWS).astype(int)]
    usual = _ranges(times, level, spread, reach_ns)
    quiet = np.quantile(usual[~np.isnan(usual)], _QUIET_SHARE) if np.isfinite(usual).any() else 0
    found = _ranges(times, level, np.array([e.time_ns for e in events], np.int64), reach_ns)
    hand = track.channel.hand
    own = np.array([not hand or event.hand in ("", hand) for event in events], bool)
    factor = _STANDS_OUT + _FEW_SAMPLES * track.period_ns / (2 * reach_ns)
    return Witness(own & ~np.isnan(found), own & (found > factor * quiet))


def _ranges(times: Times, level: Floats, around: Times, reach_ns: int) -> Floats:
    bounds = np.searchsorted(times, around[:, None] + [-reach_ns, reach_ns]).tolist()
    return np.array([np.ptp(level[a:b]) if b - a > 1 else np.nan for a, b in bounds], np.float64)


def lineup(seen: Mapping[str, Witness], context: Context) -> Iterator[Finding]:
    """Events that no sense of touch confirms, and channels that confirm no event."""
    if not context.rig.where(lambda spec: spec.is_touch):
        return  # Such a rig senses no contacts, so it has none to line up.
    events = edges(context)
    touch = [w for name, w in seen.items() if context.rig.channels[name].spec.is_touch]
    if not events or not touch:
        reason = "no contact begins or ends in it" if touch else "it has no force or touch data"
        text = f"Events could not be compared with the session's signals: {reason}."
        yield unverified("events_unverified", None, text)
        return
    confirmed = np.any([witness.shown for witness in touch], axis=0)
    mostly = len(events) >= _ENOUGH and 2 * np.count_nonzero(confirmed) < len(events)
    lone = [event for event, shown in zip(events, confirmed, strict=True) if not shown]
    yield from _unconfirmed(lone, bool(mostly) and context.contacts.recorded, context)
    for name, witness in seen.items():
        asked = np.count_nonzero(witness.asked & confirmed)
        if asked and not witness.shown.any():
            text = (
                f"It shows none of the {counted(int(asked), 'event')} that other channels show. "
                "It may be out of reach of the contacts, or far out of step."
            )
            yield unverified("events_unseen", name, text)


def _unconfirmed(events: list[Event], serious: bool, context: Context) -> Iterator[Finding]:
    for episode in context.episodes:
        own = [event for event in events if episode.start_ns <= event.time_ns <= episode.end_ns]
        if own:
            text = (
                f"No force or touch channel changes within {duration(_REACH_NS)} of "
                f"{counted(len(own), 'event')}; the first is the {own[0].kind} at "
                f"{duration(own[0].time_ns - episode.start_ns)}."
            )
            spans = tuple((event.time_ns, event.time_ns) for event in own)
            yield Finding(
                error_if(serious), "event_unconfirmed", None, text, "episode", episode.index,
                *spans[0], spans=spans,
            )  # fmt: skip
