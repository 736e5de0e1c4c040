"""Chooses the numbers of ``observation.state``: where the robot is, and what it feels.

By default the state has the arms' joint positions, the grippers' positions, each wrench, and each
pad's totals over its taxels. A rig without joints gives its tools' poses, and one without a wrench
its external torques. The ``state`` entry in the table of kinds says which kinds those are.

A *load* is a force or touch with its zero removed. The history has the default loads.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from contact_rig.blending import quaternion_columns
from contact_rig.errors import choices
from contact_rig.rig import KindSpec, Rig
from contact_rig.rig.pairing import main_holder, names_a_finger
from contact_rig_data.export.dataset.layout import VectorItem
from contact_rig_data.export.errors import ExportError
from contact_rig_data.export.state_action.observation import ROTATION, SHEAR

ChannelColumns = Mapping[str, tuple[str, ...]]
"""Each channel's column names, such as ``position.elbow``, in the dataset's order."""

STATE_LIMIT = 32
"""The most numbers that SmolVLA, pi0 and openpi take as their state."""

# The totals that a pad gives if there is room for them all.
_FULL_PAD = ("normal", "shear_x", "shear_y")
# What it gives otherwise. The first of these that fits the limit is used.
_SHORTER_PADS = (("normal", SHEAR), ("normal",))


def choose_state(
    rig: Rig, columns: ChannelColumns, chosen: Sequence[str] | None, notes: list[str]
) -> tuple[VectorItem, ...]:
    """Return the state's numbers, in order.

    Args:
        rig: Says what each channel is.
        columns: The columns of each channel in the dataset.
        chosen: ``--state``, or None for the default.
        notes: Sentences on anything unexpected are added to it.

    Raises:
        ExportError: ``chosen`` names something that cannot be in the state.
    """
    if chosen:
        state = _state_items(rig, columns, chosen, _FULL_PAD)
    else:
        state = _default_state(rig, columns, notes)
    if len(state) > STATE_LIMIT:
        notes.append(
            f"The state has {len(state)} numbers, and SmolVLA, pi0 and openpi take at most "
            f"{STATE_LIMIT}. For those, choose fewer channels with --state."
        )
    return state


def _default_state(rig: Rig, columns: ChannelColumns, notes: list[str]) -> tuple[VectorItem, ...]:
    """Return the default state, with less of the pads' shear if that makes it fit the limit."""
    channels = [*_position_channels(rig, columns), *_load_channels(rig, columns)]
    room = STATE_LIMIT * max(1, len(_channels_where(rig, columns, is_arm)))
    full = _state_items(rig, columns, channels, _FULL_PAD)
    if len(full) <= room:
        return full
    for pad_totals in _SHORTER_PADS:
        shorter = _state_items(rig, columns, channels, pad_totals)
        if len(shorter) <= room:
            notes.append(f"The pads' shear is shortened, so that the state fits in {room} numbers.")
            return shorter
    return full


def default_positions(rig: Rig, columns: ChannelColumns) -> tuple[VectorItem, ...]:
    """Return the part of the default state that says where the robot is."""
    return _state_items(rig, columns, _position_channels(rig, columns), _FULL_PAD)


def default_loads(rig: Rig, columns: ChannelColumns) -> tuple[VectorItem, ...]:
    """Return each wrench and each pad's totals, which make one row of the history."""
    return _state_items(rig, columns, _load_channels(rig, columns), _FULL_PAD)


def _position_channels(rig: Rig, columns: ChannelColumns) -> list[str]:
    """Return the arms, or without any the tools' poses; and then the grippers."""
    arms = _default_channels(
        rig, columns, lambda spec: spec.senses == "motion" and spec.subject != "gripper"
    )
    grippers = _channels_where(
        rig, columns, lambda spec: spec.subject == "gripper" and spec.state == "always"
    )
    return [*arms, *grippers]


def _load_channels(rig: Rig, columns: ChannelColumns) -> list[str]:
    """Return the wrenches, or without any the external torques; and then the pads."""
    forces = _default_channels(rig, columns, lambda spec: spec.is_touch and not is_pad(spec))
    pads = _channels_where(rig, columns, lambda spec: is_pad(spec) and spec.state == "always")
    return [*forces, *pads]


def _default_channels(
    rig: Rig, columns: ChannelColumns, test: Callable[[KindSpec], bool]
) -> list[str]:
    """Of the channels that pass ``test``, return those always in the state, or their fallbacks."""
    passing = _channels_where(rig, columns, test)
    usual = [name for name in passing if rig.channels[name].spec.state == "always"]
    return usual or [name for name in passing if rig.channels[name].spec.state == "fallback"]


def _channels_where(
    rig: Rig, columns: ChannelColumns, test: Callable[[KindSpec], bool]
) -> list[str]:
    """Return the channels that have columns, and whose kind passes ``test``."""
    return [name for name, own in columns.items() if own and test(rig.channels[name].spec)]


def _state_items(
    rig: Rig, columns: ChannelColumns, selectors: Sequence[str], pad_totals: tuple[str, ...]
) -> tuple[VectorItem, ...]:
    """Return the numbers of some channels, with each joint once and each name unique."""
    items = []
    for selector in selectors:
        items += _selected_items(rig, columns, selector, pad_totals)
    return _prefix_all_if_names_clash(_each_joint_once(rig, items))


