"""Checks for an axis, a joint or a taxel that sticks while the channel's others stay noisy.

Three things stand still too, and are no fault: an axis that the sensor never has, an encoder of
coarse counts at rest, and a taxel with a dead band. So a column's hold is a dead axis only if:

1. The column is noisy at other times, even while nothing touches it.
2. A third of the noisy columns never stand still. Of a sensor that is always noisy, one is enough.
3. The hold is too long to be chance, and no earlier check has masked it.
4. The column is lively right up to the hold, and does not come gently to rest. The channel is read
   again to see that.

The numbers in this file were chosen by judgement. The fourth test was added because a resting joint
in a public recording was taken for a dead one.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from contact_rig import angles
from contact_rig.messages.columns import WRENCH_COLUMNS
from contact_rig.samples import Floats, Mask, Times, concatenate
from contact_rig.spans import covered, lengths, merged, spans_of
from contact_rig.units import MILLISECOND, SECOND
from contact_rig.wording import listed
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import MAX_NAMES_IN_MESSAGE, Finding
from contact_rig_data.checks.measure.stuck_columns import MIN_HOLD_REPEATS
from contact_rig_data.checks.track import (
    NOISY_REVERSAL_SHARE,
    ChannelTrack,
    ColumnActivity,
    SampleFlag,
)
from contact_rig_data.recording import Recording

# A hold must be less likely than this, given how often the column normally repeats its value.
_MAX_CHANCE = 1e-15
# It must also last this long.
_MIN_HOLD_NS = 250 * MILLISECOND

# Noise of under one count repeats more than this share of samples, and may rest for any time.
_MAX_REPEAT_SHARE = 0.35
# In a kind that is always noisy, a column counts as noisy if more than this share of its changes
# reverse. That is less than for other kinds, since the noise may have been filtered.
_FILTERED_REVERSAL_SHARE = 0.05
# An encoder's noise shows in motion if more than this share of its changes of speed reverse,
_MIN_ROUGH_SHARE = 0.4
# and if they are this many times the channel's finest step. Coarse counts alone give one or two.
_MIN_ROUGHNESS_STEPS = 8
# Coarse counts also repeat whenever their joint slows down. Fine noise repeats at most this share.
_MAX_FINE_REPEAT_SHARE = 0.005
# A column must have been alive for this long while nothing was touched.
_MIN_ALIVE_NS = 300 * MILLISECOND

# This many samples on either side of a hold tell whether the column was lively there.
_EDGE_SAMPLES = 40
# Fewer samples than this tell nothing.
_MIN_EDGE_SAMPLES = 10
# A joint that comes to rest has slowed to less than this,
_STOPPING_SPEED_RAD_S = 0.05
# as measured over this many intervals beside the hold.
_SPEED_INTERVALS = 3


class _SuspectHold(NamedTuple):
    """A run of rows, from ``first`` up to ``end``, in which a column repeats one value."""

    column: str
    first: int
    end: int
    repeats: int
    value: float


def check_dead_axes(track: ChannelTrack, evidence: Evidence) -> Iterator[Finding]:
    """Report and mask the stretches in which some of a channel's columns are dead."""
    context = evidence.context
    noisy = _noisy_columns(track)
    never_held_count = sum(not len(activity.holds) for activity in noisy)
    if not never_held_count:
        return
    if 3 * never_held_count < len(noisy) and not track.channel.spec.always_noisy:
        return
    # Sensors of one, two or three axes exist, but none that measures five of a wrench's six.
    if track.channel.spec.quantity == "wrench" and never_held_count == len(WRENCH_COLUMNS) - 1:
        yield from _axis_dead_throughout(track, context)

    is_unmasked = ~context.is_masked(track.name, track.time_ns)
    suspects = _suspect_holds(track, noisy, is_unmasked, context)
    if not suspects:
        return
    edges = _HoldEdges(evidence.recording, track, suspects)
    dead = [hold for hold in suspects if edges.are_lively(hold)]

    # Holds that overlap make one stretch. Stretches with the same dead columns share a finding.
    runs_by_names: dict[tuple[str, ...], list[tuple[int, int]]] = {}
    for first, end in merged(spans_of((hold.first, hold.end) for hold in dead)).tolist():
        names = tuple(
            f"{hold.column} at {hold.value:.4g}" for hold in dead if first <= hold.first < end
        )
        runs_by_names.setdefault(names, []).append((first, end))
    for names, runs in runs_by_names.items():
        is_dead = track.mask_of_runs(spans_of(runs)) & is_unmasked
        yield from _report(track, names, is_dead, context)


def _report(
    track: ChannelTrack, names: Sequence[str], is_dead: Mask, context: CheckContext
) -> list[Finding]:
    text = f"It is stuck ({listed(names, MAX_NAMES_IN_MESSAGE)}) while its other values stay noisy,"
    return context.weigh_loss(track, "dead_axis", track.spans_where(is_dead), text, mask=True)


def _axis_dead_throughout(track: ChannelTrack, context: CheckContext) -> Iterator[Finding]:
    """Report a column that holds one value from the start to the end."""
    for activity in track.activities:
        if activity.changes <= 1 and len(activity.holds) == 1:
            name = f"{activity.name} at {activity.hold_values[0]:.4g}"
            yield from _report(track, [name], track.mask_of_runs(activity.holds), context)


