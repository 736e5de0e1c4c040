"""Chooses the numbers of ``action``: the commands, and the next position of what has none.

A policy learns best if the action lines up with the state. So each number of a command is paired
with the measured positions that it drives. That gives it its name and its place in the action,
whatever order the controller has. A position that moves, and that no command drives, is added with
its value in the next frame. That is usual for a gripper, whose goals are often on no topic.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from contact_rig.errors import choices
from contact_rig.rig import Rig
from contact_rig.rig.pairing import Pairing, is_finger, pair_joints
from contact_rig.wording import listed
from contact_rig_data.export.dataset.layout import VectorItem
from contact_rig_data.export.errors import MOST_NAMED_COLUMNS, ExportError
from contact_rig_data.export.state_action.state import (
    ChannelColumns,
    column_group,
    column_joint,
    default_positions,
    is_finger_column,
    main_group_items,
    measured_items,
    measurement_key,
    tells_position,
)

NEXT_STATE = "next-state"
"""The value of ``--action`` that makes the next frame's positions the action."""

MovingColumns = Collection[tuple[str, str]]
"""The channel and the column of each position that moved."""


class UndecidedCommandError(ExportError):
    """The rig file does not say which of several arms or grippers a command drives.

    Args:
        name: The command's channel.
        candidates: What it may drive.
        example: What to write in the rig file, if that is not ``of`` or ``hand``.
    """

    def __init__(self, name: str, candidates: Sequence[str], example: str = "") -> None:
        example = example or f"'of: {candidates[0]}', or give each of these channels its 'hand'"
        super().__init__(
            f"'{name}' may drive {' or '.join(candidates)}, and nothing tells which. Say so in the "
            f"rig file, as in {example}."
        )


def wanted_commands(rig: Rig, chosen: Sequence[str] | None) -> list[str]:
    """Return the command channels that ``--action`` names, or all of them if it is None."""
    if chosen is None:
        return list(rig.commands)
    return [name for name in rig.commands if name in chosen]


def command_hand(rig: Rig, command: str) -> str:
    """Return the ``hand`` of a command, or else of the channel that it drives; or empty text."""
    owner = rig.owner_of(command)
    return rig.channels[command].hand or (rig.channels[owner].hand if owner else "")


def choose_action(
    rig: Rig,
    columns: ChannelColumns,
    state: Sequence[VectorItem],
    moving: MovingColumns,
    chosen: Sequence[str] | None,
    notes: list[str],
    set_aside: Collection[str] = (),
) -> tuple[VectorItem, ...]:
    """Return the action's numbers, by default in the order of the state's. There may be none.

    Args:
        rig: Says what each channel is, and what each command drives.
        columns: The columns of each channel in the dataset.
        state: The dataset's state.
        moving: The channel and the column of each position that moved.
        chosen: ``--action``, or None for the default.
        notes: Sentences on anything unexpected are added to it.
        set_aside: The commands that the default action leaves out.

    Raises:
        UndecidedCommandError: A command fits several arms or grippers alike.
        ExportError: ``chosen`` names something that cannot be in the action.
    """
    in_state = [item for item in state if _is_position(rig, item)]
    state_keys = {measurement_key(rig, item) for item in in_state}
    not_in_state = [
        item
        for item in default_positions(rig, columns)
        if measurement_key(rig, item) not in state_keys
    ]
    positions = _DrivenPositions(rig, columns, [*in_state, *not_in_state])
    commands = [name for name in columns if name in rig.commands]

    is_hand_guided = chosen is None and not commands and rig.capture.method == "kinesthetic"
    if is_hand_guided or chosen == (NEXT_STATE,):
        return _next_positions(in_state or not_in_state)
    if chosen:
        items = []
        for name in chosen:
            items += _chosen_items(positions, name)
        return _prefix_clashing_names(items)
    if not commands:
        notes.append(
            "No channel holds a command, so there is no 'action'. Add the robot's command topic "
            f"to the rig file. For hand-guided demonstrations, export with --action {NEXT_STATE}."
        )
        return ()
    used_commands = [name for name in commands if name not in set_aside]
    return _default_action(positions, used_commands, moving, notes)


