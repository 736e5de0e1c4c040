"""The numbers of ``action``: the commands, and the next position of what moves without one."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from contact_rig.errors import choices
from contact_rig.rig import Rig
from contact_rig.rig.pairing import Pairing, is_finger, pair_joints
from contact_rig.wording import listed
from contact_rig_data.export.format import ExportError
from contact_rig_data.export.layout import Item
from contact_rig_data.export.state import (
    Columns,
    default_positions,
    group_of,
    identity,
    joint_of,
    main_group,
    plain_items,
    sounds_like_gripper,
    tells_position,
)

NEXT_STATE = "next-state"
_MOST_NAMED = 8


class WrongActionError(ExportError):
    """The commands in a bag are not what moved the robot."""

    exit_status = 1


class UndecidedCommandError(ExportError):
    """The rig file does not say which of several arms or grippers a command drives."""

    def __init__(self, name: str, driven: Sequence[str], cure: str = "") -> None:
        cure = cure or f"'of: {driven[0]}', or give each of these channels its 'hand'"
        super().__init__(
            f"'{name}' may drive {' or '.join(driven)}, and nothing tells which. Say so in the "
            f"rig file, as in {cure}."
        )


def commands_wanted(rig: Rig, chosen: Sequence[str] | None) -> list[str]:
    """The command channels that go into the action, given ``--action`` or None."""
    if chosen is None:
        return list(rig.commands)
    return [name for name in rig.commands if name in chosen]


def choose_action(
    rig: Rig,
    columns: Columns,
    state: Sequence[Item],
    moving: Collection[tuple[str, str]],
    chosen: Sequence[str] | None,
    notes: list[str],
    set_aside: Collection[str] = (),
) -> tuple[Item, ...]:
    """The action's numbers, in the order of the state's. There may be none.

    Args:
        columns: Of each channel in the dataset.
        state: The dataset's state.
        moving: The channel and the column of each position that moved.
        chosen: ``--action``, or None for the default.
        notes: Sentences on anything unexpected are added to it.
        set_aside: The commands that the default action leaves out.
    """
    in_state = [item for item in state if _is_position(rig, item)]
    taken = {identity(rig, item) for item in in_state}
    others = [item for item in default_positions(rig, columns) if identity(rig, item) not in taken]
    positions = Positions(rig, columns, [*in_state, *others])
    commands = [name for name in columns if name in rig.commands]
    guided = chosen is None and not commands and rig.capture.method == "kinesthetic"
    if guided or chosen == (NEXT_STATE,):
        return _next_state(in_state or others)
    if chosen:
        return _with_unique_names([i for name in chosen for i in _chosen(positions, columns, name)])
    if not commands:
        notes.append(
            "No channel holds a command, so there is no 'action'. Add the robot's command topic "
            f"to the rig file. For hand-guided demonstrations, export with --action {NEXT_STATE}."
        )
        return ()
    commands = [name for name in commands if name not in set_aside]
    _check_cartesian_owners(rig, columns, commands)
    commanded = _without_repeats(positions, columns, commands, notes)
    uncommanded = positions.uncommanded(commanded, moving)
    if uncommanded:
        names = listed([item.name for item in uncommanded], _MOST_NAMED)
        notes.append(f"There is no command for {names}, so the action has the next position there.")
    items = [*commanded, *(replace(item, source="next") for item in uncommanded)]
    return _with_unique_names(sorted(items, key=positions.place_of))


class Positions:
    """The positions of a robot, in the state's order, and which command drives each."""

    def __init__(self, rig: Rig, columns: Columns, items: Sequence[Item]) -> None:
        self.rig = rig
        self._columns = columns
        self._items = items
        self._by_identity = {identity(rig, item): item for item in items}
        self._pairings: dict[str, Pairing] = {}

    def of_channel(self, name: str | None) -> list[Item]:
        """Those that one channel measures."""
        return [item for item in self._items if item.channel == name]

    def pairing(self, command: str) -> Pairing:
        """What a joint command drives. Raises ``UndecidedCommandError`` if that is open."""
        if command not in self._pairings:
            joints = {
                name: [joint_of(column) for column in own if group_of(column) == "position"]
                for name, own in self._columns.items()
            }
            commanded = list(dict.fromkeys(map(joint_of, self._columns[command])))
            pairing = pair_joints(self.rig, command, commanded, joints)
            if pairing.undecided:
                raise UndecidedCommandError(command, pairing.undecided)
            self._pairings[command] = pairing
        return self._pairings[command]

    def joint_driven_by(self, command: Item) -> Item | None:
        """The position of the joint that one number of a joint command drives, if there is one."""
        if not self.rig.channels[command.channel].spec.per_joint:
            return None
        driven = self.pairing(command.channel).joint_of(joint_of(command.column))
        if driven is None:
            return None
        channel, joint = driven
        measured = replace(command, channel=channel, column=f"position.{joint}")
        return self._by_identity.get(identity(self.rig, measured))

    def driven_by(self, command: Item) -> list[Item]:
        """Every position that one number of a command takes care of."""
        if not self.rig.channels[command.channel].spec.per_joint:
            return [i for i in self._near(command.channel) if not self._is_gripper(i)]
        joint = self.joint_driven_by(command)
        if joint and self._is_gripper(joint):  # One goal moves all its fingers.
            return [item for item in self.of_channel(joint.channel) if self._is_gripper(item)]
        if joint:
            return [joint]
        links = self.pairing(command.channel).links
        whole = [
            item for link in links if not link.joints for item in self.of_channel(link.channel)
        ]
        fingers = [item for item in whole if self._is_gripper(item)]
        arm = [item for item in whole if not self._is_gripper(item)]
        return fingers if sounds_like_gripper(command.column) else arm or fingers

    def uncommanded(
        self, commanded: Sequence[Item], moving: Collection[tuple[str, str]]
    ) -> list[Item]:
        """The positions that moved, and that no command drives. A pose counts as a whole."""
        driven = {identity(self.rig, item) for each in commanded for item in self.driven_by(each)}
        moved_channels = {channel for channel, _ in moving}
        arms_driven = any(not self._is_gripper(i) for c in commanded for i in self.driven_by(c))
        found = []
        for item in self._items:
            if self.rig.channels[item.channel].spec.per_joint:
                moved = (item.channel, item.column) in moving
            else:
                moved = item.channel in moved_channels and not arms_driven
            if moved and identity(self.rig, item) not in driven:
                driven.add(identity(self.rig, item))
                found.append(item)
        return found

    def place_of(self, item: Item) -> int:
        """Where an action's number belongs: the index of the position that it drives.

        A Cartesian command stands where its arm's last joint does, and so before the gripper.
        """
        if item.source == "next":
            return self._items.index(replace(item, source="measured"))
        joint = self.joint_driven_by(item)
        driven = [joint] if joint else self.driven_by(item)
        if not driven:
            return len(self._items) if self.rig.channels[item.channel].spec.per_joint else -1
        return self._items.index(driven[-1])

    def _near(self, command: str) -> list[Item]:
        """The positions on a command's side of the rig."""
        owner = self.rig.owner_of(command)
        hand = self.rig.channels[command].hand or (self.rig.channels[owner].hand if owner else "")
        same_hand = [item for item in self._items if self.rig.channels[item.channel].hand == hand]
        if owner and self.of_channel(owner) and not hand:
            return [i for i in same_hand if i.channel == owner or self._is_gripper(i)]
        return same_hand or list(self._items)

    def _is_gripper(self, item: Item) -> bool:
        return is_finger(self.rig, item.channel, joint_of(item.column))


