"""List the operators' consent, or record that one has withdrawn it.

After a withdrawal, every export leaves out the operator's episodes, and all episodes of sessions
that were recorded under their name. It is appended to consent.jsonl in the campaign's folder and
in each of their sessions. No bag is changed, and datasets that exist already are not.

examples:
  contact-rig consent list sessions
  contact-rig consent withdraw op_07 sessions --note "by letter"
  contact-rig consent restore op_07 sessions --note form-31
"""

import argparse
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.units import SECOND
from contact_rig_cli.campaigns import add_folders, open_sessions
from contact_rig_cli.output import print_json, print_table, warn
from contact_rig_data.campaign.consent import canonical_name
from contact_rig_data.campaign.withdrawal import (
    ConsentStanding,
    check_operator,
    consent_standings,
    record_decision,
)

# The actions that record a decision, each with its help line.
_DECISIONS = {
    "withdraw": "leave an operator's episodes out of later exports",
    "restore": "record that an operator has given consent again",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the actions of ``consent``, each with its arguments."""
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    add_folders(actions.add_parser("list", help="each operator's consent and episodes"))
    for name, summary in _DECISIONS.items():
        action = actions.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        action.add_argument("operator", metavar="OPERATOR", help="their pseudonym")
        add_folders(action)
        action.add_argument(
            "--note", default="", required=name == "restore", help="a reference to their decision"
        )
        action.add_argument("--unseen", action="store_true", help="they have no episode here yet")


def run(args: argparse.Namespace) -> int:
    """Record the decision if there is one, print every operator's consent, and return 0."""
    sessions = open_sessions(args)
    operators = consent_standings(sessions, args.folders)
    recorded_in: list[Path] = []
    if args.action in _DECISIONS:
        if not canonical_name(args.operator):
            raise ConfigError("Name the operator.")
        if not args.unseen:
            check_operator(operators, sessions, args.operator)
        is_withdrawal = args.action == "withdraw"
        recorded_in, warnings = record_decision(
            sessions, args.folders, args.operator.strip(), is_withdrawal, args.note
        )
        for text in warnings:
            warn(text)
        operators = consent_standings(sessions, args.folders)

    if args.json:
        print_json(
            {
                "operators": [asdict(operator) for operator in operators],
                "recorded_in": [str(folder) for folder in recorded_in],
            }
        )
        return 0
    headings = ["operator", "consent", "episodes", "references", "decided", "note"]
    print_table(headings, [_table_row(operator) for operator in operators])
    if recorded_in:
        print(f"\nRecorded in {len(recorded_in)} folder(s).")
    if args.action == "withdraw":
        print("Datasets that were exported before still hold these episodes: export them anew.")
    return 0


def _table_row(consent: ConsentStanding) -> list[object]:
    day = ""
    if consent.decided_ns:
        day = f"{datetime.fromtimestamp(consent.decided_ns // SECOND, timezone.utc):%Y-%m-%d}"
    return [
        consent.operator or "(none)",
        consent.status,
        consent.episodes,
        ", ".join(consent.references),
        day,
        consent.note,
    ]
