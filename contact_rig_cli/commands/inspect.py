"""List a bag's channels, with the rates and gaps measured from their stamps.

example:
  contact-rig inspect sessions/monday --json
"""

import argparse
from dataclasses import asdict

from contact_rig.units import MILLISECOND, SECOND
from contact_rig.wording import counted
from contact_rig_cli import options
from contact_rig_cli.output import number, print_json, print_table, warn
from contact_rig_data.checks.inspection import Summary, summarise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_bag(parser)


def run(args: argparse.Namespace) -> int:
    summary = summarise(options.open_recording(args), strict=args.rig is not None)
    if args.json:
        print_json(asdict(summary))
    else:
        print_summary(summary)
    return 0


def print_summary(summary: Summary) -> None:
    """Print the totals and a table of the channels, and warn of what is wrong with them."""
    seconds = ((summary.end_ns or 0) - (summary.start_ns or 0)) / SECOND
    discarded = sum(episode.discarded for episode in summary.episodes)
    print(
        f"{counted(summary.messages, 'message')} on {counted(len(summary.topics), 'topic')} "
        f"over {seconds:.1f} s, {len(summary.episodes)} episode(s)"
        f"{f', {discarded} discarded' if discarded else ''}"
        f"{', cut short' if summary.truncated else ''}\n"
    )
    head = ["channel", "kind", "topic", "messages", "rate Hz", "declared", "jitter ms"]
    head += ["gaps", "unusable"]
    rows = [
        [
            *(name, c.kind, c.topic, c.messages, number(c.rate_hz), number(c.declared_rate_hz, 0)),
            *(number(c.jitter_ns, 3, MILLISECOND), c.gaps, c.unusable),
        ]
        for name, c in summary.channels.items()
    ]
    if rows:
        print_table(head, rows)
    else:
        print_table(
            ["topic", "type", "messages"], [[n, *t.values()] for n, t in summary.topics.items()]
        )
    for name, channel in summary.channels.items():
        for note in channel.notes:
            warn(f"{name}: {note}")
    for incident in summary.incidents:
        warn(incident.describe())
