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
    add_folders,
    add_keep_faulty,
    open_sessions,
    print_totals,
    totals_as_json,
)
from contact_rig_cli.output import print_json
from contact_rig_data.campaign.audit import audit, verdict_of
from contact_rig_data.campaign.campaign_file import Campaign, common_campaign


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``audit``."""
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
    """Audit the campaign and print each item's result. Return 0 if it passed, and 1 if not."""
    sessions = open_sessions(args, _campaign_with_options(args))
    results = audit(sessions)
    verdict = verdict_of(results)
    passed = verdict == "passed"
    if args.json:
        items = [asdict(result) for result in results]
        print_json(
            {"passed": passed, "verdict": verdict, "items": items, **totals_as_json(sessions)}
        )
    else:
        print_totals(sessions)
        print()
        status_counts: Counter[str] = Counter()
        for result in results:
            status = result.status.replace("_", " ")
            status_counts[status] += 1
            print(f"{status:16}{result.item}: {result.requirement}")
            print(f"{'':16}  {result.evidence}")
        counts = ", ".join(f"{count} {status}" for status, count in status_counts.items())
        print(f"\nAudit {verdict}: {counts}.")
    return 0 if passed else 1


def _campaign_with_options(args: argparse.Namespace) -> Campaign:
    """Return the campaign, with ``--use`` and ``--reference`` applied to its audit settings."""
    campaign = common_campaign(args.folders, args.campaign)
    from_file = campaign.settings.audit
    references = {str(session.resolve()): str(truth.resolve()) for session, truth in args.reference}
    combined = replace(
        from_file, use=args.use or from_file.use, references=from_file.references | references
    )
    return replace(campaign, settings=replace(campaign.settings, audit=combined))
