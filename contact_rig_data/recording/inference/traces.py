"""Read how the joints and their commands move at the start of a bag.

Traces follow receive times, which are on one clock whatever the publishers stamp. Opening a long
bag must stay quick, so reading ends soon after every arm has moved.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from contact_rig.errors import BagError, ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.rig import Channel
from contact_rig.samples import Floats, Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.recording.inference.guess import NAMELESS_TYPES, ChannelGuess
from contact_rig_data.recording.inference.motion import TRACE_STEP_MS, JointTrace, has_moved
from contact_rig_data.recording.inference.probes import nameless_joint_count

# Reading ends this long after every arm has moved, which gives motion enough to compare. Chosen by
# judgement.
_READ_AFTER_MOTION_NS = 15 * SECOND
# If some arm stays at rest, reading ends this far into the bag. Chosen by judgement.
_MAX_READ_NS = 120 * SECOND
# More numbers than two arms with dexterous hands have are no joints.
_MAX_JOINTS = 64
# A joint has up to three columns: its position, its velocity and its effort.
_MAX_COLUMNS = 3 * _MAX_JOINTS
# Beyond this a number is no position in any unit, and its square could overflow.
_MAX_POSITION = 1e9


def read_traces(reader: Reader, guesses: Sequence[ChannelGuess]) -> None:
    """Set the ``trace`` of each guess that has joints and can be decoded.

    Nothing is read unless there is something to compare: measured joints, and one more such guess.
    """
    with_joints = [guess for guess in guesses if guess.measures_joints or guess.commands_joints]
    with_messages = [guess for guess in with_joints if guess.message_count]
    if len(with_joints) < 2 or not any(guess.measures_joints for guess in with_messages):
        return

    blocks: dict[ChannelGuess, list[Samples]] = {guess: [] for guess in with_messages}
    with suppress(BagError):  # Whatever reads the channels will report the damage.
        _read_blocks(reader, blocks)
    samples_by_guess = {guess: concatenate(own) for guess, own in blocks.items() if own}
    if not samples_by_guess:
        return

    first_ns = min(int(samples.receive_ns.min()) for samples in samples_by_guess.values())
    last_ns = max(int(samples.receive_ns.max()) for samples in samples_by_guess.values())
    row_times_ns = np.arange(first_ns, last_ns + 1, TRACE_STEP_MS * MILLISECOND)
    for guess, samples in samples_by_guess.items():
        guess.trace = _resample(samples, row_times_ns, hold=_is_nameless_command(guess))


def _is_nameless_command(guess: ChannelGuess) -> bool:
    return guess.spec.is_command and guess.msgtype in NAMELESS_TYPES


def _read_blocks(reader: Reader, blocks: dict[ChannelGuess, list[Samples]]) -> None:
    """Fill each guess's list of blocks. That of a guess which cannot be decoded ends up empty."""
    decoders: dict[ChannelGuess, Decoder] = {}
    for guess in blocks:
        channel = _channel_to_trace(reader, guess)
        if channel is not None:
            with suppress(ChannelError):
                decoders[guess] = Decoder(guess.name, channel, reader.topics[guess.topic].schema)
    resting_arms = {
        guess for guess in decoders if guess.measures_joints and guess.spec.subject == "arm"
    }

    start_ns = reader.span[0] if reader.span else 0
    end_ns = start_ns + _MAX_READ_NS
    for stretch in reader.stretches({guess.topic for guess in decoders}, (start_ns, end_ns)):
        for guess in [guess for guess in decoders if guess.topic in stretch]:
            receive_ns, bodies = stretch[guess.topic]
            try:
                block = decoders[guess].decode(bodies, receive_ns)
            except ChannelError:
                block = None
            if block is None or len(block.columns) > _MAX_COLUMNS:
                del decoders[guess]
                blocks[guess].clear()
                resting_arms.discard(guess)
            elif len(block):
                blocks[guess].append(block)
                first_and_latest = concatenate([blocks[guess][0], block])
                if has_moved(first_and_latest.field("position")):
                    resting_arms.discard(guess)

        now_ns = max(int(times_ns.max(initial=0)) for times_ns, _ in stretch.values())
        if not resting_arms:
            end_ns = min(end_ns, now_ns + _READ_AFTER_MOTION_NS)
        if now_ns >= end_ns:
            return


def _channel_to_trace(reader: Reader, guess: ChannelGuess) -> Channel | None:
    """Return the channel to decode a guess with, or None if its numbers cannot be joints.

    Nameless numbers are numbered, and read as positions whatever they will turn out to be.
    """
    if not _is_nameless_command(guess):
        return guess.channel
    joint_count = nameless_joint_count(reader, guess.topic)
    if not 0 < joint_count <= _MAX_JOINTS:
        return None
    numbered_joints = tuple(str(index) for index in range(joint_count))
    return replace(guess.channel, joints=numbered_joints, interface="position")


def _resample(samples: Samples, row_times_ns: Times, hold: bool) -> JointTrace:
    """Return the trace of the samples' positions. A joint with no position is all NaN.

    Args:
        samples: The samples of one guess.
        row_times_ns: (rows,) the receive times of the trace's rows.
        hold: Whether a value holds until the next. Otherwise values are interpolated.
    """
    samples = samples[np.argsort(samples.receive_ns, kind="stable")]
    joints = tuple(dict.fromkeys(column.partition(".")[2] for column in samples.columns))
    values = np.full((len(row_times_ns), len(joints)), np.nan)
    sent_values: dict[str, Floats] = dict.fromkeys(joints, np.empty(0))
    # Times count from the first row, because np.interp would round Unix times to floats.
    rows_ns = row_times_ns - row_times_ns[0]
    samples_ns = samples.receive_ns - row_times_ns[0]

    all_positions = samples.field("position").T
    for joint, positions in zip(samples.names("position"), all_positions, strict=True):
        is_known = np.abs(positions) < _MAX_POSITION
        known = positions[is_known]
        known_ns = samples_ns[is_known]
        sent_values[joint] = known
        if not len(known):
            continue
        if hold:
            count_so_far = np.searchsorted(known_ns, rows_ns, side="right")
            column = np.append(np.nan, known)[count_so_far]  # NaN before the first value.
        else:
            column = np.interp(rows_ns, known_ns, known, left=np.nan, right=np.nan)
        values[:, joints.index(joint)] = column
    return JointTrace(joints, values, sent_values)