def _selected_items(
    rig: Rig, columns: ChannelColumns, selector: str, pad_totals: tuple[str, ...]
) -> list[VectorItem]:
    """Return the numbers of a channel, or of one group of its columns such as ``arm.velocity``."""
    name, _, group = selector.partition(".")
    _check_observable(rig, columns, name)
    spec = rig.channels[name].spec
    if is_pad(spec):
        available = {column_group(column) for column in columns[name]}
        if "shear_x" in available:
            available.add(SHEAR)
        items = [_load_item(name, total) for total in pad_totals if total in available]
    elif spec.is_touch:
        items = [_load_item(name, column) for column in columns[name]]
    else:
        items = measured_items(name, spec, columns[name])
    if group:
        return _items_of_group(items, name, group)
    if spec.per_joint and not spec.is_touch:
        return main_group_items(items, spec)
    return items


def _check_observable(rig: Rig, columns: ChannelColumns, name: str) -> None:
    """Raise ``ExportError`` unless the channel ``name`` may be in the state."""
    valid = [channel for channel, own in columns.items() if own and channel not in rig.commands]
    if name in rig.commands:
        raise ExportError(
            f"--state: '{name}' is a command. A policy that saw it would only learn to copy it."
        )
    if name in columns and rig.channels[name].spec.form != "numbers":
        raise ExportError(f"--state: '{name}' is no channel of numbers. {choices(name, valid)}")
    if name not in valid:
        raise ExportError(f"--state: the dataset has no channel '{name}'. {choices(name, valid)}")


def _load_item(name: str, column: str) -> VectorItem:
    return VectorItem(f"{name}.{column}", group=name, channel=name, column=column, source="load")


def _items_of_group(items: list[VectorItem], name: str, group: str) -> list[VectorItem]:
    groups = dict.fromkeys(column_group(item.column) for item in items)
    if group not in groups:
        raise ExportError(f"--state: '{name}' has no '{group}'. {choices(group, groups)}")
    return [item for item in items if column_group(item.column) == group]


def measured_items(name: str, spec: KindSpec, columns: tuple[str, ...]) -> list[VectorItem]:
    """Return a measured item for each of the columns of the channel ``name``.

    A quaternion's four columns become the six of ``ROTATION``, at the end. A joint's position goes
    by the joint's name alone.
    """
    if spec.per_joint:
        return [_joint_item(name, column) for column in columns]
    quaternion = [columns[index] for index in quaternion_columns(columns)]
    if not quaternion:
        return [
            VectorItem(f"{name}.{column}", name, name, column, "measured") for column in columns
        ]
    others = [column for column in columns if column not in quaternion]
    return [
        VectorItem(f"{name}.{column}", f"{name}_{column_group(column)}", name, column, "measured")
        for column in (*others, *ROTATION)
    ]


def _joint_item(name: str, column: str) -> VectorItem:
    if column_group(column) == "position":
        return VectorItem(column_joint(column), name, name, column, "measured")
    return VectorItem(column, f"{name}_{column_group(column)}", name, column, "measured")


def main_group_items(items: list[VectorItem], spec: KindSpec) -> list[VectorItem]:
    """Of a channel of joints, return the positions, or else the velocities, or else what it has."""
    present = [column_group(item.column) for item in items]
    main = next(group for group in (*spec.groups, *present) if group in present)
    return [item for item in items if column_group(item.column) == main]


def measurement_key(rig: Rig, item: VectorItem) -> tuple[str, ...]:
    """Return a key that is equal for items which measure the same thing.

    Two channels may take the same joint from one topic.
    """
    channel = rig.channels[item.channel]
    if channel.spec.per_joint and not channel.spec.is_touch:
        return channel.topic, channel.field or "", item.column
    return item.channel, item.column


def _each_joint_once(rig: Rig, items: Sequence[VectorItem]) -> list[VectorItem]:
    """Keep a joint that several channels have only in the one that it belongs to.

    An arm that lists no joints also has the finger of the gripper on its topic.
    """
    holders: dict[tuple[str, ...], list[str]] = {}
    for item in items:
        holders.setdefault(measurement_key(rig, item), []).append(item.channel)
    kept = []
    for item in items:
        owner = main_holder(rig, holders[measurement_key(rig, item)], column_joint(item.column))
        if item.channel == owner:
            kept.append(item)
    return kept


def _prefix_all_if_names_clash(items: Sequence[VectorItem]) -> tuple[VectorItem, ...]:
    """If two joints share a name, as on two arms, put its channel's name before every joint's."""
    uses = Counter(item.name for item in items)
    if all(count == 1 for count in uses.values()):
        return tuple(items)
    renamed = []
    for item in items:
        prefix = f"{item.channel}."
        has_prefix = item.name.startswith(prefix)
        renamed.append(item if has_prefix else replace(item, name=prefix + item.name))
    return tuple(renamed)


def tells_position(spec: KindSpec) -> bool:
    """Tell whether a kind says where the robot is: its joints, its gripper or its tool."""
    return spec.senses == "motion" and spec.state != "never"


def is_arm(spec: KindSpec) -> bool:
    """Tell whether a kind measures an arm's motion."""
    return spec.subject == "arm" and spec.senses == "motion"


def is_pad(spec: KindSpec) -> bool:
    """Tell whether a kind is touch at a fingertip, whose taxels a policy is given as totals."""
    return spec.is_touch and spec.subject == "fingertip"


def is_finger_column(column: str) -> bool:
    """Tell whether a column's joint is named like a finger, as an arm's topic may have some."""
    return names_a_finger(column_joint(column))


def column_group(column: str) -> str:
    """Return ``position`` for ``position.elbow``."""
    return column.partition(".")[0]


def column_joint(column: str) -> str:
    """Return ``elbow`` for ``position.elbow``."""
    return column.partition(".")[2]
