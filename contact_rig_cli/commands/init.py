"""Draft a commented rig file from a bag, or without one from the live ROS graph.

It gives each channel's measured rate, joints, grid and CameraInfo, and hints for the topics that
it cannot place. Drive the arm while it listens: the motion tells a leader from its robot, and the
order of a command's joints. Kinds are guessed, so read the file. It never overwrites one.

examples:
  contact-rig init my_bag --out bench.yaml
  contact-rig init --seconds 5
"""

import argparse
import os
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from contact_rig.errors import ConfigError
from contact_rig.rig import Rig, parse_rig
from contact_rig.ros.availability import require_ros
from contact_rig_cli.options import BAG_HELP, check_range
from contact_rig_cli.output import add_json, format_number, print_json, print_table, warn
from contact_rig_data.bags import Reader
from contact_rig_data.draft import Draft, DraftChannel, draft_rig
from contact_rig_data.session import SESSION_FILE, bag_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``init``."""
    parser.add_argument("bag", metavar="BAG", type=Path, nargs="?", help=BAG_HELP)
    parser.add_argument(
        "--out", type=Path, default=Path("rig.yaml"), help="the new file (default: rig.yaml)"
    )
    parser.add_argument("--name", help="the rig's name (default: that of the new file)")
    parser.add_argument(
        "--seconds",
        type=float,
        default=3.0,
        help="how long to listen to the live graph (default: 3)",
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    """Write the rig file, print its channels, and return 0."""
    if os.path.lexists(args.out):
        raise ConfigError(f"{args.out} already exists, and is never overwritten. Give --out.")
    name = args.name or args.out.stem
    draft = _draft_from_bag(args.bag, name) if args.bag else _draft_from_graph(args.seconds, name)
    text = draft.text()
    rig = parse_rig(text, "The draft")  # A draft that would not load is never written.
    _write_rig_file(args.out, text)
    if args.json:
        print_json(_as_json(draft, rig, args.out))
    else:
        _print_draft(draft, rig, args.out)
    return 0


def _draft_from_bag(path: Path, name: str) -> Draft:
    is_session = (path / SESSION_FILE).is_file()
    reader = Reader(*bag_folders(path)) if is_session else Reader(path)
    if reader.truncated:
        warn(reader.shortfall)
    return draft_rig(reader, name, f"the bag {path.resolve().name}")


def _draft_from_graph(duration_s: float, name: str) -> Draft:
    """Record the live graph into a temporary bag, and draft the rig file from that."""
    check_range("--seconds", duration_s, 0.5, 60)
    require_ros()
    from contact_rig_bringup.graph import sample_graph  # It imports ROS, which may be absent.

    origin = f"the live graph of ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}"
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as scratch:
        bag = Path(scratch, "bag")
        for problem in sample_graph(bag, duration_s):
            warn(problem)
        return draft_rig(Reader(bag), name, origin)


def _write_rig_file(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error


def _as_json(draft: Draft, rig: Rig, path: Path) -> dict[str, Any]:
    hints = {entry.name: entry.hints for entry in draft.entries}
    channels = {}
    for name, channel in rig.channels.items():
        keys_set = {key: value for key, value in asdict(channel).items() if value}
        channels[name] = keys_set | {"hints": hints[name]}
    return {
        "path": str(path),
        "channels": channels,
        "suggested": {entry.name: _suggestion_as_json(entry) for entry in draft.suggested},
        "left_out": draft.left_out,
        "hints": draft.hints,
    }


def _suggestion_as_json(entry: DraftChannel) -> dict[str, Any]:
    keys = {key: value for key, (value, _comment) in entry.keys.items()}
    return {"kind": entry.kind, "topic": entry.topic, **keys, "hints": entry.notes}


def _print_draft(draft: Draft, rig: Rig, path: Path) -> None:
    rows = [
        [name, channel.kind, channel.topic, format_number(channel.rate_hz)]
        for name, channel in rig.channels.items()
    ]
    print_table(["channel", "kind", "topic", "rate Hz"], rows)
    for hint in draft.hints:
        print(f"\n{hint}")
    hint_count = len(draft.hints) + sum(len(entry.hints) for entry in draft.entries)
    print(
        f"\nWrote {path}, with {hint_count} hint(s) and {len(draft.left_out)} topic(s) left out. "
        "Read it before you record."
    )
