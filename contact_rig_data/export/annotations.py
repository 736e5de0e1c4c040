"""An episode's labels: in full for its record, and from there frame by frame."""

from collections.abc import Iterable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from contact_rig.episodes import Episode, LabelledSpan, Remark
from contact_rig.events import EVENT_KINDS, Event
from contact_rig_data.export.grid import Grid
from contact_rig_data.export.layout import EVENT_FEATURES, FAILURE, SPAN_FEATURES, Layout
from contact_rig_data.labels import Labels
from contact_rig_data.labels.spans import clipped

Details = dict[str, Any]
_PLAIN = ("task", "object", "operator", "complete")
_WATCHDOG_LABELS = ("stopped", "slow", "unusable")


def episode_details(
    episode: Episode, grid: Grid, labels: Labels, with_notes: bool = False
) -> Details:
    """Spans are as reviewed; ``marked`` has them as the operator left them.

    Failures, flags and notes keep their times. Their words may name a person, and are there only
    ``with_notes``.
    """
    episode = episode if with_notes else _without_words(episode)
    key = episode.index, episode.start_ns
    marked = next(each for each in labels.marked_episodes if (each.index, each.start_ns) == key)
    events = labels.events, labels.proposed, labels.marked, labels.reviewed
    return {
        "episode": episode.index,
        **{name: getattr(episode, name) for name in _PLAIN},
        "start_ns": grid.start_ns,
        "end_ns": grid.stop_ns - 1,
        **{group: _spans(getattr(episode, group), grid) for group in SPAN_FEATURES},
        "contact_states": _spans(labels.contact_states, grid),
        "hand_states": {hand: _spans(spans, grid) for hand, spans in labels.hand_states.items()},
        "marked": {"outcome": marked.outcome}
        | {group: _spans(getattr(marked, group), grid) for group in SPAN_FEATURES},
        "events": {
            source: _events(found, grid)
            for source, found in zip(EVENT_FEATURES, events, strict=True)
        },
        **{name: _timed(getattr(episode, name), grid) for name in ("failures", "flags", "notes")},
    }


def _without_words(episode: Episode) -> Episode:
    return replace(
        episode,
        failures=tuple(replace(failure, text="") for failure in episode.failures),
        flags=tuple(map(_bare_remark, episode.flags)),
        notes=tuple(map(_bare_remark, episode.notes)),
    )


def _bare_remark(remark: Remark) -> Remark:
    """A flag's label may be free text too, so only the watchdog's own are kept."""
    if remark.label in _WATCHDOG_LABELS:
        return replace(remark, text="")
    return Remark("", remark.time_ns)


def _spans(spans: Iterable[LabelledSpan], grid: Grid) -> list[Details]:
    """``end_frame`` is the last frame of the span, and before ``start_frame`` if it has none."""
    return [
        asdict(s) | {"start_frame": grid.before(s.start_ns), "end_frame": grid.before(s.end_ns) - 1}
        for s in clipped(list(spans), grid.start_ns, grid.stop_ns)
    ]


def _timed(items: Iterable[Any], grid: Grid) -> list[Details]:
    return [asdict(item) | {"frame": grid.carrier(item.time_ns)} for item in items]


def _events(events: Iterable[Event], grid: Grid) -> list[Details]:
    inside = _timed((e for e in events if grid.start_ns <= e.time_ns < grid.stop_ns), grid)
    kept = ("kind", "time_ns", "end_ns", "frame", "confidence", "channels", "fingers", "hand")
    return [{key: event[key] for key in kept} for event in inside]


def labels_used(details: Details) -> dict[str, tuple[str, ...]]:
    """The labels of each group that an episode has."""
    used = {group: tuple(span["label"] for span in details[group]) for group in SPAN_FEATURES}
    return used | {"failure_causes": tuple(failure["cause"] for failure in details["failures"])}


def frame_labels(layout: Layout, details: Details, begin: int, end: int) -> dict[str, Any]:
    """The label features of the frames from ``begin`` up to ``end``."""
    found = {
        name: np.full(end - begin, -1, np.int64) for name in (*SPAN_FEATURES.values(), FAILURE)
    }
    for group, name in SPAN_FEATURES.items():
        for span in details[group]:
            rows = slice(max(0, span["start_frame"] - begin), max(0, span["end_frame"] + 1 - begin))
            found[name][rows] = layout.labels[group].index(span["label"])
    for failure in details["failures"]:
        if begin <= failure["frame"] < end:
            cause = layout.labels["failure_causes"].index(failure["cause"])
            found[FAILURE][failure["frame"] - begin] = cause
    for source, name in EVENT_FEATURES.items():
        found[name] = np.zeros((end - begin, len(EVENT_KINDS)), np.int64)
        for event in details["events"][source]:
            if begin <= event["frame"] < end:
                found[name][event["frame"] - begin, EVENT_KINDS.index(event["kind"])] += 1
    return found
