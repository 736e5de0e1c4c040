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
    """Add the arguments of ``recover``."""
    parser.add_argument("bag", metavar="BAG", type=Path, help=BAG_HELP)
    parser.add_argument("--out", type=Path, help="the new folder (default: BAG_recovered)")
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Write the copy, print how many messages of each topic it holds, and return 0."""
    out = args.out or _default_folder(args.bag)
    counts, original = recover(args.bag, out)
    _copy_decisions(args.bag, out)
    if original.truncated:
        warn(original.shortfall)
    if args.json:
        print_json({"out": str(out), "messages": counts.total(), "damaged": original.damaged})
    else:
        print_table(["topic", "messages"], sorted(counts.items()))
        print(f"\nWrote {counted(counts.total(), 'message')} to {out}")
    return 0


def _default_folder(bag: Path) -> Path:
    bag = bag.resolve()
    name = bag.name if bag.is_dir() else bag.stem
    return bag.with_name(f"{name}_recovered")


def _copy_decisions(bag: Path, out: Path) -> None:
    """Give the copy the original's withdrawals of consent and its discards, or else warn."""
    try:
        original = Recording(bag)
        hand_down_consent(original, out)
        hand_down_discards(original, out)
    except ContactRigError as error:
        warn(f"The copy may lack the original's discards or withdrawals of consent. {error}")
