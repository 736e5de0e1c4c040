"""Findings on joints and poses that leap further than any motion could take them.

The causal verdict sees each leap. Hindsight adds which side of it is the wrong one, and the
smaller leaps that show only by being undone at once.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Mask
from contact_rig.spans import Spans, lengths, runs
from contact_rig.units import SECOND
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.track import Flag, Singles, Track
from contact_rig_sync.validity.jumps import JOINT_STEP_LIMIT, can_jump, units_per_si_unit
from contact_rig_sync.validity.unusable import UnusableReason

# In radians or metres: a shorter step may be noise, however it compares with its neighbours.
_LEAST_LEAP = 0.03
# A leap is this many times the usual step among its neighbours, of which this many count.
_LEAP_STEPS = 8
_NEIGHBOURS = 5
# A stray sample is this many usual steps from both neighbours. Noise is, once in 50,000 samples.
_STRAY_STEPS = 5
# In rad/s². No joint goes out and back with more, even in a collision.
_MOST_ACCELERATION = 500.0
# This many stray samples, and this share of all, are no accident but a second publisher.
_RECURRING = 5
_RECURRING_SHARE = 0.001
# A jump that is undone within this time, by one of about its size, was an excursion.
_EXCURSION_NS = 2 * SECOND
_ALIKE = 0.25
_JUMPS = "It jumps further than any motion could take it, in {amount}"


def stand_ins(track: Track) -> Mask:
    """Rows at exactly the origin that the channel leaves by a leap, or enters by one for good.

    A driver sends them until it is connected, and a tracker while it sees nothing.
    """
    if not can_jump(track.channel.spec):
        return np.zeros(len(track), bool)
    found = []
    for first, end in runs(track.has(Flag.AT_ORIGIN)).tolist():
        if end < len(track):
            leaps = _is_leap(track, end, track.step[end + 1 : end + 1 + _NEIGHBOURS])
        else:
            leaps = bool(track.is_unusable(UnusableReason.JUMP)[first])
        found.append(leaps and end - first > 1)
    return track.rows_mask(runs(track.has(Flag.AT_ORIGIN))[np.array(found, bool)])


def jumps(track: Track, context: Context) -> Iterator[Finding]:
    """A single one spoils its episode. Call it after the findings on repeats."""
    if not can_jump(track.channel.spec):
        return
    leaps = _unexplained(track, context)
    bad = track.rows_mask(leaps) | track.rows_mask(_excursions(track, leaps))
    strays = _strays(track) & ~bad & ~context.is_masked(track.name, track.time_ns)
    if len(leaps) + np.count_nonzero(strays) >= max(_RECURRING, _RECURRING_SHARE * len(track)):
        bad |= strays | _lone_origins(track, bad | strays)
    yield from context.weigh(
        Fault("jump", track.name, track.where(bad), _JUMPS, 0, 0, track.amount, masks=True)
    )
    text = "It leaves its path and returns at once, in {amount}"
    yield from context.loss(track, "jump", track.where(strays & ~bad), text, masks=True)


def _unit(track: Track) -> float:
    return units_per_si_unit(track.largest_place, track.channel.spec)


def _is_leap(track: Track, row: int, neighbours: Singles) -> bool:
    usual = float(np.median(np.nan_to_num(neighbours))) if len(neighbours) else 0.0
    return bool(track.step[row] > max(_LEAST_LEAP * _unit(track), _LEAP_STEPS * usual))


def _unexplained(track: Track, context: Context) -> Spans:
    """The runs of the causal verdict's jumps that are a fault of their own."""
    rows = runs(track.is_unusable(UnusableReason.JUMP))
    before = rows[:, 0] - 1
    # The leap at the end of a freeze belongs to that freeze's finding.
    thaws = track.has(Flag.REPEATED)[before] & context.is_masked(track.name, track.time_ns[before])
    # Near zero, degrees look like radians until a joint has gone further.
    least = JOINT_STEP_LIMIT.slack * _unit(track) if track.channel.spec.per_joint else 0
    is_short = np.array([np.fmax.reduce(track.step[a - 1 : b]) < least for a, b in rows], bool)
    return np.asarray(rows[~thaws & ~is_short])


def _excursions(track: Track, leaps: Spans) -> Spans:
    """The rows between each lasting jump and the one that undoes it."""
    found = []
    lasting = leaps[lengths(leaps) > 1, 0].tolist()
    while len(lasting) > 1:
        out = lasting.pop(0)
        back = lasting[0]
        is_soon = 0 < track.time_ns[back] - track.time_ns[out] < _EXCURSION_NS
        if is_soon and abs(track.step[back] - track.step[out]) < _ALIKE * track.step[out]:
            found.append((out, lasting.pop(0)))
    return np.array(found, np.int64).reshape(-1, 2)


def _strays(track: Track) -> Mask:
    """Single samples of joints that lie far from both neighbours, which agree with each other."""
    strays = np.zeros(len(track), bool)
    if not track.channel.spec.per_joint or len(track) <= 2 * _NEIGHBOURS:
        return strays
    step = np.nan_to_num(track.step)
    away = np.minimum(step[:-1], step[1:])
    interval_s = np.maximum(np.diff(track.time_ns), track.period_ns) / SECOND
    interval_s = np.maximum(interval_s, np.r_[interval_s[0], interval_s[:-1]])
    possible = np.maximum(_LEAST_LEAP, _MOST_ACCELERATION * interval_s**2 / 2) * _unit(track)
    possible = np.maximum(possible, _STRAY_STEPS * np.median(step))
    for row in np.flatnonzero((away > possible) & track.has(Flag.RETURNED)[1:]).tolist():
        around = step[max(0, row - _NEIGHBOURS) : row + 2 + _NEIGHBOURS]
        strays[row] = away[row] > _STRAY_STEPS * np.median(around)
    if strays.any() and np.median(away[strays[:-1]]) < 3 * step[step > 0].min():
        return np.zeros(len(track), bool)  # They are the flicker of a coarse encoder.
    return strays


def _lone_origins(track: Track, bad: Mask) -> Mask:
    """Once a second publisher is known to send zeros, all its samples are known, however near."""
    rows = runs(track.has(Flag.AT_ORIGIN))
    lone = track.rows_mask(rows[(lengths(rows) < _NEIGHBOURS) & (rows[:, 0] > 0)])
    return lone if np.count_nonzero(lone & bad) >= _RECURRING else np.zeros(len(track), bool)
