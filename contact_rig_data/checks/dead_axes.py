"""Findings on an axis, a joint or a taxel that sticks while the channel's others stay noisy.

These stand still too, and are no fault: an axis that a sensor never has, an encoder of coarse
counts at rest, and a taxel with a dead band. So a column must have shown noise of its own while
nothing touched it, it must be lively right up to its standstill, and a third of its fellows must
never stand still. Of a sensor that is always noisy, one is enough.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from contact_rig import angles
from contact_rig.rig import KindSpec
from contact_rig.samples import Floats, Mask, Times, concatenate
from contact_rig.spans import Spans, covered, lengths, merged, spans_of
from contact_rig.units import MILLISECOND, SECOND
from contact_rig.wording import listed
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.stuck import SHORTEST_HOLD, ColumnLife
from contact_rig_data.checks.track import Flag, Track
from contact_rig_data.recording import Recording

# A hold counts if the column's own habit of repeating values makes it this unlikely,
_CHANCE = 1e-15
# and if it lasts this long.
_SHORTEST_NS = 250 * MILLISECOND
# Noise of under one count repeats more often than this, and then rests for any length of time.
_MOST_REPEATS = 0.35
# White noise turns round at two changes in three. A sensor that is always noisy may be filtered.
_NOISY = 0.25
_NOISY_IF_FILTERED = 0.05
# An encoder's noise shows in motion if its changes of speed turn round this often,
_ROUGH = 0.4
# and are this many times the channel's finest step. Coarse counts alone give one or two.
_FINE = 8
# Coarse counts also repeat whenever their joint slows down, and fine noise less than this.
_MOST_FINE_REPEATS = 0.005
# A column must be alive for this long while nothing is touched.
_ALIVE_NS = 300 * MILLISECOND
# This many samples on either side of a hold tell whether the column was lively there.
_EDGE = 40
# In rad/s. A joint that comes to rest has slowed to less than this in its last samples.
_STOPPING_SPEED = 0.05
_MOST_NAMED = 3
_WRENCH_AXES = 6


def watched_columns(columns: tuple[str, ...], spec: KindSpec) -> list[int]:
    """The indices of the columns that each come from a sensing element of their own."""
    if spec.form != "numbers" or spec.may_hold or spec.tracked or spec.quantity == "pose":
        return []
    if spec.per_joint and spec.senses == "motion":
        return angles.angle_columns(columns, spec)
    return [i for i, c in enumerate(columns) if c.partition(".")[0] not in spec.optional_groups]


def dead_axes(recording: Recording, track: Track, context: Context) -> Iterator[Finding]:
    """Call it after the other findings on values: what those have masked is left to them."""
    steps = [life.least_step for life in track.lives if life.rough_share > _ROUGH]
    finest = min(steps, default=math.inf)
    lively = [life for life in track.lives if _is_noisy(life, track.channel.spec, finest)]
    never_still = [life for life in lively if not len(life.holds)]
    is_always_noisy = track.channel.spec.always_noisy
    if not never_still or (3 * len(never_still) < len(lively) and not is_always_noisy):
        return
    yield from _dead_throughout(track, never_still, context)
    is_free = ~track.has(Flag.REPEATED)
    if track.channel.spec.is_touch:
        is_free &= ~covered(track.time_ns, context.near_contact)
    unmasked = ~context.is_masked(track.name, track.time_ns)
    suspects = [
        (life, hold)
        for life in lively
        if len(life.holds) and not _rests_untouched(life, track, is_free)
        for hold in _improbable_holds(life, track)
        if np.count_nonzero(unmasked[slice(*life.holds[hold])]) >= SHORTEST_HOLD
    ]
    if not suspects:
        return
    edges = _Edges(recording, track, spans_of(life.holds[hold] for life, hold in suspects))
    stuck = []
    for life, hold in suspects:
        sides = edges.around(life.name, *life.holds[hold].tolist())
        if sides and all(_is_lively(*side, life.hold_counts[hold], track) for side in sides):
            stuck.append((f"{life.name} at {life.values[hold]:.4g}", life.holds[hold]))
    stretches: dict[tuple[str, ...], list[list[int]]] = {}
    for first, end in merged(spans_of(rows for _, rows in stuck)).tolist():
        names = tuple(name for name, rows in stuck if first <= rows[0] < end)
        stretches.setdefault(names, []).append([first, end])
    for names, rows in stretches.items():
        dead = track.rows_mask(np.array(rows)) & unmasked
        yield from _findings(track, names, dead, context)


def _findings(
    track: Track, names: Sequence[str], dead: Mask, context: Context
) -> Iterator[Finding]:
    text = f"It is stuck ({listed(names, _MOST_NAMED)}) while its other values stay noisy,"
    return context.loss(track, "dead_axis", track.where(dead), text, masks=True)


def _dead_throughout(
    track: Track, never_still: list[ColumnLife], context: Context
) -> Iterator[Finding]:
    """Sensors of one, two or three axes exist, but none that measures five of a wrench's six."""
    if track.channel.spec.quantity != "wrench" or len(never_still) != _WRENCH_AXES - 1:
        return
    for life in track.lives:
        if life.changes <= 1 and len(life.holds) == 1:
            name = f"{life.name} at {life.values[0]:.4g}"
            yield from _findings(track, [name], track.rows_mask(life.holds), context)


