"""What ``coverage``, ``audit``, ``split`` and ``consent`` share.

Each takes folders of sessions, reads a summary of every session in them, and says how many
episodes it counted and which it left out.
"""

import argparse
from pathlib import Path
from typing import Any

from contact_rig.progress import ProgressBar
from contact_rig_cli.output import add_json, say, warn
from contact_rig_data.campaign.campaign_file import Campaign, common_campaign
from contact_rig_data.campaign.holdings import Holdings, read_holdings

# For each reason to leave episodes out, the end of the sentence "Not counted: 3 episode(s) ...".
_LEFT_OUT_WORDING = {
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
    """Add ``--keep-faulty``. A command that lacks it checks nothing, and counts faulty episodes."""
    parser.add_argument(
        "--keep-faulty",
        action="store_true",
        help="count the episodes that fail 'contact-rig check' too, as export then does",
    )


def open_sessions(args: argparse.Namespace, campaign: Campaign | None = None) -> Holdings:
    """Read the sessions that the arguments name, and warn of what is wrong with any of them.

    Args:
        args: The arguments of ``add_folders``, and of ``add_keep_faulty`` if the command has it.
        campaign: The campaign to count them in, or None for the one that the arguments name.

    Returns:
        The sessions and episodes that count, and those that are left out.
    """
    campaign = campaign or common_campaign(args.folders, args.campaign)
    keep_faulty = getattr(args, "keep_faulty", True)
    with ProgressBar() as bar:

        def show_progress(done: int, total: int) -> None:
            bar.show(f"Summarising session {done} of {total}", done / total if total else 1.0)

        sessions = read_holdings(
            args.folders, campaign, show_progress, keep_faulty=keep_faulty, on_check=_announce_check
        )
    _print_warnings(sessions)
    return sessions


def _announce_check(path: Path) -> None:
    say(f"Checking {path} for the first time. The result is kept.")


def _print_warnings(sessions: Holdings) -> None:
    for omitted in sessions.left_out:
        if omitted.reason == "unreadable":
            warn(f"{omitted.path} is not counted. {omitted.detail}")
        elif omitted.reason == "copy":
            warn(f"{omitted.path} is not counted, as it is a copy {omitted.detail}.")
        elif omitted.reason == "faulty":
            warn(f"{omitted.path} fails its check in {omitted.detail}.")
        elif omitted.reason == "discarded" and omitted.detail:
            warn(f"{omitted.path}: a reviewer discarded {omitted.detail}.")
    for text in sessions.warnings:
        warn(text)


def totals_as_json(sessions: Holdings) -> dict[str, Any]:
    """Return the JSON keys that say what was counted and what was left out."""
    campaign_file = sessions.campaign.file
    return {
        "campaign": str(campaign_file) if campaign_file else None,
        "sessions": len(sessions.members),
        "episodes": len(sessions.episodes),
        "left_out": [vars(omitted) | {"path": str(omitted.path)} for omitted in sessions.left_out],
    }


def print_totals(sessions: Holdings) -> None:
    """Print how many episodes were counted, and how many were left out for each reason."""
    sentence = f"{len(sessions.episodes)} episode(s) in {len(sessions.members)} session(s)"
    if simulated := sessions.simulated:
        sentence += f", {simulated} of them simulated"
    print(f"{sentence}.")
    if sessions.campaign.file:
        print(f"Campaign: {sessions.campaign.file}")
    for reason, wording in _LEFT_OUT_WORDING.items():
        episodes = sum(each.episodes or 0 for each in sessions.left_out if each.reason == reason)
        if episodes:
            print(f"Not counted: {episodes} episode(s) {wording}.")
    unreadable = sum(each.reason == "unreadable" for each in sessions.left_out)
    if unreadable:
        print(f"Not counted: {unreadable} session(s) that cannot be read.")
