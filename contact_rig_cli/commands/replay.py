"""Play a bag into the live graph at its own pace, once a subscriber is connected.

Commands in the bag are published too. Discovery is therefore kept to this machine, unless
--network is given.

example:
  contact-rig replay sessions/monday --wait-for my_node
"""

import argparse
import os
from pathlib import Path

from contact_rig.ros.availability import require_ros
from contact_rig_bringup.environment import THIS_MACHINE, node_environment
from contact_rig_cli.options import BAG_HELP
from contact_rig_cli.output import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``replay``."""
    parser.add_argument("bag", metavar="BAG", type=Path, help=BAG_HELP)
    parser.add_argument("--rig", type=Path, help="a rig file whose topics must all be playable")
    parser.add_argument("--network", action="store_true", help="let other machines subscribe")
    parser.add_argument(
        "--wait-for", action="append", default=[], metavar="NODE", help="wait for this node too"
    )


def run(args: argparse.Namespace) -> int:
    """Play the bag in this process, and return 0."""
    require_ros()
    from contact_rig_bringup.replay import play  # It imports ROS, which may be absent.

    os.environ.update(node_environment())
    if not args.network:
        os.environ.update(THIS_MACHINE)
    say("Waiting for a subscriber.")
    play(args)
    return 0
