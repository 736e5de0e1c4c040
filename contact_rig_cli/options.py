"""The arguments that name a recording, its rig file and its labels, and what opens them."""

import argparse
from pathlib import Path

from contact_rig.errors import ConfigError
from contact_rig.rig import Rig, load_rig
from contact_rig_cli.output import add_json, warn
from contact_rig_data.recording import Recording

BAG_HELP = "a session folder, a rosbag2 folder, or a .mcap, .db3 or ROS 1 .bag file"


def add_bag(parser: argparse.ArgumentParser, required: bool = True) -> None:
    """Add ``BAG``, ``--rig`` and ``--json``. Unless it is ``required``, ``BAG`` may be left out."""
    parser.add_argument(
        "bag", metavar="BAG", type=Path, nargs=None if required else "?", help=BAG_HELP
    )
    parser.add_argument(
        "--rig", type=Path, help="the rig file (default: the session's own, or inferred from types)"
    )
    add_json(parser)


def add_labels(parser: argparse.ArgumentParser) -> None:
    """Add ``--labels``, the folder of the review files."""
    parser.add_argument(
        "--labels",
        type=Path,
        metavar="DIR",
        help="where the review files are (default: beside the recording)",
    )


def check_range(option: str, value: float | None, low: float, high: float) -> None:
    """Raise ``ConfigError`` if an option has a value, and it is not from ``low`` to ``high``."""
    if value is not None and not low <= value <= high:
        raise ConfigError(f"{option} {value:g} is outside the range {low:g} to {high:g}.")


def given_rig(args: argparse.Namespace) -> Rig | None:
    """Load the rig file that ``--rig`` names, or return None if the option was not given."""
    return load_rig(args.rig) if args.rig else None


def open_recording(args: argparse.Namespace) -> Recording:
    """Open the recording that ``BAG`` and ``--rig`` name, and warn if it was cut short."""
    recording = Recording(args.bag, given_rig(args))
    if recording.reader.truncated:
        warn(recording.reader.shortfall)
    return recording


def describe_channels(rig: Rig) -> str:
    """List a rig's channels for an error message, such as ``wrist (wrench), arm (joints)``."""
    described = [f"{name} ({channel.kind})" for name, channel in rig.channels.items()]
    return ", ".join(described) or "none"
