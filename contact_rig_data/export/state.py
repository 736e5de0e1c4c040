"""The numbers of ``observation.state``: where the robot is, and what it feels."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from contact_rig.blending import quaternion_columns
from contact_rig.errors import choices
from contact_rig.rig import KindSpec, Rig
from contact_rig.rig.pairing import main_holder, names_a_finger
from contact_rig_data.export.format import ExportError
from contact_rig_data.export.layout import Item
from contact_rig_data.export.observation import ROTATION, SHEAR

Columns = Mapping[str, tuple[str, ...]]
"""The column names of each channel, in the dataset's order."""

STATE_LIMIT = 32
"""The most numbers that SmolVLA, pi0 and openpi take as their state."""

# What each pad gives, from the fullest to the smallest. The first that fits the limit is used.
_PAD_FORMS = (("normal", "shear_x", "shear_y"), ("normal", SHEAR), ("normal",))


def choose_state(
    rig: Rig, columns: Columns, chosen: Sequence[str] | None, notes: list[str]
) -> tuple[Item, ...]:
    """The state's numbers: of the ``chosen`` channels, or else the default ones.

    Sentences on anything unexpected are added to ``notes``.
    """
    names = chosen or [*position_channels(rig, columns), *load_channels(rig, columns)]
    arms = _channels(rig, columns, lambda spec: spec.subject == "arm" and spec.senses == "motion")
    room = STATE_LIMIT * max(1, len(arms))
    forms = [_items(rig, columns, names, form) for form in _PAD_FORMS]
    fitting = [items for items in forms if len(items) <= room]
    state = fitting[0] if fitting and not chosen else forms[0]
    if state != forms[0]:
        notes.append(f"The pads' shear is shortened, so that the state fits in {room} numbers.")
    if len(state) > STATE_LIMIT:
        notes.append(
            f"The state has {len(state)} numbers, and SmolVLA, pi0 and openpi take at most "
            f"{STATE_LIMIT}. For those, choose fewer channels with --state."
        )
    return state


def default_loads(rig: Rig, columns: Columns) -> tuple[Item, ...]:
    """Each wrench and each pad's totals: one row of the history."""
    return _items(rig, columns, load_channels(rig, columns), _PAD_FORMS[0])


def default_positions(rig: Rig, columns: Columns) -> tuple[Item, ...]:
    """The part of the default state that says where the robot is."""
    return _items(rig, columns, position_channels(rig, columns), _PAD_FORMS[0])


def position_channels(rig: Rig, columns: Columns) -> list[str]:
    """The arms, or without any the tools' poses; and then the grippers."""
    grippers = _channels(rig, columns, lambda s: s.subject == "gripper" and s.state == "always")
    arms = _preferred(rig, columns, lambda s: s.senses == "motion" and s.subject != "gripper")
    return [*arms, *grippers]


def load_channels(rig: Rig, columns: Columns) -> list[str]:
    """The wrenches, or without any the external torques; and then the pads."""
    pads = _channels(rig, columns, lambda spec: is_pad(spec) and spec.state == "always")
    forces = _preferred(rig, columns, lambda spec: spec.is_touch and not is_pad(spec))
    return [*forces, *pads]


def tells_position(spec: KindSpec) -> bool:
    """Whether a kind tells where the robot is: its joints, its gripper or its tool."""
    return spec.senses == "motion" and spec.state != "never"


def is_pad(spec: KindSpec) -> bool:
    """Whether a kind has taxels, which a policy is given as totals."""
    return spec.is_touch and spec.subject == "fingertip"


def _channels(rig: Rig, columns: Columns, test: Callable[[KindSpec], bool]) -> list[str]:
    return [name for name, own in columns.items() if own and test(rig.channels[name].spec)]


def _preferred(rig: Rig, columns: Columns, test: Callable[[KindSpec], bool]) -> list[str]:
    usual = _channels(rig, columns, lambda spec: test(spec) and spec.state == "always")
    return usual or _channels(rig, columns, lambda spec: test(spec) and spec.state == "fallback")


def _items(
    rig: Rig, columns: Columns, names: Sequence[str], pad_form: tuple[str, ...]
) -> tuple[Item, ...]:
    items = [item for name in names for item in _channel_items(rig, columns, name, pad_form)]
    return _with_unique_names(_each_joint_once(rig, items))