class _DrivenPositions:
    """The measured positions of a robot, in the state's order, and which command drives each.

    Attributes:
        rig: The rig.
        columns: The columns of each channel in the dataset.
    """

    def __init__(self, rig: Rig, columns: ChannelColumns, items: Sequence[VectorItem]) -> None:
        self.rig = rig
        self.columns = columns
        self._items = items
        self._by_key = {measurement_key(rig, item): item for item in items}
        self._pairings: dict[str, Pairing] = {}

    def of_channel(self, name: str) -> list[VectorItem]:
        """Return the positions that one channel measures."""
        return [item for item in self._items if item.channel == name]

    def joint_driven_by(self, command: VectorItem) -> VectorItem | None:
        """Return the position of the joint that one number of a joint command is paired with."""
        if not self._is_per_joint(command):
            return None
        driven = self._pairing(command.channel).joint_of(column_joint(command.column))
        if driven is None:
            return None
        channel, joint = driven
        measured = replace(command, channel=channel, column=f"position.{joint}")
        return self._by_key.get(measurement_key(self.rig, measured))

    def driven_by(self, command: VectorItem) -> list[VectorItem]:
        """Return every position that one number of a command takes care of."""
        if not self._is_per_joint(command):
            return self._without_fingers(self._on_side_of(command.channel))
        joint = self.joint_driven_by(command)
        if joint and self._is_finger(joint):  # One goal moves all of a gripper's fingers.
            return self._fingers(self.of_channel(joint.channel))
        if joint:
            return [joint]
        # The command drives a channel as a whole, with no pairing of single joints.
        unpaired = []
        for link in self._pairing(command.channel).links:
            if not link.joints:
                unpaired += self.of_channel(link.channel)
        if is_finger_column(command.column):
            return self._fingers(unpaired)
        return self._without_fingers(unpaired) or self._fingers(unpaired)

    def uncommanded(
        self, commanded: Sequence[VectorItem], moving: MovingColumns
    ) -> list[VectorItem]:
        """Return the positions that moved, and that none of the ``commanded`` numbers drives.

        A pose counts as a whole, and only if no arm is commanded at all.
        """
        driven = [item for command in commanded for item in self.driven_by(command)]
        is_an_arm_driven = bool(self._without_fingers(driven))
        covered_keys = {measurement_key(self.rig, item) for item in driven}
        moving_channels = {channel for channel, _ in moving}
        found = []
        for item in self._items:
            if self._is_per_joint(item):
                has_moved = (item.channel, item.column) in moving
            else:
                has_moved = item.channel in moving_channels and not is_an_arm_driven
            key = measurement_key(self.rig, item)
            if has_moved and key not in covered_keys:
                covered_keys.add(key)
                found.append(item)
        return found

    def sort_key(self, item: VectorItem) -> int:
        """Return where an action's number belongs: the index of the position that it drives.

        A Cartesian command stands where its arm's last joint does, and so before the gripper. If a
        command drives nothing that is measured, a Cartesian one comes first and a joint's last.
        """
        if item.source == "next":
            return self._items.index(replace(item, source="measured"))
        joint = self.joint_driven_by(item)
        driven = [joint] if joint else self.driven_by(item)
        if driven:
            return self._items.index(driven[-1])
        return len(self._items) if self._is_per_joint(item) else -1

    def _pairing(self, command: str) -> Pairing:
        """Return what a joint command drives, or raise ``UndecidedCommandError``."""
        if command not in self._pairings:
            measured_joints = {
                name: [column_joint(column) for column in own if column_group(column) == "position"]
                for name, own in self.columns.items()
            }
            commanded_joints = list(dict.fromkeys(map(column_joint, self.columns[command])))
            pairing = pair_joints(self.rig, command, commanded_joints, measured_joints)
            if pairing.undecided:
                raise UndecidedCommandError(command, pairing.undecided)
            self._pairings[command] = pairing
        return self._pairings[command]

    def _on_side_of(self, command: str) -> list[VectorItem]:
        """Return the positions on a Cartesian command's side of the rig, or else all of them."""
        owner = self.rig.owner_of(command)
        hand = command_hand(self.rig, command)
        same_hand = [item for item in self._items if self.rig.channels[item.channel].hand == hand]
        if owner and self.of_channel(owner) and not hand:
            return [item for item in same_hand if item.channel == owner]
        return same_hand or list(self._items)

    def _fingers(self, items: Sequence[VectorItem]) -> list[VectorItem]:
        return [item for item in items if self._is_finger(item)]

    def _without_fingers(self, items: Sequence[VectorItem]) -> list[VectorItem]:
        return [item for item in items if not self._is_finger(item)]

    def _is_finger(self, item: VectorItem) -> bool:
        return is_finger(self.rig, item.channel, column_joint(item.column))

    def _is_per_joint(self, item: VectorItem) -> bool:
        return self.rig.channels[item.channel].spec.per_joint


def _default_action(
    positions: _DrivenPositions, commands: Sequence[str], moving: MovingColumns, notes: list[str]
) -> tuple[VectorItem, ...]:
    """Return the commands' numbers and the next position of the rest, in the state's order."""
    _check_cartesian_owners(positions.rig, positions.columns, commands)
    commanded = _commanded_items(positions, commands, notes)
    uncommanded = positions.uncommanded(commanded, moving)
    if uncommanded:
        names = listed([item.name for item in uncommanded], MOST_NAMED_COLUMNS)
        notes.append(f"There is no command for {names}, so the action has the next position there.")
    items = [*commanded, *(replace(item, source="next") for item in uncommanded)]
    return _prefix_clashing_names(sorted(items, key=positions.sort_key))


