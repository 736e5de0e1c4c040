"""What the commands that work on a whole campaign share."""

import argparse
import sys
from pathlib import Path
from typing import Any

from contact_rig.progress import ProgressBar
from contact_rig_cli.output import add_json, warn
from contact_rig_data.campaign.holdings import Holdings, read_holdings
from contact_rig_data.campaign.location import Campaign, common_campaign

_WORDS = {
    "discarded": "discarded",
    "withdrawn": "whose operator has withdrawn consent",
    "copy": "in copies or replays of a session that is counted",
    "not_production": "in preflight or calibration sessions",
    "reference": "in reference sets",
    "faulty": "that fail 'contact-rig check'; --keep-faulty counts them",
}


def add_folders(parser: argparse.ArgumentParser) -> None:
    """Add ``DIR...``, ``--campaign`` and ``--json``."""
    parser.add_argument(
        "folders", metavar="DIR", type=Path, nargs="+", help="a session or bag, or a folder of them"
    )
    parser.add_argument(
        "--campaign",
        type=Path,
        metavar="FILE",
        help="the campaign file (default: the nearest campaign.yaml in or above DIR)",
    )
    add_json(parser)


def add_keep_faulty(parser: argparse.ArgumentParser) -> None:
    """Add ``--keep-faulty``. A command without it counts faulty episodes, and checks nothing."""
    parser.add_argument(
        "--keep-faulty",
        action="store_true",
        help="count the episodes that fail 'contact-rig check' too, as export then does",
    )


def open_holdings(args: argparse.Namespace, campaign: Campaign | None = None) -> Holdings:
    """The sessions that the arguments name. What is wrong with any of them is printed."""
    campaign = campaign or common_campaign(args.folders, args.campaign)
    keep_faulty = getattr(args, "keep_faulty", True)
    with ProgressBar() as bar:

        def show_progress(done: int, total: int) -> None:
            bar.show(f"Summarising session {done} of {total}", done / total if total else 1.0)

        holdings = read_holdings(
            args.folders, campaign, show_progress, keep_faulty=keep_faulty, on_check=_announce_check
        )
    for each in holdings.left_out:
        if each.reason == "unreadable":
            warn(f"{each.path} is not counted. {each.detail}")
        elif each.reason == "copy":
            warn(f"{each.path} is not counted, as it is a copy {each.detail}.")
        elif each.reason == "faulty":
            warn(f"{each.path} fails its check in {each.detail}.")
        elif each.reason == "discarded" and each.detail:
            warn(f"{each.path}: a reviewer discarded {each.detail}.")
    for text in holdings.warnings:
        warn(text)
    return holdings


def _announce_check(path: Path) -> None:
    print(f"Checking {path} for the first time. The result is kept.", file=sys.stderr, flush=True)


def account(holdings: Holdings) -> dict[str, Any]:
    """What was counted and what was not, for JSON."""
    return {
        "campaign": holdings.campaign.file and str(holdings.campaign.file),
        "sessions": len(holdings.members),
        "episodes": len(holdings.episodes),
        "left_out": [vars(each) | {"path": str(each.path)} for each in holdings.left_out],
    }


def print_account(holdings: Holdings) -> None:
    """The same in words."""
    simulated = holdings.simulated
    counted = f"{len(holdings.episodes)} episode(s) in {len(holdings.members)} session(s)"
    print(counted + f", {simulated} of them simulated" * bool(simulated) + ".")
    if holdings.campaign.file:
        print(f"Campaign: {holdings.campaign.file}")
    for reason, words in _WORDS.items():
        if count := sum(e.episodes or 0 for e in holdings.left_out if e.reason == reason):
            print(f"Not counted: {count} episode(s) {words}.")
    if count := sum(each.reason == "unreadable" for each in holdings.left_out):
        print(f"Not counted: {count} session(s) that cannot be read.")
