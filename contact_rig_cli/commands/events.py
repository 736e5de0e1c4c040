"""Propose contact onsets, slips, releases and regrasps from a bag.

example:
  contact-rig events sessions/monday --json
"""

import argparse
from dataclasses import asdict

from contact_rig.errors import ChannelError
from contact_rig.events import Event, latest_versions
from contact_rig.rig import kinds_where
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_cli import options
from contact_rig_cli.output import number, print_json, print_table, warn
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.recording import Recording
from contact_rig_events import Proposer
from contact_rig_events.detector import FOREVER_NS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_bag(parser)


def run(args: argparse.Namespace) -> int:
    recording = options.open_recording(args)
    events, tares = find_events(recording)
    if args.json:
        listed = [{"channel": name, "time_ns": time_ns} for name, time_ns in tares]
        print_json({"events": [asdict(event) for event in events], "tares": listed})
        return 0
    start = start_of(recording)
    print_events(events, start)
    for name, time_ns in tares:
        print(f"{name} was re-zeroed at {number(time_ns - start, 3, SECOND)} s.")
    return 0


def find_events(recording: Recording) -> tuple[list[Event], list[tuple[str, int]]]:
    """The events and the tares of a recording, with a warning for each empty channel."""
    proposer = Proposer(recording.rig, FOREVER_NS)
    if not proposer.channels and recording.rig.where(lambda spec: spec.subject == "hand"):
        warn("no channel senses force or touch, so no event is proposed.")
    elif not proposer.channels:
        found = ", ".join(f"{n} ({c.kind})" for n, c in recording.rig.channels.items()) or "none"
        touch = " or ".join(kinds_where(lambda spec: spec.is_touch))
        raise ChannelError(
            f"No channel of {recording.path} can sense contact. Its channels are: {found}. With "
            f"--rig, name one that is {touch}, or an arm's joints and their command."
        )
    versions, silent = [], dict.fromkeys(proposer.channels)
    for name, samples in recording.blocks(proposer.channels):
        versions += proposer.push(name, samples)
        if samples.payloads or (samples.values == samples.values).any():
            silent.pop(name, None)
    for name in silent:
        warn(f"the channel '{name}' has no valid sample, so nothing is proposed from it.")
    return latest_versions(versions + proposer.finish()), proposer.tares


def print_events(events: list[Event], start: int) -> None:
    """Print a table, with times in seconds since ``start``."""
    head = ["time s", "kind", "lasts s", "delay ms", "confidence", "hand", "channels"]
    rows = [
        [
            number(e.time_ns - start, 3, SECOND),
            e.kind + " (held object)" * ("environment" in e.evidence),
            number(None if e.end_ns is None else e.end_ns - e.time_ns, 3, SECOND),
            number(e.detected_ns - e.time_ns, 0, MILLISECOND),
            *(number(e.confidence, 2), e.hand or "-", ", ".join(e.channels)),
        ]
        for e in events
    ]
    if rows:
        print_table(head, rows)
    print(f"{len(events)} event(s)")
