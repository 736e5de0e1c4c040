"""Bound each sensor's drift within a session, and follow its wear across sessions.

The exit status is 1 if a drift is over its limit, a calibration changed within a session, or a
sensor should be recalibrated.

example:
  contact-rig drift sessions/*/ --plot wear.png
"""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from contact_rig.files.plots import check_format
from contact_rig.wording import beside
from contact_rig_cli.options import BAG_HELP, given_rig
from contact_rig_cli.output import add_json, print_json, print_table, warn
from contact_rig_data.calibration.drift import Drift, SessionDrift
from contact_rig_data.calibration.wear import follow_wear, save_wear_plot
from contact_rig_data.recording import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``drift``."""
    parser.add_argument("sessions", metavar="SESSION", type=Path, nargs="+", help=BAG_HELP)
    parser.add_argument("--rig", type=Path, help="the rig file (default: each session's own)")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf of the wear"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Measure and print the drift and the wear. Return 1 if a sensor needs attention."""
    if args.plot:
        check_format(args.plot)
    rig = given_rig(args)
    sessions = [SessionDrift.of(Recording(path, rig)) for path in dict.fromkeys(args.sessions)]
    sessions.sort(key=lambda session: session.time_ns)
    trends = follow_wear(sessions)
    worn = [trend for trend in trends if trend.recalibrate]
    passed = not worn and all(_is_steady(session) for session in sessions)
    plot = args.plot if trends else None
    if plot:
        save_wear_plot(sessions, trends, plot)
    if not trends:
        warn("No sensor was measured at rest, so there is nothing to compare or to plot.")

    if args.json:
        print_json(
            {
                "passed": passed,
                "sessions": [_session_as_json(session) for session in sessions],
                "wear": [asdict(trend) for trend in trends],
                "plot": str(plot) if plot else None,
            }
        )
    else:
        for session in sessions:
            _print_session(session)
        for trend in worn:
            reasons = "; ".join(trend.recalibrate)
            print(f"Recalibrate {trend.channel} ({trend.quantity}): {reasons}.")
        if trends and not worn:
            print("No sensor that was measured needs recalibrating.")
        if plot:
            print(f"Plot: {plot}")
    return 0 if passed else 1


def _is_steady(session: SessionDrift) -> bool:
    """Return whether no calibration changed in a session, and no drift is over its limit."""
    return not session.changed and not any(drift.exceeded for drift in session.drifts)


def _session_as_json(session: SessionDrift) -> dict[str, Any]:
    return {
        "path": str(session.path),
        "time_ns": session.time_ns,
        "drift": [asdict(drift) | {"exceeded": drift.exceeded} for drift in session.drifts],
        "unmeasured": session.unmeasured,
        "changed": session.changed,
    }


def _print_session(session: SessionDrift) -> None:
    print(session.path)
    if session.drifts:
        print_table(
            ["channel", "quantity", "change", "bound", "limit", "unit", "tares", "covered", ""],
            [_table_row(drift) for drift in session.drifts],
        )
    for name, reason in session.unmeasured.items():
        print(f"The drift of {name} is unknown: {reason}.")
    if session.changed:
        print(f"Changed during the session: {', '.join(session.changed)}.")
    print()


def _table_row(drift: Drift) -> list[object]:
    if drift.limit is None:
        bound = f"{drift.bound:.4f}"
        limit = "-"
    else:
        bound = beside(drift.bound, drift.limit, 4)
        limit = beside(drift.limit, drift.bound, 4)
    return [
        drift.channel,
        drift.quantity,
        f"{drift.change:.4f}",
        bound,
        limit,
        drift.unit,
        drift.tares,
        f"{drift.covered:.0%}",
        "over the limit" if drift.exceeded else "",
    ]
