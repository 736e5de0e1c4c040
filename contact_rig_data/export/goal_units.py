"""What all of a dataset's bags tell about the unit of its grippers' goals."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from contact_rig_data.export.format import ExportError
from contact_rig_data.export.goals import Move, StandIn, may_be_positions, stand_in, thinned
from contact_rig_data.export.layout import Layout
from contact_rig_data.export.seeds import CommandSeed
from contact_rig_data.export.survey import Survey

Moves = dict[str, dict[str, list[Move]]]
"""By command, and then by column."""

_SEND_A_GOAL = "Send the gripper a goal before each session's first episode."


def commands_of_unknown_unit(surveys: Sequence[Survey], warn: Callable[[str], None]) -> set[str]:
    """The commands that would need a goal before their first, in a unit that cannot be told."""
    found = _stand_ins(surveys, _pooled(surveys, None))
    unknown = {name for name, goal in found if goal is None and name not in surveys[0].without}
    for name in sorted(unknown):
        warn(f"{_unknown(name)} It is left out of the action. {_SEND_A_GOAL}")
    return unknown


def with_gripper_moves(
    layout: Layout, surveys: Sequence[Survey], warn: Callable[[str], None]
) -> Layout:
    """The layout with what these bags add to ``gripper_moves`` and ``assumed_units``."""
    moves = _pooled(surveys, layout)
    acting = {item.channel for item in layout.action}
    for name in layout.assumed_units:
        if not all(map(may_be_positions, moves.get(name, {}).values())):
            raise ExportError(
                f"The dataset took the goals of '{name}' to be in its gripper's own unit, and "
                "these bags show another. Export all the bags together to a new folder."
            )
    assumed = set()
    for name, goal in _stand_ins(surveys, moves):
        if name in acting and goal is None:
            raise ExportError(
                f"{_unknown(name)} Export it with bags that have other goals, or take the "
                "gripper's next position, by naming the gripper's channel in --action."
            )
        if name in acting and goal and goal.is_assumed:
            assumed.add(name)
    for name in sorted(assumed):
        warn(
            f"'{name}' has too few different goals to confirm their unit. They fit the gripper's "
            f"own, so before the first the action is the gripper's position. {_SEND_A_GOAL}"
        )
    stored = {
        name: {column: tuple(map(tuple, own)) for column, own in columns.items()}
        for name, columns in moves.items()
    }
    assumed_units = tuple(sorted({*layout.assumed_units, *assumed}))
    return replace(layout, gripper_moves=stored, assumed_units=assumed_units)


def _unknown(name: str) -> str:
    return (
        f"The goals of '{name}' are in another unit than its gripper's position, and too few to "
        "tell which goal held the gripper before the first."
    )


def _pooled(surveys: Sequence[Survey], layout: Layout | None) -> Moves:
    moves: Moves = {}
    for name, columns in layout.gripper_moves.items() if layout else ():
        moves[name] = {column: [Move(*move) for move in own] for column, own in columns.items()}
    for survey in surveys:
        for name, seed in survey.episodes[0].seeds.items():
            for column, own in seed.moves.items() if isinstance(seed, CommandSeed) else ():
                if own:
                    moves.setdefault(name, {}).setdefault(column, []).extend(own)
    return {
        name: {column: thinned(own) for column, own in columns.items()}
        for name, columns in moves.items()
    }


def _stand_ins(surveys: Sequence[Survey], moves: Moves) -> Iterator[tuple[str, StandIn | None]]:
    """For each gripper that has had no goal as an episode starts: its command, and the goal."""
    sent = {
        (name, column)
        for survey in surveys
        for name, profile in survey.profiles.items()
        for column in profile.columns
    }
    for episode in (episode for survey in surveys for episode in survey.episodes):
        for name, seed in episode.seeds.items():
            for column, gripper in seed.unasked.items() if isinstance(seed, CommandSeed) else ():
                known = moves.get(name, {}).get(column, [])
                if known or (name, column) in sent:
                    yield name, stand_in(gripper, known)
