"""Measure something about the rig, and store it in the rig file with --write.

examples:
  contact-rig calibrate latency sessions/taps --against wrist
  contact-rig calibrate payload sessions/poses
"""

import argparse

from contact_rig_cli.commands import calibrate_latency, calibrate_payload

# What can be calibrated: its module, which has the same parts as a command's, and its help line.
_SUBJECTS = {
    "latency": (
        calibrate_latency,
        "how late each channel's stamps are, from taps on a rigid surface",
    ),
    "payload": (calibrate_payload, "the mass and the centre of what hangs on a wrench sensor"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a subcommand for each thing that can be calibrated."""
    subparsers = parser.add_subparsers(metavar="WHAT", required=True)
    for name, (module, summary) in _SUBJECTS.items():
        subparser = subparsers.add_parser(
            name,
            help=summary,
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subparser.set_defaults(calibrate=module.run)
        module.add_arguments(subparser)


def run(args: argparse.Namespace) -> int:
    """Run the chosen calibration, and return its exit status."""
    return int(args.calibrate(args))
