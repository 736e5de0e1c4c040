"""Which numbers make a dataset's state, its history of force and touch, and its action."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from contact_rig.rig import Rig
from contact_rig_data.export.action import UndecidedCommandError, choose_action
from contact_rig_data.export.layout import Choices, Item
from contact_rig_data.export.state import Columns, choose_state, default_loads


@dataclass(frozen=True)
class Vectors:
    """``loads`` make each row of the history. ``notes`` say what a user might not expect."""

    state: tuple[Item, ...]
    loads: tuple[Item, ...]
    action: tuple[Item, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class VectorSummary:
    """The names of the state's and the action's numbers, and sentences on how they were chosen."""

    state: list[str]
    action: list[str]
    notes: list[str]


def choose_vectors(
    rig: Rig,
    columns: Columns,
    moving: Collection[tuple[str, str]],
    choices: Choices,
    set_aside: Collection[str] = (),
) -> Vectors:
    """The state, the history's row and the action.

    Args:
        rig: Says what each channel is, and what each command drives.
        columns: The columns of each channel that the dataset has. Images have none.
        moving: The channel and the column of each position that moved.
        choices: ``--state`` and ``--action``, where given.
        set_aside: The commands that the default action leaves out.
    """
    notes: list[str] = []
    state = choose_state(rig, columns, choices.state, notes)
    action = choose_action(rig, columns, state, moving, choices.action, notes, set_aside)
    return Vectors(state, default_loads(rig, columns), action, tuple(notes))


def describe_default(rig: Rig, columns: Mapping[str, tuple[str, ...]]) -> VectorSummary:
    """What a default export will hold, if every joint and gripper moves.

    ``columns`` has the column names of each channel that has samples.
    """
    known = {name: tuple(columns[name]) for name in rig.channels if columns.get(name)}
    moving = {(name, column) for name, own in known.items() for column in own}
    try:
        vectors = choose_vectors(rig, known, moving, Choices())
    except UndecidedCommandError as error:
        vectors = Vectors(choose_state(rig, known, None, []), (), (), (str(error),))
    state = [item.name for item in vectors.state]
    action = [item.name for item in vectors.action]
    return VectorSummary(state, action, list(vectors.notes))
