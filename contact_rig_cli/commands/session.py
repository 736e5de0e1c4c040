"""Run the session that "contact-rig record" is recording, with buttons, keys or a foot pedal.

It shows the preflight result, the episode, the plan's next item and the time left on the disk.
The keys are those of "contact-rig mark --keys". Closing it does not end the recording.

example:
  contact-rig session --theme dark
"""

import argparse

from contact_rig_bringup.operator.keymap import PEDAL_REPEAT_S
from contact_rig_cli.panels import add_panel_options, prepare_panel
from contact_rig_rqt.window import run_window


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``session``."""
    add_panel_options(parser)
    parser.add_argument(
        "--repeat",
        type=float,
        default=PEDAL_REPEAT_S,
        metavar="S",
        help="pedal presses closer than this count as one (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    """Show the Session panel until its window is closed, and return the exit status."""
    rig = prepare_panel(args)
    from contact_rig_rqt.session import SessionPanel  # It imports Qt and ROS, which may be absent.

    return run_window(lambda: SessionPanel(rig, args.repeat), "contact_rig Session", args.theme)