def _check_cartesian_owners(rig: Rig, columns: ChannelColumns, commands: Sequence[str]) -> None:
    """Refuse two Cartesian commands of one kind for two arms, unless each names its arm or hand."""
    ownerless = [
        name
        for name in commands
        if not rig.channels[name].spec.per_joint and not rig.owner_of(name)
    ]
    measured = dict.fromkeys(item.channel for item in default_positions(rig, columns))
    arms = [name for name in measured if rig.channels[name].spec.subject != "gripper"]
    ownerless_by_kind = Counter(rig.channels[name].kind for name in ownerless)
    for name in ownerless:
        channel = rig.channels[name]
        if ownerless_by_kind[channel.kind] > 1 and len(arms) > 1 and not channel.hand:
            raise UndecidedCommandError(name, arms)


def _commanded_items(
    positions: _DrivenPositions, commands: Sequence[str], notes: list[str]
) -> list[VectorItem]:
    """Return the commands' numbers. Where two command the same of one joint, the first counts."""
    # By what is driven, and by the group such as ``position``: the command that does it.
    first_command: dict[tuple[VectorItem, str], str] = {}
    items = []
    for name in commands:
        rivals = set()
        for item in _command_items(positions, name):
            joint = positions.joint_driven_by(item)
            first = first_command.setdefault((joint or item, column_group(item.column)), name)
            if first == name:
                items.append(item)
            elif joint and _may_drive_another_finger(positions, item, joint):
                fingers = [finger.name for finger in positions.driven_by(item)]
                example = f"'joints: [{column_joint(joint.column)}]'"
                raise UndecidedCommandError(name, fingers, example)
            else:
                rivals.add(first)
        for rival in sorted(rivals):
            notes.append(
                f"'{rival}' and '{name}' command the same joints, and the action has '{rival}'. "
                "--action chooses otherwise."
            )
    return items


def _may_drive_another_finger(
    positions: _DrivenPositions, goal: VectorItem, joint: VectorItem
) -> bool:
    """Tell whether a goal that names no joint is for an arm's topic that has several fingers.

    Those may belong to two grippers, so the goal's pairing with ``joint`` is only a guess.
    """
    is_on_an_arm = positions.rig.channels[joint.channel].spec.subject != "gripper"
    is_nameless = column_joint(goal.column) != column_joint(joint.column)
    return is_on_an_arm and is_nameless and len(positions.driven_by(goal)) > 1


def _command_items(positions: _DrivenPositions, name: str) -> list[VectorItem]:
    """Return one command's numbers. A joint's position gets the state's name and order."""
    spec = positions.rig.channels[name].spec
    items = [
        replace(item, source="command")
        for item in measured_items(name, spec, positions.columns[name])
    ]
    if not spec.per_joint:
        return items
    named = []
    for item in main_group_items(items, spec):
        joint = positions.joint_driven_by(item)
        if joint and column_group(item.column) == "position":
            named.append(replace(item, name=joint.name, group=joint.group))
        else:
            named.append(item)
    return sorted(named, key=positions.sort_key)


def _chosen_items(positions: _DrivenPositions, name: str) -> list[VectorItem]:
    """Return the numbers of one channel of ``--action``: a command, or a next position."""
    rig = positions.rig
    if name == NEXT_STATE:
        raise ExportError(
            f"--action {NEXT_STATE} stands alone. To mix commands and next positions, name the "
            "measured channels too, as in --action arm_command,gripper."
        )
    valid = [
        channel for channel, own in positions.columns.items() if own and _can_act(rig, channel)
    ]
    if name not in valid:
        raise ExportError(
            f"--action: the dataset has no command, joints or pose called '{name}'. "
            f"{choices(name, [*valid, NEXT_STATE])}"
        )
    if name in rig.commands:
        return _command_items(positions, name)
    items = positions.of_channel(name)
    if not items:
        items = measured_items(name, rig.channels[name].spec, positions.columns[name])
    return list(_next_positions([item for item in items if _is_position(rig, item)]))


def _next_positions(positions: Sequence[VectorItem]) -> tuple[VectorItem, ...]:
    """Return the same positions, taken at the next frame's time. There must be at least one."""
    if not positions:
        raise ExportError(
            f"--action {NEXT_STATE} needs joint positions or a pose, and the bags have neither."
        )
    return tuple(replace(item, source="next") for item in positions)


def _prefix_clashing_names(items: Sequence[VectorItem]) -> tuple[VectorItem, ...]:
    """Put its channel's name before each name that is shared. Others stay as in the state."""
    uses = Counter(item.name for item in items)
    return tuple(
        replace(item, name=f"{item.channel}.{item.name}") if uses[item.name] > 1 else item
        for item in items
    )


def _can_act(rig: Rig, name: str) -> bool:
    spec = rig.channels[name].spec
    return spec.is_command or tells_position(spec)


def _is_position(rig: Rig, item: VectorItem) -> bool:
    """Tell whether an item is a position or a rotation of the robot, and no velocity or load."""
    if not tells_position(rig.channels[item.channel].spec):
        return False
    return column_group(item.column) in ("position", "rotation")
