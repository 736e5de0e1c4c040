"""The arguments and the set-up of ``monitor`` and ``session``, which open a live panel."""

import argparse
import os
from pathlib import Path

from contact_rig.rig import Rig, load_rig
from contact_rig.ros.availability import require_ros
from contact_rig_bringup.environment import node_environment
from contact_rig_rqt.window import add_theme, application


def add_panel_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--rig`` and ``--theme``."""
    parser.add_argument(
        "--rig", type=Path, help="the rig file (default: that of the session being recorded)"
    )
    add_theme(parser)


def prepare_panel(args: argparse.Namespace) -> Rig | None:
    """Start Qt, and give this process the environment that our ROS nodes run in.

    Call it before importing a panel. A missing ROS, Qt or display is then reported as an error
    that names the cure, and not as a traceback.

    Returns:
        The rig that ``--rig`` names, or None if the option was not given.
    """
    rig = load_rig(args.rig) if args.rig else None
    require_ros()
    application()
    os.environ.update(node_environment())
    return rig