def _is_position(rig: Rig, item: Item) -> bool:
    if not tells_position(rig.channels[item.channel].spec):
        return False
    return group_of(item.column) in ("position", "rotation")


def _with_unique_names(items: Sequence[Item]) -> tuple[Item, ...]:
    """Numbers that share a name gain their channel's. The others keep the state's names."""
    uses = Counter(item.name for item in items)
    return tuple(
        replace(item, name=f"{item.channel}.{item.name}") if uses[item.name] > 1 else item
        for item in items
    )


def _check_cartesian_owners(rig: Rig, columns: Columns, commands: Sequence[str]) -> None:
    """Two Cartesian commands of one kind can be put in the state's order only by their arms."""
    ownerless = [
        name
        for name in commands
        if not rig.channels[name].spec.per_joint and not rig.owner_of(name)
    ]
    arms = list(dict.fromkeys(item.channel for item in default_positions(rig, columns)))
    arms = [name for name in arms if rig.channels[name].spec.subject != "gripper"]
    for name in ownerless:
        channel = rig.channels[name]
        peers = [each for each in ownerless if rig.channels[each].kind == channel.kind]
        if len(peers) > 1 and len(arms) > 1 and not channel.hand:
            raise UndecidedCommandError(name, arms)


def _next_state(positions: Sequence[Item]) -> tuple[Item, ...]:
    if not positions:
        raise ExportError(
            f"--action {NEXT_STATE} needs joint positions or a pose, and the bags have neither."
        )
    return tuple(replace(item, source="next") for item in positions)


