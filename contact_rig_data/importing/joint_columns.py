"""Tell the positions in a log of joints from their velocities, their efforts and all else.

A column's name is split into words. Some of them tell the quantity, as ``tau`` does in ``tau_1``,
and some tell a command from a measurement. The words that are left name the joint, and so pair each
velocity and each effort with its position.
"""

import re

import numpy as np

from contact_rig.errors import ConfigError
from contact_rig.samples import Floats
from contact_rig_data.importing.cells import ColumnGroups, Heading, list_columns
from contact_rig_data.importing.source import Source
from contact_rig_data.importing.units import SCALES

# The words that tell what a column holds. The first quantity that has one of its words decides.
_QUANTITY_WORDS = {
    "acceleration": "qdd|ddq|q?ddot|qacc|acc|accel|accelerations?|jerk|dtau",
    "velocity": "qd|dq|q?dot|qvel|vel|velocity|velocities|speeds?|omega|dtheta",
    "effort": "tau|torques?|trq|eff|efforts?|moments?|forces?|load",
    "position": "q|qpos|pos|positions?|angles?|theta",
    "other": "currents?|temp|temperatures?|volts?|voltages?|status|mode",
}
# If no word tells, the unit may. The keys are those of ``SCALES``.
_QUANTITY_BY_UNIT = {"turn rate": "velocity", "speed": "velocity", "torque": "effort"}
_COMMAND_WORDS = "cmd|commands?|commanded|des|desired|target|goal|ref|reference|setpoint"
# The words that do not tell which joint a column is for.
_GENERAL_WORD = re.compile(
    "|".join([*_QUANTITY_WORDS.values(), _COMMAND_WORDS, "j|joints?|actual|measured"])
)

# These two match a name's words, joined by spaces.
# Fx, force_x and tcp_force_0 are of the tool, and not of a joint.
_TOOL_NAME = re.compile(r"(.* )?(([ftm]|force|torque) ?[xyz]|tcp)( .*)?")
# Franka calls its desired values q_d, dq_d and tau_J_d.
_COMMAND_NAME = re.compile(rf"(.* )?({_COMMAND_WORDS}|(q|dq|tau j) d)( .*)?")

# A desired position differs from the position by less than this share of the joint's travel, and
# a velocity hardly ever does. Chosen by judgement.
_MAX_FOLLOWING_ERROR_SHARE = 0.1
# Fewer rows than this can be so close by chance. Chosen by judgement.
_MIN_ROWS_TO_COMPARE = 20


def group_joint_columns(
    source: Source, columns: list[Heading], given: ColumnGroups
) -> ColumnGroups:
    """Sort columns into groups by their names. Those that hold something else are in no group.

    Args:
        source: A channel with a value for each joint.
        columns: The numeric columns that have no other use.
        given: The groups that ``velocity=`` and ``effort=`` name.

    Returns:
        Under ``columns``, the kind's main quantity: positions, or an external torque's efforts. A
        column whose name tells nothing is there too. Any other group has a column for each of
        those, in the same order. A command may have only the other groups.

    Raises:
        ConfigError: No column holds the main quantity, or the groups' joints do not match.
    """
    main_quantity, *other_quantities = source.spec.groups
    by_quantity: dict[str, list[Heading]] = {}
    for column in _commanded_or_measured(source, columns):
        by_quantity.setdefault(_quantity_of(column) or main_quantity, []).append(column)

    main_columns = by_quantity.get(main_quantity, [])
    if not other_quantities:
        # This is an external torque, and its log may have the motors' own torques too.
        external = [column for column in main_columns if "ext" in column.plain_name]
        main_columns = external or main_columns

    groups = {"columns": main_columns}
    for quantity in other_quantities:
        if quantity in given:
            groups[quantity] = given[quantity]
        elif quantity in by_quantity:
            joints = next((group for group in groups.values() if group), [])
            groups[quantity] = _in_order_of(source, joints, by_quantity[quantity], quantity)

    if main_columns:
        return groups
    if source.spec.is_command and len(groups) > 1:  # A command of velocities, or of efforts.
        return {key: group for key, group in groups.items() if group}
    raise ConfigError(
        f"{source.file}: by their names, none of {list_columns(columns)} is a joint's "
        f"{main_quantity}. Name those that are with columns=."
    )


def check_velocities(source: Source, groups: ColumnGroups, values: Floats) -> None:
    """Refuse columns that were taken for velocities by their names, but copy the positions.

    ``qd`` is a velocity in some logs, and the desired position in others.

    Args:
        source: A log of any kind.
        groups: Its value columns.
        values: (N, K) the numbers in those columns, one group after another.

    Raises:
        ConfigError: The columns named ``qd`` stay close to the positions.
    """
    if source.velocity or list(groups)[:2] != ["columns", "velocity"]:
        return
    joint_count = len(groups["columns"])
    both_groups = values[:, : 2 * joint_count]
    complete_rows = both_groups[np.isfinite(both_groups).all(axis=1)]
    if len(complete_rows) < _MIN_ROWS_TO_COMPARE or "qd" not in _words(groups["velocity"][0]):
        return

    positions = complete_rows[:, :joint_count]
    supposed_velocities = complete_rows[:, joint_count:]
    difference = np.abs(supposed_velocities - positions).mean()
    travel = np.ptp(positions, axis=0).mean()
    if difference < _MAX_FOLLOWING_ERROR_SHARE * travel:
        raise ConfigError(
            f"{source.file}: {list_columns(groups['velocity'])} are named as velocities, but "
            "follow the positions, as desired ones do. Choose with columns= and velocity=."
        )


def _words(column: Heading) -> list[str]:
    """Split a name into lower-case words: ``kneeVel_2`` into ``knee``, ``vel`` and ``2``."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+", column.name)
    return [word.lower() for word in words]


def _commanded_or_measured(source: Source, columns: list[Heading]) -> list[Heading]:
    """If a log has both commanded and measured values, return those of the source's kind."""
    commanded = [column for column in columns if _COMMAND_NAME.fullmatch(" ".join(_words(column)))]
    measured = [column for column in columns if column not in commanded]
    own = commanded if source.spec.is_command else measured
    return own or columns


def _quantity_of(column: Heading) -> str | None:
    """Return a key of ``_QUANTITY_WORDS``, or None if neither the name nor the unit tells."""
    words = _words(column)
    if _TOOL_NAME.fullmatch(" ".join(words)):
        return "other"
    for quantity, pattern in _QUANTITY_WORDS.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return quantity
    for unit_quantity, quantity in _QUANTITY_BY_UNIT.items():
        if column.unit in SCALES[unit_quantity]:
            return quantity
    return None


def _joint_of(column: Heading) -> str:
    """Return the part of a name that tells the joint: ``1`` for both ``q1`` and ``tau_1``."""
    return " ".join(word for word in _words(column) if not _GENERAL_WORD.fullmatch(word))


def _in_order_of(
    source: Source, joints: list[Heading], columns: list[Heading], quantity: str
) -> list[Heading]:
    """Return the ``columns`` of one quantity in the order of the columns ``joints``, if any."""
    if not joints or len(joints) == len(columns) == 1:
        return columns
    by_joint = {_joint_of(column): column for column in columns}
    joint_names = [_joint_of(column) for column in joints]
    if len(by_joint) == len(columns) and sorted(joint_names) == sorted(by_joint):
        return [by_joint[name] for name in joint_names]
    raise ConfigError(
        f"{source.file}: by their names, {list_columns(columns)} hold each joint's {quantity}, but "
        f"they do not match the joints {list_columns(joints)}. Name the positions with columns=, "
        f"and give {quantity}= one column for each if you want them."
    )
