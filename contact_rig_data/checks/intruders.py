"""Findings on samples that do not belong to a channel which may step by any amount.

A force, a gripper or a command can really go anywhere at once, so no step is impossible. But the
samples of a second publisher are squeezed in between the regular ones, which no real blow is.
Joints and poses are left to ``jumps.py``.
"""

from collections.abc import Iterator

import numpy as np

from contact_rig.samples import Mask
from contact_rig.units import SECOND
from contact_rig_data.checks.context import Context, Fault
from contact_rig_data.checks.finding import Finding
from contact_rig_data.checks.track import Flag, Singles, Track
from contact_rig_sync.validity.jumps import can_jump

# A foreign sample lies this many usual steps from both neighbours. Noise never does.
_FOREIGN_STEPS = 10
# The neighbours of one that was squeezed in are a period apart, within this share of it.
_PERIOD_TOLERANCE = 0.25
# So many must be squeezed in, and this share of all. Random stamps give an eighth by chance.
_LEAST_COUNT = 10
_LEAST_SHARE = 0.4
# Two publishers of one rate make nearly every sample a lone one. Noise makes a quarter.
_ALTERNATING_SHARE = 0.8
_LEAST_ALTERNATING = 40
# A gripper that is told to open and to close in turn takes longer than this for both.
_SLOWEST_PAIR_NS = SECOND // 4
# Two publishers' turns differ by more than this share of a pair. Those of mains hum do not,
_UNEVEN = 0.05
# and hum is under this many newtons.
_MOST_HUM_N = 2.0
# In newtons. A real blow of this size rings on, by more than this share of it.
_SPIKE_N = 1000.0
_LEAST_RINGING = 0.01

_FOREIGN = "Samples of a second publisher seem to lie between its own, in {amount}"
_SPIKE = "Its force leaps by over 1,000 N and returns at once, in {amount}"


def intruders(track: Track, context: Context) -> Iterator[Finding]:
    """A second publisher spoils every episode that it is in. A lone spike is only masked."""
    spec = track.channel.spec
    if spec.form != "numbers" or can_jump(spec) or len(track) < _LEAST_ALTERNATING:
        return
    step = np.nan_to_num(track.step)
    is_lone = np.append(track.has(Flag.RETURNED)[1:], False) & (step > 0)
    is_known = context.is_masked(track.name, track.time_ns)
    if is_lone.mean() > _ALTERNATING_SHARE:
        foreign = np.full(len(track), _takes_turns(track))
    else:
        foreign = _squeezed_in(track, step, is_lone & ~is_known)
    spans = track.where(foreign)
    yield from context.weigh(Fault("jump", track.name, spans, _FOREIGN, 0, 0, track.amount, True))
    if spec.quantity == "wrench" and not spec.is_command:
        spikes = is_lone & ~foreign & ~is_known & (step > _SPIKE_N)
        spikes &= np.maximum(np.roll(step, 1), np.roll(step, -2)) < _LEAST_RINGING * step
        yield from context.loss(track, "jump", track.where(spikes), _SPIKE, masks=True)


def _squeezed_in(track: Track, step: Singles, is_lone: Mask) -> Mask:
    """The lone samples far from their neighbours, if their times show that they are extra."""
    foreign = np.zeros(len(track), bool)
    is_calm = ~is_lone[:-1] & ~is_lone[1:]
    if not is_calm.any():
        return foreign
    period_ns = np.median(np.diff(track.time_ns)[is_calm])
    usual_step = np.median(step[1:][is_calm])
    rows = np.flatnonzero(is_lone & (step > _FOREIGN_STEPS * usual_step))
    is_in_bursts = period_ns < track.period_ns / 2
    across_ns = track.time_ns[rows + 1] - track.time_ns[rows - 1]
    count = np.count_nonzero(np.abs(across_ns - period_ns) < _PERIOD_TOLERANCE * period_ns)
    foreign[rows] = not is_in_bursts and count >= max(_LEAST_COUNT, _LEAST_SHARE * len(rows))
    return foreign


def _takes_turns(track: Track) -> bool:
    """Whether a channel that alternates between two values has them from two publishers."""
    intervals = np.diff(track.time_ns)
    pair_ns = np.median(intervals[:-1] + intervals[1:])
    unevenness = np.median(np.abs(intervals[1:] - intervals[:-1]))
    jitter = np.median(np.abs(intervals[2:] - intervals[:-2]))
    is_uneven = unevenness > max(_UNEVEN * pair_ns, 2 * jitter)
    is_force = track.channel.spec.quantity == "wrench"
    is_large = is_force and np.nanmedian(track.step) > _MOST_HUM_N
    return bool(pair_ns < _SLOWEST_PAIR_NS and (is_uneven or is_large))