def _chosen(positions: Positions, columns: Columns, name: str) -> list[Item]:
    """A command, or the next position of a measured channel."""
    rig = positions.rig
    valid = [each for each, own in columns.items() if own and _can_act(rig, each)]
    if name == NEXT_STATE:
        raise ExportError(
            f"--action {NEXT_STATE} stands alone. To mix commands and next positions, name the "
            "measured channels too, as in --action arm_command,gripper."
        )
    if name not in valid:
        raise ExportError(
            f"--action: the dataset has no command, joints or pose called '{name}'. "
            f"{choices(name, [*valid, NEXT_STATE])}"
        )
    if name in rig.commands:
        return _command_items(positions, name, columns[name])
    own = positions.of_channel(name) or plain_items(name, rig.channels[name].spec, columns[name])
    return list(_next_state([item for item in own if _is_position(rig, item)]))


def _can_act(rig: Rig, name: str) -> bool:
    spec = rig.channels[name].spec
    return spec.is_command or tells_position(spec)


def _command_items(positions: Positions, name: str, columns: tuple[str, ...]) -> list[Item]:
    """A joint's command is named as its position is in the state, and comes in the same order."""
    spec = positions.rig.channels[name].spec
    items = [replace(item, source="command") for item in plain_items(name, spec, columns)]
    if not spec.per_joint:
        return items
    named = []
    for item in main_group(items, spec):
        joint = positions.joint_driven_by(item)
        if joint and group_of(item.column) == "position":
            named.append(replace(item, name=joint.name, group=joint.group))
        else:
            named.append(item)
    return sorted(named, key=positions.place_of)


def _without_repeats(
    positions: Positions, columns: Columns, commands: Sequence[str], notes: list[str]
) -> list[Item]:
    """Every command's numbers. Where two command the same of one joint, the first one counts."""
    giver: dict[tuple[Item, str], str] = {}
    items = []
    for name in commands:
        rivals = set()
        for item in _command_items(positions, name, columns[name]):
            joint = positions.joint_driven_by(item)
            first = giver.setdefault((joint or item, group_of(item.column)), name)
            if first == name:
                items.append(item)
            elif joint and _is_one_of_several_fingers(positions, item, joint):
                raise UndecidedCommandError(
                    name,
                    [finger.name for finger in positions.driven_by(item)],
                    f"'joints: [{joint_of(joint.column)}]'",
                )
            else:
                rivals.add(first)
        for rival in sorted(rivals):
            notes.append(
                f"'{rival}' and '{name}' command the same joints, and the action has '{rival}'. "
                "--action chooses otherwise."
            )
    return items


def _is_one_of_several_fingers(positions: Positions, goal: Item, joint: Item) -> bool:
    """Whether a goal that names no joint is for an arm's topic, which may have two grippers."""
    on_an_arm = positions.rig.channels[joint.channel].spec.subject != "gripper"
    is_nameless = joint_of(goal.column) != joint_of(joint.column)
    return on_an_arm and is_nameless and len(positions.driven_by(goal)) > 1
