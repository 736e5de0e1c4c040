"""Checks of the values themselves: damage, NaN, saturation, the implausible, and lost tracking.

Most of these faults show in a single sample, so live frames reject it too. Here they are gathered
into findings, and plateaus and absent columns are added, which only the whole recording shows.

The numbers in this file were chosen by judgement.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from contact_rig.samples import Mask
from contact_rig.spans import Spans, lengths, merged, runs
from contact_rig.wording import listed
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import MAX_NAMES_IN_MESSAGE, Finding, error_if
from contact_rig_data.checks.measure.pace import missing_spans
from contact_rig_data.checks.rules.jumps import placeholder_origins
from contact_rig_data.checks.track import ChannelTrack, SampleFlag
from contact_rig_sync.validity.unusable import UnusableReason

# A joint that goes absent at least this often may have a publisher of its own on a shared topic.
_MIN_TURNS = 10
# Such a joint may start late or end early by this many of its own periods.
_RAGGED_PERIODS = 3


def mask_rejected_samples(track: ChannelTrack, evidence: Evidence) -> Iterable[Finding]:
    """Mask every sample that live frames reject too. Other checks make the findings on them."""
    is_rejected = (track.reasons != 0) | track.has(SampleFlag.DAMAGED)
    evidence.context.mask(track.name, track.spans_where(is_rejected))
    return []


def check_damage(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report messages and images that cannot be decoded."""
    spans = track.spans_where(track.has(SampleFlag.DAMAGED))
    yield from evidence.context.weigh_loss(track, "damaged", spans, "Damage hides {amount}")


