"""Findings on an axis, a joint or a taxel that sticks while the channel's others stay noisy.

These stand still too, and are no fault: an axis that a sensor never has, an encoder of coarse
counts at rest, and a taxel with a dead band. So a column must have shown noise of its own while
nothing touched it, and most of its fellows must never stand still.
"""

import math
from collections.abc import Iterator

import numpy as np

from contact_rig import angles
from contact_rig.rig import KindSpec
from contact_rig.samples import Mask
from contact_rig.units import MILLISECOND
from contact_rig_data.checks.context import Context
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.spans import covered, lengths
from contact_rig_data.checks.stuck import SHORTEST_HOLD, ColumnLife
from contact_rig_data.checks.track import Flag, Track
from contact_rig_data.wording import listed

# A hold counts if the column's own habit of repeating values makes it this unlikely,
_CHANCE = 1e-15
# and if it lasts this long.
_SHORTEST_NS = 100 * MILLISECOND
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
_MOST_NAMED = 3


def watched_columns(columns: tuple[str, ...], spec: KindSpec) -> list[int]:
    """The indices of the columns that each come from a sensing element of their own."""
    if spec.form != "numbers" or spec.may_hold or spec.tracked or spec.quantity == "pose":
        return []
    if spec.per_joint and spec.senses == "motion":
        return angles.angle_columns(columns, spec)
    return [i for i, c in enumerate(columns) if c.partition(".")[0] not in spec.optional_groups]


def dead_axes(track: Track, context: Context) -> Iterator[Finding]:
    """Call it after the other findings on values: what those have masked is left to them."""
    steps = [life.least_step for life in track.lives if life.rough_share > _ROUGH]
    finest = min(steps, default=math.inf)
    lively = [life for life in track.lives if _is_noisy(life, track.channel.spec, finest)]
    never_still = [life for life in lively if not len(life.holds)]
    if not never_still or 3 * len(never_still) < len(lively):
        return
    is_free = ~track.has(Flag.REPEATED)
    if track.channel.spec.is_touch:
        is_free &= ~covered(track.time_ns, context.near_contact)
    masked = context.is_masked(track.name, track.time_ns)
    dead = np.zeros(len(track), bool)
    names = []
    for life in lively:
        holds = _improbable_holds(life, track)
        if len(holds) and not _rests_untouched(life, track, is_free):
            rows = track.rows_mask(life.holds[holds]) & ~masked
            if np.count_nonzero(rows) >= SHORTEST_HOLD:
                dead |= rows
                names.append(f"{life.name} at {life.values[holds[0]]:.4g}")
    text = f"It is stuck ({listed(names, _MOST_NAMED)}) while its other values stay noisy,"
    yield from context.loss(track, "dead_axis", track.where(dead), text, masks=True)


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
    if alive < SHORTEST_HOLD or alive * track.period_ns < _ALIVE_NS:
        return True
    begins_still = life.holds[0, 0] == 0
    may_be_habit = len(life.holds) > 1 or (begins_still and not track.channel.spec.always_noisy)
    return bool(may_be_habit and 2 * alive < np.count_nonzero(is_free))
