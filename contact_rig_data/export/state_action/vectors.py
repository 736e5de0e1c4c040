"""Chooses the three vectors of a dataset: the state, a row of the history, and the action."""

from collections.abc import Collection
from dataclasses import dataclass

from contact_rig.rig import Rig
from contact_rig_data.export.dataset.layout import FeatureChoices, VectorItem
from contact_rig_data.export.state_action.action import (
    MovingColumns,
    UndecidedCommandError,
    choose_action,
)
from contact_rig_data.export.state_action.state import ChannelColumns, choose_state, default_loads


@dataclass(frozen=True)
class PolicyVectors:
    """The numbers of each vector, in order.

    Attributes:
        state: Those of ``observation.state``.
        loads: Those of each row of the history.
        action: Those of ``action``.
        notes: Sentences on what a user might not expect of them.
    """

    state: tuple[VectorItem, ...]
    loads: tuple[VectorItem, ...]
    action: tuple[VectorItem, ...]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class VectorSummary:
    """The names of the state's and the action's numbers, and sentences on how they were chosen."""

    state: list[str]
    action: list[str]
    notes: list[str]


def choose_vectors(
    rig: Rig,
    columns: ChannelColumns,
    moving: MovingColumns,
    choices: FeatureChoices,
    set_aside: Collection[str] = (),
) -> PolicyVectors:
    """Choose the numbers of the state, of the history and of the action.

    Args:
        rig: Says what each channel is, and what each command drives.
        columns: The columns of each channel that the dataset has. Images have none.
        moving: The channel and the column of each position that moved.
        choices: ``--state`` and ``--action``, where given.
        set_aside: The commands that the default action leaves out.

    Raises:
        ExportError: A choice names something that cannot be used, or a command is ambiguous.
    """
    notes: list[str] = []
    state = choose_state(rig, columns, choices.state, notes)
    action = choose_action(rig, columns, state, moving, choices.action, notes, set_aside)
    return PolicyVectors(state, default_loads(rig, columns), action, tuple(notes))


def describe_default(rig: Rig, columns: ChannelColumns) -> VectorSummary:
    """Say what a default export will hold, if every joint and gripper moves.

    Args:
        rig: The rig.
        columns: The column names of each channel that has samples.

    Returns:
        The names. If a command is ambiguous, there is no action, and the note says why.
    """
    in_rig_order = {name: tuple(columns[name]) for name in rig.channels if columns.get(name)}
    moving = {(name, column) for name, own in in_rig_order.items() for column in own}
    try:
        vectors = choose_vectors(rig, in_rig_order, moving, FeatureChoices())
    except UndecidedCommandError as error:
        state = choose_state(rig, in_rig_order, chosen=None, notes=[])
        vectors = PolicyVectors(state, loads=(), action=(), notes=(str(error),))
    return VectorSummary(
        state=[item.name for item in vectors.state],
        action=[item.name for item in vectors.action],
        notes=list(vectors.notes),
    )
