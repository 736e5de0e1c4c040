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

from contact_rig.files.plots import check_format
from contact_rig_cli.campaigns import (
    account,
    add_folders,
    add_keep_faulty,
    open_holdings,
    print_account,
)
from contact_rig_cli.output import print_json, print_table, warn
from contact_rig_data.campaign.comparison import (
    LEAST_EPISODES,
    Difference,
    compare_feedback,
    compare_operators,
)
from contact_rig_data.campaign.gaps import Goal, goals_of
from contact_rig_data.campaign.heat_maps import save_heat_maps
from contact_rig_data.campaign.holdings import Holdings
from contact_rig_data.campaign.planning import next_plan, save_plan, without_object
from contact_rig_data.campaign.tally import Tally

_LISTED = "task", "grasp_type", "outcome", "failure_cause", "recovery", "operator"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folders(parser)
    add_keep_faulty(parser)
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf of the heat maps"
    )
    parser.add_argument(
        "--plan", type=Path, metavar="FILE", help="a new session plan that fills the gaps"
    )


def run(args: argparse.Namespace) -> int:
    if args.plot:
        check_format(args.plot)
    holdings = open_holdings(args)
    tally, goals = holdings.tally, goals_of(holdings)
    operators = compare_operators(holdings.episodes)
    feedback, within = compare_feedback(holdings.episodes)
    if args.plot:
        save_heat_maps(holdings, goals, args.plot)
    planned = bool(args.plan) and _plan(holdings, goals, args.plan)
    unfinished = sum(not episode.complete for episode in holdings.episodes)
    if args.json:
        figures = [
            {"episodes": g.episodes, "target": g.target, "missing": g.missing} for g in goals
        ]
        cells = zip(tally.cells, figures, strict=False)
        result = {
            "cells": [{"material": m, "geometry": g} | own for (m, g), own in cells],
            "no_cell": tally.unlabelled["material"],
            "unfinished": unfinished,
            "axes": tally.axes,
            "unlabelled": tally.unlabelled,
            "gaps": [asdict(goal) | {"missing": goal.missing} for goal in goals if goal.missing],
            "operators": list(map(asdict, operators)),
            "force_feedback": {"within_operators": within, "measures": list(map(asdict, feedback))},
            "summarised": holdings.measured,
            "plot": args.plot and str(args.plot),
            "plan": str(args.plan) if planned else None,
        }
        print_json(account(holdings) | result)
        return 0
    print_account(holdings)
    if unfinished:
        print(f"{unfinished} counted episode(s) were never ended.")
    _print_counts(tally)
    _print_goals(goals)
    _print_operators(operators, list(tally.axes["operator"]))
    _print_feedback(feedback, within)
    for name, path in {"Plot": args.plot, "Plan": planned and args.plan}.items():
        if path:
            print(f"{name}: {path}")
    return 0


def _plan(holdings: Holdings, goals: Sequence[Goal], path: Path) -> bool:
    if plan := next_plan(holdings, goals):
        save_plan(plan, path)
    else:
        warn("No plan is written, as no episode could close a gap.")
    if cells := [goal.label for goal in without_object(holdings, goals)]:
        warn(f"The taxonomy has no object to plan these cells with: {', '.join(cells)}.")
    return plan is not None


def _print_counts(tally: Tally) -> None:
    shapes = list(tally.axes["geometry"])
    if tally.cells:
        print()
        rows = ([m, *(tally.cells[m, g] for g in shapes)] for m in tally.axes["material"])
        print_table(["material", *shapes], rows)
    if count := tally.unlabelled["material"]:
        print(f"{count} episode(s) are in no cell, as they name no object of their taxonomy.")
    print()
    for axis in _LISTED:
        counts = [f"{label} {count}" for label, count in tally.axes[axis].items()]
        counts += [f"(none) {tally.unlabelled[axis]}"] * bool(tally.unlabelled[axis])
        print(f"{axis.replace('_', ' ') + ':':15}{', '.join(counts)}")


def _print_goals(goals: Sequence[Goal]) -> None:
    cells = [goal for goal in goals if goal.axis == "cell" and goal.target]
    short = [goal.missing for goal in cells if goal.missing]
    print(
        f"\n{len(short)} of {len(cells)} cells are under their target, by {sum(short)} episode(s)."
    )
    rows = [[g.axis, g.label, g.episodes, g.target, g.missing] for g in goals if g.axis != "cell"]
    if rows:
        print_table(["axis", "label", "episodes", "target", "missing"], rows)


def _print_operators(rows: Sequence[Difference], names: Sequence[str]) -> None:
    compared = {row.group for row in rows}
    print(f"\n{len(compared)} of {len(names)} operator(s) could be compared with the rest", end="")
    print(f", which takes {LEAST_EPISODES} episodes a side on shared tasks and objects.")
    flags = [f"{row.group} differs: {_evidence(row)}." for row in rows if row.flagged]
    if rows:
        print("\n".join(flags) or "No operator is shown to differ.")
    if doubts := [f"  {row.group}: {_evidence(row)}" for row in rows if row.unconfirmed]:
        print("Unconfirmed, as one side is a single session, and the cause may be that day's:")
        print("\n".join(doubts))
        print("Record another session of each side to tell.")


def _print_feedback(rows: Sequence[Difference], within: bool) -> None:
    if not rows:
        print("Force feedback is not compared: that takes teleoperation both with and without it.")
        return
    who = "within operators" if within else "across operators, whose own habits may be the cause"
    print(f"\nTeleoperation with force feedback against that without, {who}:")
    for row in rows:
        doubt = f"unconfirmed, as one side is a single {'session' if within else 'operator'}"
        verdict = "differs" if row.flagged else doubt if row.unconfirmed else "no clear difference"
        print(f"  {_evidence(row)}: {verdict}")


def _evidence(row: Difference) -> str:
    return f"{row.describe()} ({row.episodes} episodes against {row.others}, p = {row.p:.2g})"
