"""Propose events from a bag, and score them against a truth file or the simulator's truth.

The truth file is CSV with the columns kind and time_ns, time_ms or time_s. Times are on the
rig's clock, or else count from the bag's start. A recording column selects rows by the bag's name.

example:
  contact-rig score trials/a4 --rig rig.yaml --truth truth.csv
"""

import argparse
import math
from dataclasses import replace
from pathlib import Path

from contact_rig.errors import ConfigError, choices
from contact_rig.events import Event
from contact_rig_cli.commands.events import find_events
from contact_rig_cli.options import add_bag, open_recording
from contact_rig_cli.output import print_json, warn
from contact_rig_cli.reports import print_scores
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.recording import Recording
from contact_rig_events import read_truth, score
from contact_rig_events.scoring import TOLERANCE_MS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``score``."""
    add_bag(parser)
    parser.add_argument("--truth", type=Path, help="a CSV file (default: the simulator's truth)")
    parser.add_argument("--recording", help="whose rows to take (default: the bag's name)")
    parser.add_argument(
        "--tolerance-ms",
        type=float,
        metavar="N",
        help="the largest error of a match (default: 100; 150 for release and slip)",
    )


def run(args: argparse.Namespace) -> int:
    """Propose events and print their scores. Return 0, however good they are."""
    tolerance_ms = args.tolerance_ms
    if tolerance_ms is not None and not 0 < tolerance_ms < math.inf:
        raise ConfigError(f"--tolerance-ms is {tolerance_ms}; it must be above 0.")
    recording = open_recording(args)
    if args.truth:
        truth = _truth_from_file(recording, args.truth, args.recording)
    else:
        truth = _simulator_truth(recording)
    events, _ = find_events(recording)
    scores = score(events, truth, tolerance_ms or TOLERANCE_MS)
    if args.json:
        print_json({"scores": {kind: result.summary() for kind, result in scores.items()}})
    else:
        print_scores(scores)
    return 0


def _simulator_truth(recording: Recording) -> list[Event]:
    truth = recording.true_events()
    if not truth:
        raise ConfigError(f"{recording.path} holds no true events. Give a file with --truth.")
    return truth


def _truth_from_file(recording: Recording, path: Path, given_name: str | None) -> list[Event]:
    """Return a truth file's events for this recording, on the rig's clock."""
    events = _read_own_rows(path, recording.path.resolve(), given_name)
    start_ns = start_of(recording)
    # Times that are all far before the recording began must count from its start.
    if events and max(event.time_ns for event in events) < start_ns // 2:
        return [replace(event, time_ns=event.time_ns + start_ns) for event in events]
    return events


def _read_own_rows(path: Path, bag: Path, given_name: str | None) -> list[Event]:
    """Read the rows of a truth file that bear ``given_name``, or else no name or the bag's."""
    events_by_name = read_truth(path)
    if given_name:
        names = [given_name]
    else:
        names = ["", bag.name, bag.stem]
        if bag.is_file():
            names.append(bag.parent.name)
    for name in names:
        if name in events_by_name:
            return events_by_name[name]

    wanted = given_name or bag.name
    problem = f"{path} has no row for the recording '{wanted}'. {choices(wanted, events_by_name)}"
    if not given_name:
        raise ConfigError(f"{problem} Name one with --recording, even one without events.")
    warn(f"{problem} It is taken to have no events.")
    return []
