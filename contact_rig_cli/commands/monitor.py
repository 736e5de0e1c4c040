"""Watch the live rig: force, touch, joints, cameras, proposed events and each channel's health.

It only listens, so it can be opened and closed at any time while a session is recorded.

examples:
  contact-rig monitor                      the rig that is being recorded
  contact-rig monitor --rig bench.yaml     also before recording, with only the drivers running
"""

import argparse

from contact_rig_cli.panels import add_panel_options, prepare_panel
from contact_rig_rqt.window import run_window


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``monitor``."""
    add_panel_options(parser)


def run(args: argparse.Namespace) -> int:
    """Show the Monitor until its window is closed, and return the exit status."""
    rig = prepare_panel(args)
    from contact_rig_rqt.monitor import MonitorPanel  # It imports Qt and ROS, which may be absent.

    return run_window(lambda: MonitorPanel(rig), "contact_rig Monitor", args.theme)
