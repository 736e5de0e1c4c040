"""Propose contact onsets, slips, releases and regrasps from a bag.

example:
  contact-rig events sessions/monday --json
"""

import argparse
from dataclasses import asdict

import numpy as np

from contact_rig.errors import ChannelError
from contact_rig.events import Event, latest_versions
from contact_rig.rig import kinds_where
from contact_rig.units import MILLISECOND, SECOND
from contact_rig_cli.options import add_bag, describe_channels, open_recording
from contact_rig_cli.output import format_number, print_json, print_table, warn
from contact_rig_data.labels.excerpts import start_of
from contact_rig_data.recording import Recording
from contact_rig_events import Proposer
from contact_rig_events.detector import FOREVER_NS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``events``."""
    add_bag(parser)


def run(args: argparse.Namespace) -> int:
    """Print the proposed events and the times at which sensors were re-zeroed, and return 0."""
    recording = open_recording(args)
    events, tares = find_events(recording)
    if args.json:
        print_json(
            {
                "events": [asdict(event) for event in events],
                "tares": [{"channel": name, "time_ns": time_ns} for name, time_ns in tares],
            }
        )
        return 0
    start_ns = start_of(recording)
    _print_events(events, start_ns)
    for name, time_ns in tares:
        print(f"{name} was re-zeroed at {format_number(time_ns - start_ns, 3, SECOND)} s.")
    return 0


def find_events(recording: Recording) -> tuple[list[Event], list[tuple[str, int]]]:
    """Propose a recording's events, and warn of each channel that has no valid sample.

    Returns:
        The events, and for each time that a sensor was re-zeroed, its channel and the time in
        nanoseconds.

    Raises:
        ChannelError: No channel can sense contact, and none tracks a hand.
    """
    proposer = Proposer(recording.rig, FOREVER_NS)
    if not proposer.channels:
        _report_no_contact_sensor(recording)
    versions = []
    has_valid_sample = set()
    for name, samples in recording.blocks(proposer.channels):
        versions += proposer.push(name, samples)
        if samples.payloads or not np.isnan(samples.values).all():
            has_valid_sample.add(name)
    for name in dict.fromkeys(proposer.channels):
        if name not in has_valid_sample:
            warn(f"the channel '{name}' has no valid sample, so nothing is proposed from it.")
    versions += proposer.finish()
    return latest_versions(versions), proposer.tares


def _report_no_contact_sensor(recording: Recording) -> None:
    """Warn if the recording is of tracked hands, which need no such sensor. Otherwise raise."""
    if recording.rig.where(lambda spec: spec.subject == "hand"):
        warn("no channel senses force or touch, so no event is proposed.")
        return
    channels = describe_channels(recording.rig)
    touch_kinds = " or ".join(kinds_where(lambda spec: spec.is_touch))
    raise ChannelError(
        f"No channel of {recording.path} can sense contact. Its channels are: {channels}. With "
        f"--rig, name one that is {touch_kinds}, or an arm's joints and their command."
    )


def _print_events(events: list[Event], start_ns: int) -> None:
    """Print a table of events, with times in seconds since ``start_ns``."""
    rows = []
    for event in events:
        kind = f"{event.kind} (held object)" if "environment" in event.evidence else event.kind
        duration_ns = None if event.end_ns is None else event.end_ns - event.time_ns
        rows.append(
            [
                format_number(event.time_ns - start_ns, 3, SECOND),
                kind,
                format_number(duration_ns, 3, SECOND),
                format_number(event.detected_ns - event.time_ns, 0, MILLISECOND),
                format_number(event.confidence, 2),
                event.hand or "-",
                ", ".join(event.channels),
            ]
        )
    if rows:
        headings = ["time s", "kind", "lasts s", "delay ms", "confidence", "hand", "channels"]
        print_table(headings, rows)
    print(f"{len(events)} event(s)")
