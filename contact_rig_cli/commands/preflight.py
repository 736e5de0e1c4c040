"""Check the live rig with all its sensors streaming and recording. Recording needs a pass.

Leave the rig untouched at first. Two trial episodes follow, in which you move and tap.
It says what a default export will make the state and the action.
The exit status is 1 if it fails. Each finding has a code and a cure.

example:
  contact-rig preflight --rig bench.yaml --out sessions
"""

import argparse
from pathlib import Path

from contact_rig_bringup.plan import RunOptions
from contact_rig_bringup.preflight import live_preflight
from contact_rig_bringup.recorder.backends import RECORDERS
from contact_rig_cli.options import check_range
from contact_rig_cli.output import add_json, print_json, say
from contact_rig_cli.reports import print_preflight


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``preflight``."""
    parser.add_argument("--rig", type=Path, required=True, help="the rig file")
    parser.add_argument(
        "--seconds", type=float, default=60.0, help="how long the rig rests (default: 60)"
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="where sessions will go, for the disk's speed and space (default: here)",
    )
    parser.add_argument("--taxonomy", type=Path, help="the taxonomy that sessions will use")
    parser.add_argument("--recorder", choices=RECORDERS, default="auto", help="as for record")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Guide the operator through the preflight and print its result. Return 1 if it fails."""
    check_range("--seconds", args.seconds, 1, 3600)
    options = RunOptions(recorder=args.recorder, taxonomy=args.taxonomy)
    report = live_preflight(args.rig, args.out, args.seconds, options, say)
    if args.json:
        print_json(report.as_json())
    else:
        print_preflight(report)
    return 0 if report.passed else 1
