"""Show what a campaign's sessions hold, and plan what to collect next.

Episodes are counted by material and geometry, with empty cells shown, and by task, grasp type,
outcome, failure cause, recovery and operator. The counts are compared with the campaign's
targets, each operator with the rest, and teleoperation with force feedback with that without.
The episodes are those that a default export takes. Each session is read and checked once; later
runs use a cached summary until its bag or its labels change.

example:
  contact-rig coverage sessions --plot coverage.png --plan next.yaml
"""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from contact_rig.files.plots import check_format
from contact_rig_cli.campaigns import (
    add_folders,
    add_keep_faulty,
    open_sessions,
    print_totals,
    totals_as_json,
)
from contact_rig_cli.output import print_json, print_table, warn
from contact_rig_data.campaign.comparison import (
    MIN_EPISODES,
    Difference,
    compare_feedback,
    compare_operators,
)
from contact_rig_data.campaign.heat_maps import save_heat_maps
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.planning import (
    TargetProgress,
    cells_without_object,
    next_plan,
    progress_on_targets,
    save_plan,
)
from contact_rig_data.campaign.tally import LabelTally

# The axes whose counts get a line each. Material and geometry make the table of cells instead.
_LISTED_AXES = ("task", "grasp_type", "outcome", "failure_cause", "recovery", "operator")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``coverage``."""
    add_folders(parser)
    add_keep_faulty(parser)
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf of the heat maps"
    )
    parser.add_argument(
        "--plan", type=Path, metavar="FILE", help="a new session plan that fills the gaps"
    )


def run(args: argparse.Namespace) -> int:
    """Print the campaign's coverage, write the plot and the plan if asked, and return 0."""
    if args.plot:
        check_format(args.plot)
    sessions = open_sessions(args)
    counts = sessions.tally
    targets = progress_on_targets(sessions)
    operators = compare_operators(sessions.episodes)
    feedback, within_operators = compare_feedback(sessions.episodes)
    unfinished = sum(not episode.complete for episode in sessions.episodes)
    if args.plot:
        save_heat_maps(sessions, targets, args.plot)
    plan_path = _write_plan(sessions, targets, args.plan) if args.plan else None

    if args.json:
        gaps = [asdict(goal) | {"missing": goal.missing} for goal in targets if goal.missing]
        print_json(
            {
                **totals_as_json(sessions),
                "cells": _cells_as_json(counts, targets),
                "no_cell": counts.unlabelled["material"],
                "unfinished": unfinished,
                "axes": counts.axes,
                "unlabelled": counts.unlabelled,
                "gaps": gaps,
                "operators": [asdict(difference) for difference in operators],
                "force_feedback": {
                    "within_operators": within_operators,
                    "measures": [asdict(difference) for difference in feedback],
                },
                "summarised": sessions.measured,
                "plot": str(args.plot) if args.plot else None,
                "plan": str(plan_path) if plan_path else None,
            }
        )
        return 0
    print_totals(sessions)
    if unfinished:
        print(f"{unfinished} counted episode(s) were never ended.")
    _print_counts(counts)
    _print_targets(targets)
    _print_operators(operators, len(counts.axes["operator"]))
    _print_feedback(feedback, within_operators)
    if args.plot:
        print(f"Plot: {args.plot}")
    if plan_path:
        print(f"Plan: {plan_path}")
    return 0


def _write_plan(sessions: Holdings, targets: Sequence[TargetProgress], path: Path) -> Path | None:
    """Write a session plan that fills the gaps. Return its path, or None if none would help."""
    plan = next_plan(sessions, targets)
    if plan:
        save_plan(plan, path)
    else:
        warn("No plan is written, as no episode could close a gap.")
    if cells := [goal.label for goal in cells_without_object(sessions, targets)]:
        warn(f"The taxonomy has no object to plan these cells with: {', '.join(cells)}.")
    return None if plan is None else path


def _cells_as_json(counts: LabelTally, targets: Sequence[TargetProgress]) -> list[dict[str, Any]]:
    # The list of targets begins with those of the cells, in the cells' order.
    return [
        {
            "material": material,
            "geometry": geometry,
            "episodes": goal.episodes,
            "target": goal.target,
            "missing": goal.missing,
        }
        for (material, geometry), goal in zip(counts.cells, targets, strict=False)
    ]


def _print_counts(counts: LabelTally) -> None:
    """Print the episodes by material and geometry, and then by each other axis."""
    if counts.cells:
        geometries = list(counts.axes["geometry"])
        rows = []
        for material in counts.axes["material"]:
            rows.append([material, *(counts.cells[material, geometry] for geometry in geometries)])
        print()
        print_table(["material", *geometries], rows)
    if no_cell := counts.unlabelled["material"]:
        print(f"{no_cell} episode(s) are in no cell, as they name no object of their taxonomy.")
    print()
    for axis in _LISTED_AXES:
        parts = [f"{label} {count}" for label, count in counts.axes[axis].items()]
        if counts.unlabelled[axis]:
            parts.append(f"(none) {counts.unlabelled[axis]}")
        title = f"{axis.replace('_', ' ')}:"
        print(f"{title:15}{', '.join(parts)}")


def _print_targets(targets: Sequence[TargetProgress]) -> None:
    """Print one sentence on the cells' targets, and a table of the other targets."""
    cells = [goal for goal in targets if goal.axis == "cell" and goal.target]
    shortfalls = [goal.missing for goal in cells if goal.missing]
    print(
        f"\n{len(shortfalls)} of {len(cells)} cells are under their target, "
        f"by {sum(shortfalls)} episode(s)."
    )
    rows = [
        [goal.axis, goal.label, goal.episodes, goal.target, goal.missing]
        for goal in targets
        if goal.axis != "cell"
    ]
    if rows:
        print_table(["axis", "label", "episodes", "target", "missing"], rows)


def _print_operators(differences: Sequence[Difference], operator_count: int) -> None:
    """Print which operators differ from the rest, and which only may."""
    compared = {difference.group for difference in differences}
    print(
        f"\n{len(compared)} of {operator_count} operator(s) could be compared with the rest, "
        f"which takes {MIN_EPISODES} episodes a side on shared tasks and objects."
    )
    flagged = [difference for difference in differences if difference.flagged]
    for difference in flagged:
        print(f"{difference.group} differs: {_evidence(difference)}.")
    if differences and not flagged:
        print("No operator is shown to differ.")
    if unconfirmed := [difference for difference in differences if difference.unconfirmed]:
        print("Unconfirmed, as one side is a single session, and the cause may be that day's:")
        for difference in unconfirmed:
            print(f"  {difference.group}: {_evidence(difference)}")
        print("Record another session of each side to tell.")


def _print_feedback(differences: Sequence[Difference], within_operators: bool) -> None:
    """Print how teleoperation with force feedback differs from that without."""
    if not differences:
        print("Force feedback is not compared: that takes teleoperation both with and without it.")
        return
    if within_operators:
        basis = "within operators"
        unit = "session"
    else:
        basis = "across operators, whose own habits may be the cause"
        unit = "operator"
    print(f"\nTeleoperation with force feedback against that without, {basis}:")
    for difference in differences:
        if difference.flagged:
            verdict = "differs"
        elif difference.unconfirmed:
            verdict = f"unconfirmed, as one side is a single {unit}"
        else:
            verdict = "no clear difference"
        print(f"  {_evidence(difference)}: {verdict}")


def _evidence(difference: Difference) -> str:
    """Describe a difference with its sample sizes and its p-value."""
    sizes = f"{difference.episodes} episodes against {difference.others}"
    return f"{difference.describe()} ({sizes}, p = {difference.p:.2g})"