class _Edges:
    """The samples on either side of some runs of rows, for which the channel is read again."""

    def __init__(self, recording: Recording, track: Track, holds: Spans) -> None:
        self._track = track
        self._fresh = np.flatnonzero(~track.has(Flag.REPEATED) & (track.reasons == 0))
        wanted = np.zeros(len(track), bool)
        for first, end in holds.tolist():
            wanted[np.concatenate(self._sides(first, end))] = True
        self._rows = np.flatnonzero(wanted)
        blocks = []
        done = 0
        for _, block in recording.blocks([track.name]):
            blocks.append(block[wanted[done : done + len(block)]])
            done += len(block)
        self._samples = concatenate(blocks)

    def _sides(self, first: int, end: int) -> list[Times]:
        before, after = self._fresh.searchsorted([first, end])
        return [self._fresh[max(0, before - _EDGE) : before][::-1], self._fresh[after:][:_EDGE]]

    def around(self, column: str, first: int, end: int) -> list[tuple[Times, Floats]]:
        """A column's times and values on each side that has enough, the nearest first."""
        sides = []
        for rows in self._sides(first, end):
            samples = self._samples[self._rows.searchsorted(rows)]
            if column in samples.columns:
                values = samples.values[:, samples.columns.index(column)]
                known = np.isfinite(values)
                if np.count_nonzero(known) >= _EDGE // 4:
                    sides.append((samples.time_ns[known], values[known]))
        return sides


def _is_lively(time_ns: Times, values: Floats, hold_count: int, track: Track) -> bool:
    """Whether the samples beside a hold, the nearest first, show that it is no gentle rest."""
    steps = np.diff(values)
    habit = (np.count_nonzero(steps == 0) + 1) / (len(steps) + 1)
    if habit > _MOST_REPEATS or hold_count * math.log(habit) > math.log(_CHANCE):
        return False
    spec = track.channel.spec
    if spec.always_noisy or spec.senses != "motion":
        return True
    speed = abs((values[3] - values[0]) * SECOND / (int(time_ns[3] - time_ns[0]) or SECOND))
    is_moving = speed > _STOPPING_SPEED * angles.per_radian(track.largest_place)
    return bool(is_moving or np.mean(steps[1:] * steps[:-1] < 0) > _NOISY)


def _is_noisy(life: ColumnLife, spec: KindSpec, finest: float) -> bool:
    """``finest`` is the smallest change of any rough column of the channel."""
    if life.changes < SHORTEST_HOLD or life.repeat_share > _MOST_REPEATS:
        return False
    if spec.always_noisy:
        return life.reversal_share > _NOISY_IF_FILTERED
    if spec.senses == "motion":
        is_fine = life.roughness > _FINE * finest and life.repeat_share <= _MOST_FINE_REPEATS
        return life.rough_share > _ROUGH and is_fine
    return life.reversal_share > _NOISY


def _improbable_holds(life: ColumnLife, track: Track) -> list[int]:
    """The indices of those of a column's holds that chance does not explain."""
    habit = max(life.repeat_share, 1 / life.changes)
    is_unlikely = life.hold_counts * math.log(habit) < math.log(_CHANCE)
    is_long = lengths(life.holds) * track.period_ns >= _SHORTEST_NS
    return np.flatnonzero(is_unlikely & is_long).tolist()


def _rests_untouched(life: ColumnLife, track: Track, is_free: Mask) -> bool:
    """Whether standing still is what a column does while nothing happens, as with a dead band."""
    alive = np.count_nonzero(is_free & ~track.rows_mask(life.holds))
    if track.channel.spec.quantity == "wrench" and len(life.holds) == 1:
        return bool(alive < _EDGE // 4)  # A dead band would show each time that a contact ends.
    if alive < SHORTEST_HOLD or alive * track.period_ns < _ALIVE_NS:
        return True
    begins_still = life.holds[0, 0] == 0
    may_be_habit = len(life.holds) > 1 or (begins_still and not track.channel.spec.always_noisy)
    return bool(may_be_habit and 2 * alive < np.count_nonzero(is_free))
