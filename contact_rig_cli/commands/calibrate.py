"""Measure something about the rig, and store it in the rig file with --write.

examples:
  contact-rig calibrate latency sessions/taps --against wrist
  contact-rig calibrate payload sessions/poses
"""

import argparse
from importlib import import_module

_SUBJECTS = {
    "latency": "how late each channel's stamps are, from taps on a rigid surface",
    "payload": "the mass and the centre of what hangs on a wrench sensor",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subjects = parser.add_subparsers(metavar="WHAT", required=True)
    for name, summary in _SUBJECTS.items():
        module = import_module(f"{__name__}_{name}")
        subject = subjects.add_parser(
            name,
            help=summary,
            description=module.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        subject.set_defaults(calibrate=module.run)
        module.add_arguments(subject)


def run(args: argparse.Namespace) -> int:
    return int(args.calibrate(args))