def identity(rig: Rig, item: Item) -> tuple[str, ...]:
    """What an item measures. Two channels may take the same joint from one topic."""
    channel = rig.channels[item.channel]
    if channel.spec.per_joint and not channel.spec.is_touch:
        return channel.topic, channel.field or "", item.column
    return item.channel, item.column


def _each_joint_once(rig: Rig, items: Sequence[Item]) -> list[Item]:
    """An arm that lists no joints also has the finger of the gripper on its topic."""
    holders: dict[tuple[str, ...], list[str]] = {}
    for item in items:
        holders.setdefault(identity(rig, item), []).append(item.channel)
    return [
        item
        for item in items
        if item.channel == main_holder(rig, holders[identity(rig, item)], joint_of(item.column))
    ]


def _channel_items(rig: Rig, columns: Columns, text: str, pad_form: tuple[str, ...]) -> list[Item]:
    """``text`` is a channel, or one group of its columns, such as ``arm.velocity``."""
    name, _, group = text.partition(".")
    _check_observable(rig, columns, name)
    spec = rig.channels[name].spec
    if is_pad(spec):
        planes = {column.partition(".")[0] for column in columns[name]}
        planes |= {SHEAR} if "shear_x" in planes else set()
        own = [Item(f"{name}.{p}", name, name, p, "load") for p in pad_form if p in planes]
    elif spec.is_touch:
        own = [Item(f"{name}.{column}", name, name, column, "load") for column in columns[name]]
    else:
        own = plain_items(name, spec, columns[name])
    if group:
        return _of_group(own, name, group)
    if spec.per_joint and not spec.is_touch:
        return main_group(own, spec)
    return own


def _check_observable(rig: Rig, columns: Columns, name: str) -> None:
    valid = [each for each, own in columns.items() if own and each not in rig.commands]
    if name in rig.commands:
        raise ExportError(
            f"--state: '{name}' is a command. A policy that saw it would only learn to copy it."
        )
    if name in columns and rig.channels[name].spec.form != "numbers":
        raise ExportError(f"--state: '{name}' is no channel of numbers. {choices(name, valid)}")
    if name not in valid:
        raise ExportError(f"--state: the dataset has no channel '{name}'. {choices(name, valid)}")


def _of_group(items: list[Item], name: str, group: str) -> list[Item]:
    groups = dict.fromkeys(group_of(item.column) for item in items)
    if group not in groups:
        raise ExportError(f"--state: '{name}' has no '{group}'. {choices(group, groups)}")
    return [item for item in items if group_of(item.column) == group]


def plain_items(name: str, spec: KindSpec, columns: tuple[str, ...]) -> list[Item]:
    """A measured item for each of a channel's columns, with a quaternion as ``ROTATION``.

    A joint's position goes by the joint's name alone.
    """
    if spec.per_joint:
        return [_joint_item(name, column) for column in columns]
    quaternion = [columns[index] for index in quaternion_columns(columns)]
    if not quaternion:
        return [Item(f"{name}.{column}", name, name, column, "measured") for column in columns]
    items = []
    for column in (*(each for each in columns if each not in quaternion), *ROTATION):
        group = f"{name}_{group_of(column)}"
        items.append(Item(f"{name}.{column}", group, name, column, "measured"))
    return items


def _joint_item(name: str, column: str) -> Item:
    if group_of(column) == "position":
        return Item(joint_of(column), name, name, column, "measured")
    return Item(column, f"{name}_{group_of(column)}", name, column, "measured")


def main_group(items: list[Item], spec: KindSpec) -> list[Item]:
    """Of a channel of joints: the positions, or else the velocities, or else what it has."""
    present = [group_of(item.column) for item in items]
    main = next(group for group in (*spec.groups, *present) if group in present)
    return [item for item in items if group_of(item.column) == main]


def _with_unique_names(items: Sequence[Item]) -> tuple[Item, ...]:
    """Where two joints share a name, as on two arms, every joint's gains its channel's."""
    if max(Counter(item.name for item in items).values(), default=1) == 1:
        return tuple(items)
    return tuple(
        item
        if item.name.startswith(f"{item.channel}.")
        else replace(item, name=f"{item.channel}.{item.name}")
        for item in items
    )


def sounds_like_gripper(column: str) -> bool:
    """Whether a joint's name is that of a finger, as where an arm's topic has its gripper too."""
    return names_a_finger(joint_of(column))


def group_of(column: str) -> str:
    """``position`` for ``position.elbow``."""
    return column.partition(".")[0]


def joint_of(column: str) -> str:
    """``elbow`` for ``position.elbow``."""
    return column.partition(".")[2]
