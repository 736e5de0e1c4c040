"""Read how the joints and their commands move at the start of a bag."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from contact_rig.errors import BagError, ChannelError
from contact_rig.messages.decoder import Decoder
from contact_rig.rig import Channel, message_types
from contact_rig.samples import Floats, Samples, Times, concatenate
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_data.bags import Reader
from contact_rig_data.recording.inference.candidates import PLAIN_NUMBERS
from contact_rig_data.recording.inference.guess import Guess, Trace
from contact_rig_data.recording.inference.probes import first_messages

STEP_MS = 5
"""The time between the rows of a trace. It is well under the least lead that counts."""

LEAST_MOTION = 0.01
"""In radians or metres. A joint that covers less is at rest, and shows only its noise."""

NAMELESS_TYPES = (*PLAIN_NUMBERS, message_types.JOINT_TRAJECTORY_POINT)
"""Types whose messages do not say which joints they are for."""

# Opening a long bag must stay quick, so reading ends this long after every arm has moved...
_AFTER_MOTION_NS = 15 * SECOND
# ...and at the latest this far into the bag.
_LONGEST_NS = 120 * SECOND
# More numbers than two arms with dexterous hands have are no joints.
_MAX_JOINTS = 64
# Beyond this a number is no position in any unit, and its square could overflow.
_MAX_VALUE = 1e9


def read_traces(reader: Reader, guesses: Sequence[Guess]) -> None:
    """Give a ``trace`` to each guess that has joints, if there are several to compare.

    Traces follow receive times, which are on one clock whatever the publishers stamp.
    """
    of_joints = [guess for guess in guesses if guess.measures_joints or guess.commands_joints]
    wanted = [guess for guess in of_joints if guess.count]
    if len(of_joints) < 2 or not any(guess.measures_joints for guess in wanted):
        return
    blocks: dict[Guess, list[Samples]] = {guess: [] for guess in wanted}
    with suppress(BagError):  # Whatever reads the channels will report the damage.
        _read(reader, blocks)
    samples = {guess: concatenate(own) for guess, own in blocks.items() if own}
    if not samples:
        return
    first_ns = min(int(own.receive_ns.min()) for own in samples.values())
    last_ns = max(int(own.receive_ns.max()) for own in samples.values())
    rows_ns = np.arange(first_ns, last_ns + 1, STEP_MS * MILLISECOND)
    for guess, own in samples.items():
        is_held = guess.channel.spec.is_command and guess.msgtype in NAMELESS_TYPES
        guess.trace = _trace(own, rows_ns, is_held)


def has_moved(values: Floats) -> bool:
    """Whether any column of (rows, joints) positions covers more than noise does."""
    if not values.size:
        return False
    return bool((np.fmax.reduce(values) > np.fmin.reduce(values) + LEAST_MOTION).any())


def _read(reader: Reader, blocks: dict[Guess, list[Samples]]) -> None:
    """Fill in each guess's blocks. One that cannot be decoded gets none."""
    decoders = {}
    for guess in blocks:
        if channel := _plain_channel(reader, guess):
            with suppress(ChannelError):
                decoders[guess] = Decoder(guess.name, channel, reader.topics[guess.topic].schema)
    resting = {g for g in decoders if g.measures_joints and g.channel.spec.subject == "arm"}
    start_ns = reader.span[0] if reader.span else 0
    end_ns = start_ns + _LONGEST_NS
    for stretch in reader.stretches({guess.topic for guess in decoders}, (start_ns, end_ns)):
        now_ns = max(int(times.max(initial=0)) for times, _ in stretch.values())
        for guess in [each for each in decoders if each.topic in stretch]:
            times, bodies = stretch[guess.topic]
            try:
                block = decoders[guess].decode(bodies, times)
            except ChannelError:
                block = None
            if block is None or len(block.columns) > 3 * _MAX_JOINTS:
                del decoders[guess]
                blocks[guess].clear()
                resting.discard(guess)
            elif len(block):
                blocks[guess].append(block)
                if has_moved(concatenate([blocks[guess][0], block]).field("position")):
                    resting.discard(guess)
        if not resting:
            end_ns = min(end_ns, now_ns + _AFTER_MOTION_NS)
        if now_ns >= end_ns:
            return


def _plain_channel(reader: Reader, guess: Guess) -> Channel | None:
    """The channel to read a trace with. None for more numbers than joints can be.

    Nameless numbers are numbered, and read as positions whatever they will turn out to be.
    """
    if guess.msgtype not in NAMELESS_TYPES or not guess.channel.spec.is_command:
        return guess.channel
    width = next(filter(None, map(_width, first_messages(reader, guess.topic))), 0)
    if not 0 < width <= _MAX_JOINTS:
        return None
    numbered = tuple(str(index) for index in range(width))
    return replace(guess.channel, joints=numbered, interface="position")


def _width(message: object) -> int:
    """How many joints a nameless message is for."""
    fields = ("data", "positions", "velocities", "effort")
    return max(int(np.size(getattr(message, field, ()))) for field in fields)


def _trace(samples: Samples, rows_ns: Times, is_held: bool) -> Trace:
    """The positions at the times ``rows_ns``. A joint that has none is all NaN."""
    samples = samples[np.argsort(samples.receive_ns, kind="stable")]
    joints = tuple(dict.fromkeys(column.partition(".")[2] for column in samples.columns))
    values = np.full((len(rows_ns), len(joints)), np.nan)
    sent = dict.fromkeys(joints, np.empty(0))
    row_times = rows_ns - rows_ns[0]
    for joint, positions in zip(
        samples.names("position"), samples.field("position").T, strict=True
    ):
        known = np.abs(positions) < _MAX_VALUE
        times = samples.receive_ns[known] - rows_ns[0]
        sent[joint] = positions[known]
        if not known.any():
            continue
        if is_held:
            latest = np.searchsorted(times, row_times, side="right")
            column = np.append(np.nan, sent[joint])[latest]
        else:
            column = np.interp(row_times, times, sent[joint], left=np.nan, right=np.nan)
        values[:, joints.index(joint)] = column
    return Trace(joints, values, sent)
