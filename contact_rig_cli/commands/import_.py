"""Turn CSV logs and videos into a session that every other command reads.

options of a channel:
  rate=HZ                   the sample rate; needed if there is no time column
  start=SECONDS             added to the channel's times
  hand=NAME                 the hand that the sensor is on
  time=COLUMN|none          the time column (default: found by its name)
  unit=s|ms|us|ns           the unit of the time column
  units=deg|mm|lbf,lbf-in   the units of the value columns that state none
  columns=A,B,C:F           the value columns, by name or by number from 1
  velocity=..., effort=...  further columns of joints, one for each joint
  of=CHANNEL                what a command drives, or an external torque belongs to
  grid=ROWSxCOLUMNS         the shape of a taxel array
  shear=interleaved|planar  three values per taxel: x,y,z,x,y,z... or all x, all y, all z
  separator=CHARACTER|tab|space, decimal=point|comma, header=LINE|none

example:
  contact-rig import --out sessions/trial_1 \\
      --channel wrist wrench force.csv rate=120 \\
      --channel left_gel tactile_image left.avi start=0.04
"""

import argparse
import textwrap
from dataclasses import asdict
from pathlib import Path

from contact_rig_cli.output import add_json, print_json, warn
from contact_rig_cli.reports import print_inspection
from contact_rig_data.checks.inspection import summarise
from contact_rig_data.importing import import_session, parse_source
from contact_rig_data.importing.source import LOG_KINDS, VIDEO_KINDS
from contact_rig_data.recording import Recording


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``import``, and end its help with the kinds that it can read."""
    csv_kinds = textwrap.fill(
        ", ".join(LOG_KINDS), width=96, initial_indent="  CSV    ", subsequent_indent=" " * 9
    )
    parser.epilog = f"kinds:\n{csv_kinds}\n  video  {', '.join(VIDEO_KINDS)}"
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder")
    parser.add_argument(
        "--channel",
        action="append",
        nargs="+",
        required=True,
        metavar=("NAME KIND FILE", "OPTION=VALUE"),
        help="one file and the channel that it becomes; repeat for each",
    )
    parser.add_argument(
        "--initial-state",
        choices=("free", "contact"),
        default="free",
        help="contact, for a recording that starts mid-grasp (default: free)",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Write the session, print what it holds, and return 0."""
    sources = [parse_source(words) for words in args.channel]
    starts_in_contact = args.initial_state == "contact"
    notes = import_session(args.out, sources, starts_in_contact)
    for note in notes:
        warn(note)
    summary = summarise(Recording(args.out))
    if args.json:
        print_json({"session": str(args.out), "notes": notes, **asdict(summary)})
    else:
        print(f"Wrote {args.out}")
        print_inspection(summary)
    return 0
