"""List a bag's channels, with the rates and gaps measured from their stamps.

example:
  contact-rig inspect sessions/monday --json
"""

import argparse
from dataclasses import asdict

from contact_rig_cli.options import add_bag, open_recording
from contact_rig_cli.output import print_json
from contact_rig_cli.reports import print_inspection
from contact_rig_data.checks.inspection import summarise


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``inspect``."""
    add_bag(parser)


def run(args: argparse.Namespace) -> int:
    """Print what the recording holds, and return 0."""
    summary = summarise(open_recording(args), strict=args.rig is not None)
    if args.json:
        print_json(asdict(summary))
    else:
        print_inspection(summary)
    return 0
