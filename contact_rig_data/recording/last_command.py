"""The command that is in force at a time, found by searching a bag backwards."""

import numpy as np

from contact_rig.rig import Rig
from contact_rig.samples import EMPTY, Samples, concatenate
from contact_rig.units import SECOND
from contact_rig_data.recording.bag_decoder import MAX_MESSAGES_SEARCHED, growing_spans
from contact_rig_data.recording.channel_reader import ChannelReader

# The search looks this far back at first. A steady stream has sent all its joints within that.
_FIRST_LOOK_NS = SECOND


def last_command(
    channels: ChannelReader, rig: Rig, name: str, time_ns: int, near_ns: int
) -> Samples:
    """The latest rows before ``time_ns`` on the rig's clock: one, or one for each joint.

    ``near_ns`` is about when the bag received what was sent at that time.
    """
    channel = rig.channels[name]
    first_ns, last_ns = channels.decoder.bag_span
    in_force = EMPTY
    for from_ns, _ in growing_spans(near_ns, _FIRST_LOOK_NS, first_ns):
        in_force = EMPTY
        count = 0
        for _, block in channels.placed([name], (from_ns, last_ns), keep_counts=True):
            earlier = block[block.time_ns < time_ns]
            in_force = _latest(concatenate([in_force, earlier]), channel.spec.per_joint)
            count += len(earlier)
            if block.time_ns[-1] >= time_ns and block.receive_ns[-1] >= near_ns:
                break
        if not len(in_force):
            continue
        if not (channel.spec.per_joint and channel.may_pause):
            break
        known = np.isfinite(in_force.values).any(axis=0)
        found = {in_force.columns[index].partition(".")[2] for index in np.flatnonzero(known)}
        expected = channels.decoder.expected_joints(name)
        if expected is not None and expected <= found:
            break
        if count >= MAX_MESSAGES_SEARCHED and not channel.joints:
            break
    return in_force


def _latest(samples: Samples, per_joint: bool) -> Samples:
    """The last row that has a value; with ``per_joint``, the last for each column."""
    samples = samples[np.argsort(samples.time_ns, kind="stable")]
    known = np.isfinite(samples.values)
    if not known.any():
        return EMPTY
    if not per_joint:
        known = np.asarray(known.any(axis=1, keepdims=True))
    last_rows = len(samples) - 1 - known[::-1].argmax(axis=0)
    return samples[np.unique(last_rows[known.any(axis=0)])]
