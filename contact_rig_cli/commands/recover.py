"""Write a whole, indexed copy of a bag or a session that was cut short or is damaged.

Every contact-rig command reads a cut bag as it is; the copy is for other tools, such as
"ros2 bag play". The original is not touched.

example:
  contact-rig recover sessions/monday --out sessions/monday_recovered
"""

import argparse
from pathlib import Path

from contact_rig.errors import ContactRigError
from contact_rig.wording import counted
from contact_rig_cli.options import BAG_HELP
from contact_rig_cli.output import add_json, print_json, print_table, warn
from contact_rig_data.campaign.inheritance import hand_down_consent, hand_down_discards
from contact_rig_data.recording import Recording
from contact_rig_data.session.recovery import recover


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", metavar="BAG", type=Path, help=BAG_HELP)
    parser.add_argument("--out", type=Path, help="the new folder (default: BAG_recovered)")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    source = args.bag.resolve()
    out = args.out or source.with_name(
        f"{source.name if source.is_dir() else source.stem}_recovered"
    )
    counts, original = recover(args.bag, out)
    try:
        source_recording = Recording(args.bag)
        hand_down_consent(source_recording, out)
        hand_down_discards(source_recording, out)
    except ContactRigError as error:
        warn(f"The copy may lack the original's discards or withdrawals of consent. {error}")
    if original.truncated:
        warn(original.shortfall)
    if args.json:
        print_json({"out": str(out), "messages": counts.total(), "damaged": original.damaged})
    else:
        print_table(["topic", "messages"], sorted(counts.items()))
        print(f"\nWrote {counted(counts.total(), 'message')} to {out}")
    return 0
