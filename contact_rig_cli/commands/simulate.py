"""Write a session from the simulated rig, faster than real time and with no ROS.

examples:
  contact-rig simulate --out sessions/sim --episodes 6
  contact-rig simulate --out sessions/taps --scenario taps --episodes 1 --hide-latency
"""

import argparse
from pathlib import Path

from contact_rig_bringup.sim import write_session
from contact_rig_cli.sessions import add_simulation_options, report_session, simulation_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``simulate``."""
    parser.add_argument("--out", type=Path, required=True, help="the new session folder")
    add_simulation_options(parser)


def run(args: argparse.Namespace) -> int:
    """Write the session and its rig file, print what it holds, and return 0."""
    simulation = write_session(args.out, simulation_settings(args))
    (args.out / "rig.yaml").write_text(simulation.rig_text, "utf-8")
    report_session(args.out, has_source=False)
    return 0
