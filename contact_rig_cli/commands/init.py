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
from contact_rig.rig import parse_rig
from contact_rig_cli.options import BAG_HELP, check_range
from contact_rig_cli.output import add_json, number, print_json, print_table, warn
from contact_rig_data.bags import Reader
from contact_rig_data.draft import Draft, Entry, draft_rig
from contact_rig_data.session import SESSION_FILE, bag_folders


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", metavar="BAG", type=Path, nargs="?", help=BAG_HELP)
    parser.add_argument(
        "--out", type=Path, default=Path("rig.yaml"), help="the new file (default: rig.yaml)"
    )
    parser.add_argument("--name", help="the rig's name (default: that of the new file)")
    parser.add_argument(
        "--seconds", type=float, default=3.0, help="how long to hear the live graph (default: 3)"
    )
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    if os.path.lexists(args.out):
        raise ConfigError(f"{args.out} already exists, and is never overwritten. Give --out.")
    name = args.name or args.out.stem
    draft = _from_bag(args.bag, name) if args.bag else _from_graph(args.seconds, name)
    rig = parse_rig(draft.text(), "The draft")
    _write(args.out, draft.text())
    hints = {entry.name: entry.hints for entry in draft.entries}
    if args.json:
        channels = {
            key: {k: v for k, v in asdict(channel).items() if v} | {"hints": hints[key]}
            for key, channel in rig.channels.items()
        }
        print_json(
            {
                "path": str(args.out),
                "channels": channels,
                "suggested": {entry.name: _as_json(entry) for entry in draft.suggested},
                "left_out": draft.left_out,
                "hints": draft.hints,
            }
        )
        return 0
    rows = ((key, c.kind, c.topic, number(c.rate_hz)) for key, c in rig.channels.items())
    print_table(("channel", "kind", "topic", "rate Hz"), rows)
    for hint in draft.hints:
        print(f"\n{hint}")
    print(
        f"\nWrote {args.out}, with {sum(map(len, hints.values())) + len(draft.hints)} hint(s) and "
        f"{len(draft.left_out)} topic(s) left out. Read it before you record."
    )
    return 0


def _as_json(entry: Entry) -> dict[str, Any]:
    keys = {key: value for key, (value, _) in entry.keys.items()}
    return {"kind": entry.kind, "topic": entry.topic, **keys, "hints": entry.notes}


def _from_bag(path: Path, name: str) -> Draft:
    reader = Reader(*bag_folders(path)) if (path / SESSION_FILE).is_file() else Reader(path)
    if reader.truncated:
        warn(reader.shortfall)
    return draft_rig(reader, name, f"the bag {path.resolve().name}")


def _from_graph(seconds: float, name: str) -> Draft:
    from contact_rig.ros.availability import require_ros

    check_range("--seconds", seconds, 0.5, 60)
    require_ros()
    from contact_rig_bringup.graph import sample_graph

    source = f"the live graph of ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}"
    with tempfile.TemporaryDirectory(prefix="contact_rig_") as folder:
        for problem in sample_graph(Path(folder, "bag"), seconds):
            warn(problem)
        return draft_rig(Reader(Path(folder, "bag")), name, source)


def _write(path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(f"Cannot write {path}: {error.strerror}.") from error
