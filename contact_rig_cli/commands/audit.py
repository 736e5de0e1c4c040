"""Judge a campaign against an acceptance checklist, with the evidence for each item.

An item is passed, failed, not applicable or not measurable. The exit status is 1 if any has
failed or cannot be measured. The campaign file's "audit" section sets the limits, names the
target robot and the reference sets, and can skip items.

examples:
  contact-rig audit sessions
  contact-rig audit sessions --use research --reference sessions/monday mocap/monday
"""

import argparse
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from contact_rig_cli.campaigns import (
    account,
    add_folders,
    add_keep_faulty,
    open_holdings,
    print_account,
)
from contact_rig_cli.output import print_json
from contact_rig_data.campaign.audit import audit, verdict_of
from contact_rig_data.campaign.location import Campaign, common_campaign


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_folders(parser)
    add_keep_faulty(parser)
    parser.add_argument(
        "--use",
        choices=("commercial", "research"),
        help="what the licence must permit (default: the campaign's, or commercial)",
    )
    parser.add_argument(
        "--reference",
        type=Path,
        nargs=2,
        action="append",
        default=[],
        metavar=("SESSION", "REFERENCE"),
        help="a recording of a session's true hands and contacts; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    holdings = open_holdings(args, _campaign(args))
    results = audit(holdings)
    verdict = verdict_of(results)
    if args.json:
        outcome = {"passed": verdict == "passed", "verdict": verdict}
        print_json(outcome | {"items": list(map(asdict, results))} | account(holdings))
        return int(verdict != "passed")
    print_account(holdings)
    print()
    for result in results:
        print(f"{result.status.replace('_', ' '):16}{result.item}: {result.requirement}")
        print(f"{'':16}  {result.evidence}")
    counts = Counter(result.status.replace("_", " ") for result in results)
    print(f"\nAudit {verdict}: {', '.join(f'{n} {status}' for status, n in counts.items())}.")
    return int(verdict != "passed")


def _campaign(args: argparse.Namespace) -> Campaign:
    campaign = common_campaign(args.folders, args.campaign)
    limits = campaign.settings.audit
    given = {str(session.resolve()): str(truth.resolve()) for session, truth in args.reference}
    limits = replace(limits, use=args.use or limits.use, references=limits.references | given)
    return replace(campaign, settings=replace(campaign.settings, audit=limits))