def check_absent_values(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report columns that never have a value, and those that lack one at times."""
    spec = track.channel.spec
    context = evidence.context
    if spec.is_image:
        return
    is_always_absent = np.asarray(track.absent.all(axis=0))
    if is_always_absent.all():
        context.mask(track.name, track.whole_spans())
        yield Finding("error", "nan", track.name, "None of its messages holds a value.")
        return
    yield from _missing_columns(track, is_always_absent)

    absences = _absences_by_column(track, is_always_absent)
    present = tuple(track.columns[index] for index in np.flatnonzero(~is_always_absent))
    needed_columns = set(spec.needed_columns(present))
    needed = {name: spans for name, spans in absences.items() if name in needed_columns}
    optional = {name: spans for name, spans in absences.items() if name not in needed_columns}
    if needed:
        spans, text = _join_absences(needed)
        # An absent joint leaves a gap in its own timeline only, and the other joints stay good.
        yield from context.weigh_loss(track, "nan", spans, text, mask=not spec.per_joint)
    if optional:
        spans, text = _join_absences(optional)
        yield from context.warn(track, "nan", spans, text)


def check_saturation(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report values at the rig file's limits, and plateaus below those that look like clipping."""
    context = evidence.context
    if track.channel.spec.is_sound:
        # The click of a contact often clips, and still tells its time.
        spans = track.spans_where(track.has(SampleFlag.CLIPPED))
        yield from context.warn(track, "saturated", spans, "It clips")
        return
    is_at_limit = track.is_unusable(UnusableReason.SATURATED)
    spans = track.spans_where(is_at_limit)
    text = "It is at its saturation limit in {amount}"
    yield from context.weigh_loss(track, "saturated", spans, text, mask=True)

    plateaus = [plateau for plateau in track.plateaus if not is_at_limit[plateau.rows[:, 0]].all()]
    if plateaus:
        names = [f"{plateau.column} at {plateau.value:.6g}" for plateau in plateaus]
        is_clipped = track.mask_of_runs(np.vstack([plateau.rows for plateau in plateaus]))
        spans = track.spans_where(is_clipped)
        text = f"It clips ({listed(names, MAX_NAMES_IN_MESSAGE)}) in {{amount}}"
        yield from context.weigh_loss(track, "saturated", spans, text, mask=True)


def check_implausible_values(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Fail an episode for even one impossible value, which would ruin a dataset's statistics."""
    peaks = track.implausible_peaks
    names = [f"{column} at {peaks[column]:.3g}" for column in track.columns if column in peaks]
    spans = track.spans_where(track.is_unusable(UnusableReason.IMPLAUSIBLE))
    text = (
        f"It reads beyond anything physical ({listed(names, MAX_NAMES_IN_MESSAGE)}) in {{amount}}"
    )
    yield from evidence.context.fail_episodes(track, "implausible", spans, text, mask=True)


def check_lost_tracking(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report poses and hands that hold what a tracker sends when it sees nothing."""
    is_lost = track.is_unusable(UnusableReason.LOST)
    if not track.channel.spec.per_joint:  # The placeholders of joints are reported as zeros.
        is_lost |= placeholder_origins(track)
    if track.channel.spec.quantity == "pose":
        text = "It is at exactly the origin, or its quaternion is no rotation, in {amount}"
    else:
        text = "It has all its keypoints at zero in {amount}"
    spans = track.spans_where(is_lost)
    yield from evidence.context.weigh_loss(track, "lost", spans, text, mask=True)


def _missing_columns(track: ChannelTrack, is_always_absent: Mask) -> Iterator[Finding]:
    """Report joints and axes that never have a value.

    A whole group that is absent, such as all efforts or all torques, is no fault.
    """
    # A column's name is a group and an item, such as ``position.elbow`` or ``force.x``.
    parts = [name.partition(".")[::2] for name in track.columns]
    present = {parts[index] for index in np.flatnonzero(~is_always_absent)}
    if track.channel.spec.per_joint:
        joints = track.channel.joints or dict.fromkeys(item for _, item in parts)
        present_joints = {item for _, item in present}
        missing = [joint for joint in joints if joint not in present_joints]
        is_serious = track.channel.joints is not None
    else:
        present_groups = {group for group, _ in present}
        missing = [
            f"{group}.{item}"
            for group, item in parts
            if group in present_groups and (group, item) not in present
        ]
        is_serious = track.channel.spec.quantity != "taxels"  # A pad need not fill its grid.
    if missing:
        text = f"It never has a value for {listed(missing, MAX_NAMES_IN_MESSAGE)}."
        yield Finding(error_if(is_serious), "missing", track.name, text)


def _absences_by_column(track: ChannelTrack, is_always_absent: Mask) -> dict[str, Spans]:
    """Return the spans in which each column lacks a value, for those that lack one at times."""
    # Columns that are absent together share their spans. A contact map has thousands of them.
    spans_by_patterns: dict[bytes, Spans] = {}
    absences = {}
    for column in np.flatnonzero(track.absent.any(axis=0) & ~is_always_absent).tolist():
        patterns = track.absent[:, column].tobytes()
        if patterns not in spans_by_patterns:
            spans_by_patterns[patterns] = _absent_spans(track, column)
        if len(spans_by_patterns[patterns]):
            absences[track.columns[column]] = spans_by_patterns[patterns]
    return absences


def _join_absences(absences: dict[str, Spans]) -> tuple[Spans, str]:
    """Return the spans in which any of some columns is absent, and the start of a message."""
    text = f"It has no finite value of {listed(absences, MAX_NAMES_IN_MESSAGE)} in {{amount}}"
    return merged(np.vstack(list(absences.values()))), text


def _absent_spans(track: ChannelTrack, column: int) -> Spans:
    """Return the spans in which one column has no value although it should."""
    per_joint = track.channel.spec.per_joint
    is_intact = ~track.has(SampleFlag.DAMAGED)
    if per_joint and track.channel.may_pause:
        # A command may name only some joints. The others keep the command that they had.
        is_empty_pattern = np.asarray(track.absent.all(axis=1))
        return track.spans_where(is_empty_pattern[track.pattern] & is_intact)
    is_absent = track.absent[track.pattern, column] & is_intact
    if not per_joint or not _has_own_publisher(track, column, is_absent):
        return track.spans_where(is_absent)

    # The joint is rightly absent from the others' messages, so look for gaps in its own.
    own_ns = track.time_ns[~is_absent & is_intact]
    ends = np.array([[track.time_ns.min(), own_ns.min()], [own_ns.max(), track.time_ns.max()]])
    is_long = lengths(ends) > _RAGGED_PERIODS * np.median(np.diff(own_ns))
    return np.vstack([missing_spans(own_ns), ends[is_long]])


def _has_own_publisher(track: ChannelTrack, column: int, is_absent: Mask) -> bool:
    """Return whether a joint takes turns with others on its topic.

    It does if it comes and goes often, and most messages without it hold joints that never come
    with it.
    """
    if len(runs(is_absent)) < _MIN_TURNS:
        return False
    patterns_with_it = track.absent[~track.absent[:, column]]
    never_comes_with_it = patterns_with_it.all(axis=0)
    pattern_holds_others = np.asarray((~track.absent[:, never_comes_with_it]).any(axis=1))
    others_count = np.count_nonzero(pattern_holds_others[track.pattern[is_absent]])
    return bool(others_count > np.count_nonzero(is_absent) / 2)
