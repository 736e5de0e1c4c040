"""Findings on the values: NaN, columns that never come, saturation, and the implausible."""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Mask
from contact_rig.spans import Spans, lengths, merged, runs
from contact_rig.wording import listed
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding, error_if
from contact_rig_data.checks.jumps import stand_ins
from contact_rig_data.checks.timing import holes
from contact_rig_data.checks.track import Flag, Track
from contact_rig_sync.validity.unusable import UnusableReason

# A joint that comes back this often has a publisher of its own on a shared topic.
_TAKING_TURNS = 10
_MOST_NAMED = 3


def absences(track: Track, context: Context) -> Iterator[Finding]:
    """A field that is absent throughout is no fault, but part of one is."""
    if track.channel.spec.is_image:
        return
    never = np.asarray(track.absent.all(axis=0))
    if never.all():
        context.mask(track.name, track.where(np.ones(len(track), bool)))
        yield Finding("error", "nan", track.name, "None of its messages holds a value.")
        return
    yield from _never_there(track, never)
    at_times = np.flatnonzero(track.absent.any(axis=0) & ~never)
    faulty: dict[str, Spans] = {}
    known: dict[bytes, Spans] = {}
    for column in at_times.tolist():
        key = track.absent[:, column].tobytes()
        known[key] = known[key] if key in known else _lacking(track, column)
        if len(known[key]):
            faulty[track.columns[column]] = known[key]
    present = tuple(name for name, gone in zip(track.columns, never, strict=True) if not gone)
    needed = set(track.channel.spec.needed_columns(present))
    for is_needed in (True, False):
        names = [name for name in faulty if (name in needed) == is_needed]
        if not names:
            continue
        text = f"It has no finite value of {listed(names, _MOST_NAMED)} in {{amount}}"
        spans = merged(np.vstack([faulty[name] for name in names]))
        if is_needed:
            # A joint that is absent leaves a gap in its own timeline, and the others stay good.
            masks = not track.channel.spec.per_joint
            yield from context.loss(track, "nan", spans, text, masks)
        else:
            fault = Fault("nan", track.name, spans, text, np.inf, np.inf, track.amount)
            yield from context.weigh(fault)


def _never_there(track: Track, never: Mask) -> Iterator[Finding]:
    parts = [name.partition(".")[::2] for name in track.columns]
    present = {part for part, gone in zip(parts, never, strict=True) if not gone}
    if track.channel.spec.per_joint:
        wanted = track.channel.joints or dict.fromkeys(item for _, item in parts)
        lost = [joint for joint in wanted if joint not in {item for _, item in present}]
        serious = track.channel.joints is not None
    else:
        fields = {field for field, _ in present}
        lost = [".".join(part) for part in parts if part not in present and part[0] in fields]
        serious = track.channel.spec.quantity != "taxels"  # A pad need not fill its grid.
    if lost:
        text = f"It never has a value for {listed(lost, _MOST_NAMED)}."
        yield Finding(error_if(serious), "missing", track.name, text)


def _lacking(track: Track, column: int) -> Spans:
    """When one column has no value although it should."""
    sound = ~track.has(Flag.DAMAGED)
    absent = track.absent[track.pattern, column] & sound
    if track.channel.may_pause and track.channel.spec.per_joint:
        # A command may name only some joints. The others keep the command that they had.
        is_empty = np.asarray(track.absent.all(axis=1))
        return track.where(is_empty[track.pattern] & sound)
    rows = runs(absent)
    if not track.channel.spec.per_joint or not _takes_turns(track, column, absent, len(rows)):
        return track.where(absent)
    times = track.time_ns[~absent & sound]
    edges = np.array([[track.time_ns.min(), times.min()], [times.max(), track.time_ns.max()]])
    return np.vstack([holes(times), edges[lengths(edges) > 3 * np.median(np.diff(times))]])


def _takes_turns(track: Track, column: int, absent: Mask, returns: int) -> bool:
    """Whether the messages without this column mostly hold columns that come only without it."""
    with_it = ~track.absent[~track.absent[:, column]].all(axis=0)
    holds_others = np.asarray((~track.absent[:, ~with_it]).any(axis=1))
    others = np.count_nonzero(holds_others[track.pattern[absent]])
    return returns >= _TAKING_TURNS and bool(2 * others > np.count_nonzero(absent))


def saturation(track: Track, context: Context) -> Iterator[Finding]:
    """Values at the rig's limits, and plateaus below them that look like clipping."""
    if track.channel.spec.is_sound:  # Clicks often clip, and keep their times.
        spans = track.where(track.has(Flag.CLIPPED))
        yield from context.weigh(Fault("saturated", track.name, spans, "It clips", np.inf, np.inf))
        return
    at_limit = track.is_unusable(UnusableReason.SATURATED)
    text = "It is at its saturation limit in {amount}"
    yield from context.loss(track, "saturated", track.where(at_limit), text, masks=True)
    plateaus = [p for p in track.plateaus if not at_limit[p.rows[:, 0]].all()]
    if plateaus:
        names = listed((f"{p.column} at {p.value:.6g}" for p in plateaus), _MOST_NAMED)
        spans = track.where(track.rows_mask(np.vstack([p.rows for p in plateaus])))
        text = f"It clips ({names}) in {{amount}}"
        yield from context.loss(track, "saturated", spans, text, masks=True)


def implausible(track: Track, context: Context) -> Iterator[Finding]:
    """A single one spoils its episode, and the statistics of any dataset that holds it."""
    peaks = track.wild_peaks
    names = listed((f"{c} at {peaks[c]:.3g}" for c in track.columns if c in peaks), _MOST_NAMED)
    text = f"It reads beyond anything physical ({names}) in {{amount}}"
    spans = track.where(track.is_unusable(UnusableReason.IMPLAUSIBLE))
    return context.weigh(Fault("implausible", track.name, spans, text, 0, 0, track.amount, True))


def lost(track: Track, context: Context) -> Iterator[Finding]:
    """Poses and hands that hold what a tracker sends when it sees nothing."""
    what = "has all its keypoints at zero"
    if track.channel.spec.quantity == "pose":
        what = "is at exactly the origin, or its quaternion is no rotation,"
    is_lost = track.is_unusable(UnusableReason.LOST)
    spans = track.where(is_lost if track.channel.spec.per_joint else is_lost | stand_ins(track))
    return context.loss(track, "lost", spans, f"It {what} in {{amount}}", masks=True)
