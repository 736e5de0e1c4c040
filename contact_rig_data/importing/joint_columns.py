"""Tell the positions in a log of joints from their velocities, their efforts and all else."""

import re

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.samples import Floats
from contact_rig_data.importing.headings import Groups, Heading, listed
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.units import SCALES

# The words in a column's name that tell what it holds. The first group that has one decides.
_WORDS = {
    "acceleration": "qdd|ddq|q?ddot|qacc|acc|accel|accelerations?|jerk|dtau",
    "velocity": "qd|dq|q?dot|qvel|vel|velocity|velocities|speeds?|omega|dtheta",
    "effort": "tau|torques?|trq|eff|efforts?|moments?|forces?|load",
    "position": "q|qpos|pos|positions?|angles?|theta",
    "other": "currents?|temp|temperatures?|volts?|voltages?|status|mode",
}
_COMMAND_WORDS = "cmd|commands?|commanded|des|desired|target|goal|ref|reference|setpoint"
_JOINT_WORDS = "j|joints?|actual|measured"
# Fx, force_x and tcp_force_0 are of the tool, and q_d is Franka's desired position.
_TOOL = re.compile(r"(.* )?(([ftm]|force|torque) ?[xyz]|tcp)( .*)?")
_DESIRED = re.compile(rf"(.* )?({_COMMAND_WORDS}|(q|dq|tau j) d)( .*)?")
_GROUP_OF_UNIT = {"turn rate": "velocity", "speed": "velocity", "torque": "effort"}
# A desired position differs from the position by less than this share of the joint's travel.
_FOLLOWING_ERROR = 0.1
_ROWS_TO_COMPARE = 20


def joint_groups(source: Source, columns: list[Heading], given: Groups) -> Groups:
    """Sort ``columns`` by their names. Those that are something else are in no group.

    Args:
        source: A channel whose items are joints.
        columns: The numeric columns that have no other use.
        given: The groups that the options name.

    Returns:
        Under ``columns``, what the kind measures first. A column whose name tells nothing is there.
        The other groups have a column for each of those, in the same order.
    """
    main, *further = source.spec.groups
    found: Groups = {}
    for column in _of_this_channel(source, columns):
        found.setdefault(_group_of(column) or main, []).append(column)
    if further:
        groups = {"columns": found.get(main, [])}
    else:
        torques = found.get(main, [])
        groups = {"columns": [column for column in torques if "ext" in column.key] or torques}
    for key in further:
        if key in given:
            groups[key] = given[key]
        elif key in found:
            groups[key] = _paired(source, next(filter(None, groups.values()), []), found[key], key)
    if groups["columns"]:
        return groups
    if source.spec.is_command and len(groups) > 1:  # A command of velocities, or of efforts.
        return {key: group for key, group in groups.items() if group}
    raise ConfigError(
        f"{source.file}: by their names, none of {listed(columns)} is a joint's {main}. Name "
        "those that are with columns=."
    )


def check_velocities(source: Source, groups: Groups, values: Floats) -> None:
    """Refuse columns that were taken for velocities by their names, but copy the positions.

    ``qd`` is a velocity in some logs, and the desired position in others.
    """
    if source.velocity or list(groups)[:2] != ["columns", "velocity"]:
        return
    count = len(groups["columns"])
    known = values[np.isfinite(values[:, : 2 * count]).all(axis=1)]
    if len(known) < _ROWS_TO_COMPARE or "qd" not in _words(groups["velocity"][0]):
        return
    positions = known[:, :count]
    difference = np.abs(known[:, count : 2 * count] - positions).mean()
    if difference < _FOLLOWING_ERROR * np.ptp(positions, axis=0).mean():
        raise ConfigError(
            f"{source.file}: {listed(groups['velocity'])} are named as velocities, but follow the "
            "positions, as desired ones do. Choose with columns= and velocity=."
        )


def _words(column: Heading) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", column.name)]


def _of_this_channel(source: Source, columns: list[Heading]) -> list[Heading]:
    """Where a log has both what was commanded and what was measured, a channel takes its own."""
    desired = [column for column in columns if _DESIRED.fullmatch(" ".join(_words(column)))]
    measured = [column for column in columns if column not in desired]
    return (desired if source.spec.is_command else measured) or columns


def _group_of(column: Heading) -> str:
    """One of ``_WORDS``, or empty if neither the name nor the unit tells."""
    words = _words(column)
    if _TOOL.fullmatch(" ".join(words)):
        return "other"
    for group, pattern in _WORDS.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return group
    by_unit = (group for name, group in _GROUP_OF_UNIT.items() if column.unit in SCALES[name])
    return next(by_unit, "")


def _joint_of(column: Heading) -> str:
    """What is left of a name without the words for its quantity: ``1`` for ``q1`` and ``tau_1``."""
    filler = "|".join([*_WORDS.values(), _COMMAND_WORDS, _JOINT_WORDS])
    return " ".join(word for word in _words(column) if not re.fullmatch(filler, word))


def _paired(source: Source, main: list[Heading], others: list[Heading], key: str) -> list[Heading]:
    """``others`` in the order of the joints in ``main``."""
    if not main or len(main) == len(others) == 1:
        return others
    by_joint = {_joint_of(column): column for column in others}
    joints = [_joint_of(column) for column in main]
    if len(by_joint) == len(others) and sorted(joints) == sorted(by_joint):
        return [by_joint[joint] for joint in joints]
    raise ConfigError(
        f"{source.file}: by their names, {listed(others)} hold each joint's {key}, but they "
        f"do not match the joints {listed(main)}. Name the positions with columns=, and give "
        f"{key}= one column for each if you want them."
    )
