"""Finds which measured channels a command drives, and which of their joints.

``command_links`` answers from the rig file and the joints' names. ``find_joint_order`` answers from
the values alone, so it can check the names. That matters for a command that is a bare array, whose
numbers may be in another order than the joints of the measured state.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from contact_rig import angles
from contact_rig.rig import Rig
from contact_rig.rig.pairing import CommandLink, pair_joints
from contact_rig.samples import Floats, Samples
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_sync.commands.held import CommandSignal, fill_missing, held_command

# Judgement: the delays that are tried between a command and a joint, from 0 to 500 ms. They need
# only be fine enough to tell one joint from another.
_DELAYS_NS = np.arange(0, 501, 50) * MILLISECOND
# Judgement: the fewest measured samples that can show an order.
_MIN_SAMPLES = 10
# Judgement: the samples are thinned to at most this many. More only take longer.
_MAX_SAMPLES = 2000
# Judgement: a joint follows a number if their RMS difference is at most a tracking error, in rad or
# rad/s, plus this share of the number's own standard deviation.
_TRACKING_ERROR = {"place": 0.05, "speed": 0.01}
_TRACKING_SHARE = 0.5
# Judgement: over this share of the joints must follow. A few may be held back, as a finger is by
# the object that it grasps.
_MIN_FOLLOWING_SHARE = 0.5
# Judgement: another order than the declared one must cut the differences by this factor, and also
# by this many tracking errors.
_BETTER_ORDER_RATIO = 3.0
_BETTER_ORDER_TRACKING_ERRORS = 2
# Judgement: joints fit equally well if their differences are within this, in rad or rad/s. A number
# then keeps the joint that it is named after.
_TIE_MARGIN = 0.002


def command_links(
    rig: Rig, name: str, command: CommandSignal, measured: Mapping[str, Samples]
) -> list[CommandLink]:
    """Find what a command drives, by the rig file and the names of the joints.

    Args:
        rig: The rig that was recorded.
        name: The command's channel.
        command: That channel's values.
        measured: Samples by channel. Only a channel that has some can be driven.

    Returns:
        A link to each channel that it drives. There is none if the rig file leaves that open.
    """
    if rig.channels[name].spec.per_joint:
        joints = {other: own.names("position") for other, own in measured.items() if len(own)}
        commanded_joints = list(dict.fromkeys(command.items))
        return pair_joints(rig, name, commanded_joints, joints).links
    owner = rig.owner_of(name)
    return [CommandLink(owner)] if owner and len(measured.get(owner, ())) else []


def find_joint_order(command: Samples, joints: Samples) -> list[str] | None:
    """Find the joints that a command's numbers drive, in the order of those numbers.

    Args:
        command: Positions or velocities, in the joints' unit. Its columns may have any names.
        joints: The measured positions, in order of time. There may be more joints than numbers.

    Returns:
        What the command's ``joints:`` should list. It departs from the command's own names, or
        from the joints' order if it has none, only where the values clearly demand it. None if the
        joints do not follow the command in any order, or if it commands efforts.
    """
    held = held_command(command)
    return joint_order(held, joints) if held else None


def joint_order(command: CommandSignal, joints: Samples) -> list[str] | None:
    """Do what ``find_joint_order`` does, for a command that is already a held signal."""
    has_values = np.asarray(np.isfinite(joints.field("position")).any(axis=0))
    names = [name for name, has in zip(joints.names("position"), has_values, strict=True) if has]
    if command.meaning == "load" or len(command.columns) > len(names):
        return None
    positions = fill_missing(joints.field("position")[:, has_values])
    errors = _tracking_errors(command, joints, positions, names)
    if errors is None:
        return None

    # An order gives, for each number of the command, the index of its joint.
    numbers = np.arange(len(command.columns))
    declared = numbers
    if set(command.items) <= set(names):
        declared = np.array([names.index(item) for item in command.items])
    order = declared
    usual_error = _TRACKING_ERROR[command.meaning]
    if (errors[numbers, declared] > errors.min(axis=1) + _TIE_MARGIN).any():
        order = _better_order(errors, declared, _BETTER_ORDER_TRACKING_ERRORS * usual_error)

    follows = errors[numbers, order] <= usual_error + _TRACKING_SHARE * command.values.std(axis=0)
    most_follow = follows.sum() > _MIN_FOLLOWING_SHARE * len(follows)
    all_reordered_follow = follows[order != declared].all()
    if most_follow and all_reordered_follow:
        return [names[joint] for joint in order]
    return None


def _tracking_errors(
    command: CommandSignal, joints: Samples, positions: Floats, names: list[str]
) -> Floats | None:
    """Compare every number of a command with every joint.

    Args:
        command: Positions or velocities.
        joints: The measured samples, for their times.
        positions: (N, J) their positions, with none missing.
        names: The names of those J joints.

    Returns:
        (numbers, J) RMS differences, each at the delay that suits it best. None if too few samples
        come after the first command, or if the values are absurd.
    """
    time_ns, rows = np.unique(joints.time_ns, return_index=True)
    measured = positions[rows]
    full_turn = angles.RADIANS * angles.per_radian(float(np.abs(measured).max()))
    if command.meaning == "speed":
        continuous = angles.unwrapped(measured, [f"position.{name}" for name in names])
        intervals_ns = np.diff(time_ns)
        measured = np.diff(continuous, axis=0) / (intervals_ns[:, None] / SECOND)
        time_ns = time_ns[:-1] + intervals_ns // 2

    rows = np.flatnonzero(time_ns >= command.time_ns[0] + _DELAYS_NS[-1])
    if len(rows) < _MIN_SAMPLES:
        return None
    stride = len(rows) // _MAX_SAMPLES + 1
    rows = rows[::stride]
    errors_by_delay = []
    with np.errstate(over="ignore", invalid="ignore"):  # Absurd values fit no joint.
        for delay_ns in _DELAYS_NS:
            sent = command.at(time_ns[rows] - delay_ns)
            differences = sent[:, :, None] - measured[rows, None, :]
            if command.meaning == "place":
                differences -= full_turn * np.rint(differences / full_turn)
            errors_by_delay.append(np.sqrt(np.square(differences).mean(axis=0)))
    errors: Floats = np.min(errors_by_delay, axis=0)
    return errors if np.isfinite(errors).all() else None


def _better_order(errors: Floats, declared: NDArray[np.intp], min_gain: float) -> NDArray[np.intp]:
    """Return the order with the least errors if it is clearly better, or else the declared one."""
    # Deferred, since it is slow to import and seldom needed.
    from scipy.optimize import linear_sum_assignment

    costs = errors.copy()
    costs[np.arange(len(declared)), declared] -= _TIE_MARGIN
    best: NDArray[np.intp] = linear_sum_assignment(costs)[1]
    moved = np.flatnonzero(best != declared)
    error_before = errors[moved, declared[moved]].sum()
    error_after = errors[moved, best[moved]].sum()
    if error_before > _BETTER_ORDER_RATIO * error_after and error_before - error_after > min_gain:
        return best
    return declared