def _noisy_columns(track: ChannelTrack) -> list[ColumnActivity]:
    """Return the columns that show noise of their own outside their holds."""
    spec = track.channel.spec
    rough = [activity for activity in track.activities if activity.rough_share > _MIN_ROUGH_SHARE]
    finest_step = min((activity.smallest_step for activity in rough), default=math.inf)

    def is_noisy(activity: ColumnActivity) -> bool:
        if activity.changes < MIN_HOLD_REPEATS or activity.repeat_share > _MAX_REPEAT_SHARE:
            return False
        if spec.always_noisy:
            return activity.reversal_share > _FILTERED_REVERSAL_SHARE
        if spec.senses == "motion":
            return (
                activity.rough_share > _MIN_ROUGH_SHARE
                and activity.roughness > _MIN_ROUGHNESS_STEPS * finest_step
                and activity.repeat_share <= _MAX_FINE_REPEAT_SHARE
            )
        return activity.reversal_share > NOISY_REVERSAL_SHARE

    return [activity for activity in track.activities if is_noisy(activity)]


def _suspect_holds(
    track: ChannelTrack, noisy: list[ColumnActivity], is_unmasked: Mask, context: CheckContext
) -> list[_SuspectHold]:
    """Return the holds that neither chance, a dead band nor another finding explains."""
    is_free = ~track.has(SampleFlag.REPEATED)
    if track.channel.spec.is_touch:
        is_free &= ~covered(track.time_ns, context.near_contact)
    suspects = []
    for activity in noisy:
        if not len(activity.holds) or _rests_when_untouched(activity, track, is_free):
            continue
        repeat_chance = max(activity.repeat_share, 1 / activity.changes)
        is_unlikely = activity.hold_repeats * math.log(repeat_chance) < math.log(_MAX_CHANCE)
        is_long = lengths(activity.holds) * track.period_ns >= _MIN_HOLD_NS
        for index in np.flatnonzero(is_unlikely & is_long).tolist():
            first, end = activity.holds[index].tolist()
            if np.count_nonzero(is_unmasked[first:end]) >= MIN_HOLD_REPEATS:
                repeats = int(activity.hold_repeats[index])
                value = activity.hold_values[index]
                suspects.append(_SuspectHold(activity.name, first, end, repeats, value))
    return suspects


def _rests_when_untouched(activity: ColumnActivity, track: ChannelTrack, is_free: Mask) -> bool:
    """Return whether standing still is what a column does when nothing happens, as in a dead band.

    ``is_free`` marks the new samples that were taken while nothing was touched.
    """
    spec = track.channel.spec
    alive_count = np.count_nonzero(is_free & ~track.mask_of_runs(activity.holds))
    if spec.quantity == "wrench" and len(activity.holds) == 1:
        # A dead band would give a hold each time that a contact ends, so a little life is enough.
        return bool(alive_count < _MIN_EDGE_SAMPLES)
    if alive_count < MIN_HOLD_REPEATS or alive_count * track.period_ns < _MIN_ALIVE_NS:
        return True
    begins_still = activity.holds[0, 0] == 0
    may_be_normal = len(activity.holds) > 1 or (begins_still and not spec.always_noisy)
    return bool(may_be_normal and alive_count < np.count_nonzero(is_free) / 2)


class _HoldEdges:
    """Reads a channel again, and keeps the samples on either side of some holds."""

    def __init__(
        self, recording: Recording, track: ChannelTrack, holds: list[_SuspectHold]
    ) -> None:
        self._track = track
        self._good_rows = np.flatnonzero(~track.has(SampleFlag.REPEATED) & (track.reasons == 0))
        is_wanted = np.zeros(len(track), bool)
        for hold in holds:
            is_wanted[np.concatenate(self._rows_beside(hold))] = True
        blocks = []
        first = 0
        for _, block in recording.blocks([track.name]):
            blocks.append(block[is_wanted[first : first + len(block)]])
            first += len(block)
        self._kept_rows = np.flatnonzero(is_wanted)
        self._samples = concatenate(blocks)

    def are_lively(self, hold: _SuspectHold) -> bool:
        """Return whether a hold has a side with enough samples, and each such side is lively."""
        if hold.column not in self._samples.columns:
            return False
        column = self._samples.columns.index(hold.column)
        answers = []
        for rows in self._rows_beside(hold):
            samples = self._samples[self._kept_rows.searchsorted(rows)]
            values = samples.values[:, column]
            is_known = np.isfinite(values)
            if np.count_nonzero(is_known) >= _MIN_EDGE_SAMPLES:
                answers.append(self._is_lively(samples.time_ns[is_known], values[is_known], hold))
        return bool(answers) and all(answers)

    def _rows_beside(self, hold: _SuspectHold) -> list[Times]:
        """Return the good rows before a hold, and those after it, each with the nearest first."""
        before, after = self._good_rows.searchsorted([hold.first, hold.end])
        rows_before = self._good_rows[max(0, before - _EDGE_SAMPLES) : before]
        return [rows_before[::-1], self._good_rows[after : after + _EDGE_SAMPLES]]

    def _is_lively(self, time_ns: Times, values: Floats, hold: _SuspectHold) -> bool:
        """Return whether the samples on one side of a hold show that it is no gentle rest."""
        steps = np.diff(values)
        repeat_chance = (np.count_nonzero(steps == 0) + 1) / (len(steps) + 1)
        if repeat_chance > _MAX_REPEAT_SHARE:
            return False
        if hold.repeats * math.log(repeat_chance) > math.log(_MAX_CHANCE):
            return False
        spec = self._track.channel.spec
        if spec.always_noisy or spec.senses != "motion":
            return True
        elapsed_ns = int(time_ns[_SPEED_INTERVALS] - time_ns[0]) or SECOND
        speed = abs((values[_SPEED_INTERVALS] - values[0]) * SECOND / elapsed_ns)
        is_moving = speed > _STOPPING_SPEED_RAD_S * angles.per_radian(self._track.largest_position)
        return bool(is_moving or np.mean(steps[1:] * steps[:-1] < 0) > NOISY_REVERSAL_SHARE)
