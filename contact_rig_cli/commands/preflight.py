"""Check the live rig with all its sensors streaming and recording. Recording needs a pass.

Leave the rig untouched at first. Two trial episodes follow, in which you move and tap.
It says what a default export will make the state and the action.
The exit status is 1 if it fails. Each finding has a code and a cure.

example:
  contact-rig preflight --rig bench.yaml --out sessions
"""

import argparse
import textwrap
from pathlib import Path

from contact_rig_bringup.plan import RunOptions
from contact_rig_bringup.preflight import live_preflight
from contact_rig_bringup.recorder.backends import RECORDERS
from contact_rig_cli.options import check_range
from contact_rig_cli.output import add_json, number, print_json, print_table, say
from contact_rig_data.preflight import Report

_LINE_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    check_range("--seconds", args.seconds, 1, 3600)
    options = RunOptions(args.recorder, args.taxonomy)
    report = live_preflight(args.rig, args.out, args.seconds, options, say)
    if args.json:
        print_json(report.as_json())
    else:
        print_report(report)
    return 0 if report.passed else 1


def print_report(report: Report) -> None:
    """The figures, the findings with their cures, and the verdict."""
    if report.channels:
        rows = (
            (name, number(row["rate_hz"]), number(row["declared_rate_hz"]), row["alignment"])
            for name, row in report.channels.items()
        )
        print_table(("channel", "Hz", "declared", "latency"), rows)
        print()
        _print_vectors(report)
    if disk := report.disk:
        print(
            f"Disk: {number(disk['free_mb'], 1, 1000)} GB free, and {number(disk['write_mb_s'], 0)}"
            f" MB/s for the rig's {number(disk['data_mb_s'], 2)}."
        )
    if report.required:
        print(f"Present in the trial, and an error when removed: {', '.join(report.required)}.")
    for finding in report.findings:
        print(f"\n{finding.severity}: {finding.title}: {finding.message}\n  Cure: {finding.cure}")
    errors, warnings = len(report.errors), len(report.findings) - len(report.errors)
    verdict = "passed" if report.passed else "failed"
    print(f"\nPreflight {verdict}, with {errors} error(s) and {warnings} warning(s).")


def _print_vectors(report: Report) -> None:
    """What a default export will give a policy, and ask of it."""
    print("A default export will have:")
    for title, names in (("State", report.state), ("Action", report.action)):
        text = f"{title}, {len(names)} numbers: {', '.join(names)}" if names else f"{title}: none"
        print(textwrap.fill(text, _LINE_WIDTH, initial_indent="  ", subsequent_indent="    "))
    for note in report.export_notes:
        print(f"  {note}")
    print()
