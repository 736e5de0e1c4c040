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
from contact_rig.rig import load_rig
from contact_rig.wording import beside
from contact_rig_cli.options import BAG_HELP
from contact_rig_cli.output import add_json, print_json, print_table, warn
from contact_rig_data.calibration.drift import Drift
from contact_rig_data.calibration.plot import save_wear_plot
from contact_rig_data.calibration.wear import SessionDrift, wear
from contact_rig_data.recording import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sessions", metavar="SESSION", type=Path, nargs="+", help=BAG_HELP)
    parser.add_argument("--rig", type=Path, help="the rig file (default: each session's own)")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="a .png, .svg or .pdf of the wear"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if args.plot:
        check_format(args.plot)
    rig = load_rig(args.rig) if args.rig else None
    sessions = [SessionDrift.of(Recording(path, rig)) for path in dict.fromkeys(args.sessions)]
    sessions.sort(key=lambda session: session.time_ns)
    wears = wear(sessions)
    worn = [each for each in wears if each.recalibrate]
    passed = not worn and not any(s.changed or any(d.exceeded for d in s.drifts) for s in sessions)
    plot = args.plot if wears else None
    if plot:
        save_wear_plot(sessions, wears, plot)
    if not wears:
        warn("No sensor was measured at rest, so there is nothing to compare or to plot.")
    if args.json:
        figures = {"sessions": list(map(_json, sessions)), "wear": list(map(asdict, wears))}
        print_json({"passed": passed, **figures, "plot": plot and str(plot)})
        return 0 if passed else 1
    for session in sessions:
        _print_session(session)
    for each in worn:
        print(f"Recalibrate {each.channel} ({each.quantity}): {'; '.join(each.recalibrate)}.")
    if wears and not worn:
        print("No sensor that was measured needs recalibrating.")
    if plot:
        print(f"Plot: {plot}")
    return 0 if passed else 1


def _json(session: SessionDrift) -> dict[str, Any]:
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
        head = "channel", "quantity", "change", "bound", "limit", "unit", "tares", "covered", ""
        print_table(head, map(_row, session.drifts))
    for name, reason in session.unmeasured.items():
        print(f"The drift of {name} is unknown: {reason}.")
    if session.changed:
        print(f"Changed during the session: {', '.join(session.changed)}.")
    print()


def _row(drift: Drift) -> tuple[object, ...]:
    sizes = [f"{drift.change:.4f}", f"{drift.bound:.4f}", "-"]
    if drift.limit is not None:
        sizes[1:] = beside(drift.bound, drift.limit, 4), beside(drift.limit, drift.bound, 4)
    rest = drift.unit, drift.tares, f"{drift.covered:.0%}", "over the limit" * drift.exceeded
    return drift.channel, drift.quantity, *sizes, *rest
