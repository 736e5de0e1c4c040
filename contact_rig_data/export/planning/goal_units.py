"""Pools what all of a dataset's bags tell about the unit of its grippers' goals.

An episode that starts before its gripper's first goal needs the goal that leaves the gripper where
it is, which ``state_action/gripper_goals.py`` finds. One bag may show too few goals for that, so
the moves of all the bags are pooled. The layout keeps them, for bags that are appended later.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from contact_rig_data.export.dataset.layout import DatasetLayout
from contact_rig_data.export.errors import EXPORT_TOGETHER, ExportError
from contact_rig_data.export.state_action.gripper_goals import (
    GripperMove,
    HoldingGoal,
    goals_may_be_positions,
    holding_goal,
    thin_moves,
)
from contact_rig_data.export.survey.bag import BagSurvey
from contact_rig_data.export.workers.stages import Warn

# Grippers' moves by command, and then by column.
_PooledMoves = dict[str, dict[str, list[GripperMove]]]

_SEND_A_GOAL = "Send the gripper a goal before each session's first episode."


def commands_of_unknown_unit(surveys: Sequence[BagSurvey], warn: Warn) -> set[str]:
    """Return the commands that need a goal before their first, in a unit that cannot be told.

    A new dataset leaves them out of its default action, which ``warn`` is told.
    """
    goals = _holding_goals(surveys, _pool_moves(surveys, layout=None))
    unknown = {name for name, goal in goals if goal is None and name not in surveys[0].without}
    for name in sorted(unknown):
        warn(f"{_unknown_unit_text(name)} It is left out of the action. {_SEND_A_GOAL}")
    return unknown


def with_gripper_moves(
    layout: DatasetLayout, surveys: Sequence[BagSurvey], warn: Warn
) -> DatasetLayout:
    """Return the layout with what these bags add to ``gripper_moves`` and ``assumed_units``.

    Raises:
        ExportError: The bags disprove a unit that the dataset assumed, or the action needs a goal
            whose unit cannot be told.
    """
    moves = _pool_moves(surveys, layout)
    for name in layout.assumed_units:
        if not all(map(goals_may_be_positions, moves.get(name, {}).values())):
            raise ExportError(
                f"The dataset took the goals of '{name}' to be in its gripper's own unit, and "
                f"these bags show another. {EXPORT_TOGETHER}."
            )

    in_action = {item.channel for item in layout.action}
    assumed = set()
    for name, goal in _holding_goals(surveys, moves):
        if name not in in_action:
            continue
        if goal is None:
            raise ExportError(
                f"{_unknown_unit_text(name)} Export it with bags that have other goals, or take "
                "the gripper's next position, by naming the gripper's channel in --action."
            )
        if goal.is_assumed:
            assumed.add(name)
    for name in sorted(assumed):
        warn(
            f"'{name}' has too few different goals to confirm their unit. They fit the gripper's "
            f"own, so before the first the action is the gripper's position. {_SEND_A_GOAL}"
        )

    as_tuples = {
        name: {column: tuple(map(tuple, own)) for column, own in columns.items()}
        for name, columns in moves.items()
    }
    assumed_units = tuple(sorted({*layout.assumed_units, *assumed}))
    return replace(layout, gripper_moves=as_tuples, assumed_units=assumed_units)


def _unknown_unit_text(name: str) -> str:
    return (
        f"The goals of '{name}' are in another unit than its gripper's position, and too few to "
        "tell which goal held the gripper before the first."
    )


def _pool_moves(surveys: Sequence[BagSurvey], layout: DatasetLayout | None) -> _PooledMoves:
    """Return an even selection of the moves that the layout and the bags have."""
    moves: _PooledMoves = {}
    if layout:
        for name, columns in layout.gripper_moves.items():
            moves[name] = {
                column: [GripperMove(*move) for move in own] for column, own in columns.items()
            }
    for survey in surveys:
        # Every episode has the moves of its whole bag.
        for name, initial in survey.episodes[0].initial_values.items():
            for column, own in initial.gripper_moves.items():
                if own:
                    moves.setdefault(name, {}).setdefault(column, []).extend(own)
    return {
        name: {column: thin_moves(own) for column, own in columns.items()}
        for name, columns in moves.items()
    }


def _holding_goals(
    surveys: Sequence[BagSurvey], moves: _PooledMoves
) -> Iterator[tuple[str, HoldingGoal | None]]:
    """Yield the command and the goal of each gripper that has had none as an episode starts.

    A column that nobody ever sent is skipped. It was only a guess at the command's joints.
    """
    sent_columns = {
        (name, column)
        for survey in surveys
        for name, profile in survey.profiles.items()
        for column in profile.columns
    }
    episodes = [episode for survey in surveys for episode in survey.episodes]
    for episode in episodes:
        for name, initial in episode.initial_values.items():
            for column, gripper in initial.uncommanded.items():
                known_moves = moves.get(name, {}).get(column, [])
                if known_moves or (name, column) in sent_columns:
                    yield name, holding_goal(gripper, known_moves)
