"""Reads a recording, gathers the evidence, and runs the checks on it.

The bag is read once for its events, and once more for all measurements together. Blocks of samples
pass by in that second read, and none is kept.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from contact_rig import topics
from contact_rig.errors import ContactRigError
from contact_rig.samples import Samples
from contact_rig.units import FOREVER_NS
from contact_rig_data.checks.checklist import CHECKS, Check
from contact_rig_data.checks.context import CheckContext
from contact_rig_data.checks.evidence import Evidence
from contact_rig_data.checks.finding import Finding, worst_first
from contact_rig_data.checks.measure.clock_shape import clock_shape, recorder_lag_ns
from contact_rig_data.checks.measure.clock_steps import find_clock_steps, skipped_spans
from contact_rig_data.checks.measure.event_witness import find_witnesses
from contact_rig_data.checks.measure.following import CommandFollowing
from contact_rig_data.checks.measure.pace import measure_pace
from contact_rig_data.checks.measure.scanner import TrackScanner
from contact_rig_data.checks.measure.strays import StrayTally, read_opening
from contact_rig_data.checks.result import Result
from contact_rig_data.labels import read_labels
from contact_rig_data.labels.contact import contacts_of, find_contacts
from contact_rig_data.recording import Recording
from contact_rig_data.recording.inference import infer_rig
from contact_rig_data.required import LABEL_FIELDS, FieldWatch, required_fields
from contact_rig_sync.clocks import ClockPiece
from contact_rig_sync.latency import measure_alignment
from contact_rig_sync.validity.channel_gaps import ChannelGaps


def check(recording: Recording, checks: Iterable[Check] = CHECKS) -> Result:
    """Run the checks on a recording, and return the findings with the measurements behind them."""
    rig = recording.rig
    episodes = recording.episodes()
    marked = not recording.is_unmarked(episodes)
    if len(_empty_channels(recording)) == len(rig.channels):
        context = CheckContext(rig, episodes, marked, contacts_of(rig, []))
        text = "There is nothing to check: no channel has a message."
        return Result(recording.path, context, [Finding("error", "empty", None, text)])

    reviewed_episodes = read_labels(recording).episodes
    discarded = frozenset(episode.index for episode in reviewed_episodes if episode.discarded)
    context = CheckContext(rig, episodes, marked, find_contacts(recording), discarded=discarded)
    evidence = _gather_evidence(recording, context)
    for each_check in checks:
        # A check may read the earlier findings while it runs, so add its own only when it is done.
        new_findings = list(each_check(evidence))
        evidence.findings.extend(new_findings)
    return Result(
        path=recording.path,
        context=evidence.context,
        findings=worst_first(_with_frame(finding, evidence) for finding in evidence.findings),
        tracks=evidence.tracks,
        paces=evidence.paces,
        alignment=evidence.alignment.channels,
        witnesses=evidence.witnesses,
        unusable=dict(evidence.context.unusable),
        estimates=evidence.alignment.estimates,
    )


def _gather_evidence(recording: Recording, context: CheckContext) -> Evidence:
    """Read all samples once, and make every measurement on them."""
    rig = recording.rig
    scanners = {name: TrackScanner(name, channel) for name, channel in rig.channels.items()}
    gap_finders = {name: ChannelGaps(channel, rig) for name, channel in rig.channels.items()}
    following = CommandFollowing(rig)
    fields = _required_channel_fields(recording)
    field_watch = _watch_fields(fields, context)
    strays = StrayTally(rig, read_opening(recording))

    def scanned_blocks() -> Iterator[tuple[str, Samples]]:
        """Show each block to every measurement, and pass it on without its misleading samples."""
        for name, block in recording.blocks():
            is_misleading = scanners[name].push(block)
            field_watch.push(name, block)
            gap_finders[name].push(block)
            strays.push(name, block)
            # A wild value has a finding of its own, and must not also feign a misalignment.
            trusted = block[~is_misleading] if is_misleading.any() else block
            following.push(name, trusted)
            yield name, trusted

    alignment = measure_alignment(rig, scanned_blocks())
    tracks = {name: scanner.finish() for name, scanner in scanners.items() if scanner.count}
    coverages = {name: finder.finish() for name, finder in gap_finders.items()}

    shapes = {name: clock_shape(track) for name, track in tracks.items()}
    lag_ns = recorder_lag_ns(shapes.values())
    if lag_ns and not context.marked:
        # The one episode of an unmarked bag is in receive times. Move it to the stamps' clock.
        (whole,) = context.episodes
        moved = replace(whole, start_ns=whole.start_ns - lag_ns, end_ns=whole.end_ns - lag_ns)
        context = replace(context, episodes=[moved])
    steps = find_clock_steps(tracks, coverages)
    paces = {
        name: measure_pace(track, shapes[name], coverages[name], skipped_spans(steps, track))
        for name, track in tracks.items()
    }

    recorded_pieces = map(ClockPiece.from_message, recording.decoded(topics.CLOCK_MAPS))
    return Evidence(
        recording=recording,
        context=context,
        tracks=tracks,
        paces=paces,
        clock_shapes=shapes,
        recorder_lag_ns=lag_ns,
        clock_steps=steps,
        # The timeline tells of the latest read only, so copy from it before a check reads again.
        clock_pieces=[*recorded_pieces, *recording.timeline.fitted],
        unmapped={name: recording.timeline.unmapped[name] for name in tracks},
        strays=strays,
        alignment=alignment,
        following=following,
        witnesses=find_witnesses(tracks, context),
        required_fields=fields,
        field_watch=field_watch,
    )


def _empty_channels(recording: Recording) -> set[str]:
    """Return the names of the channels on whose topics the bag has no message."""
    bag_topics = recording.reader.topics
    return {
        name
        for name, channel in recording.rig.channels.items()
        if channel.topic not in bag_topics or not bag_topics[channel.topic].count
    }


def _required_channel_fields(recording: Recording) -> list[str]:
    """Return the required fields that come from channels, and so are not labels."""
    fields = [field for field in required_fields(recording) if field not in LABEL_FIELDS]
    empty = _empty_channels(recording)
    # Nobody asked for the channels of an inferred rig, so one that is empty is not required.
    with suppress(ContactRigError):
        if empty and not recording.session and recording.rig == infer_rig(recording.reader):
            return [field for field in fields if field not in empty]
    return fields


def _watch_fields(fields: list[str], context: CheckContext) -> FieldWatch:
    """Return a watch on the episodes. An unmarked bag's episode takes samples of any stamp."""
    episodes = context.episodes
    if not context.marked:
        episodes = [replace(each, start_ns=-FOREVER_NS, end_ns=FOREVER_NS) for each in episodes]
    return FieldWatch(fields, episodes, context.rig)


def _with_frame(finding: Finding, evidence: Evidence) -> Finding:
    """Give a finding the number of the sample that is nearest to its start, if it has none.

    The sample is of the finding's channel, or else of the reference camera or the first hand.
    """
    rig = evidence.context.rig
    name = finding.channel or rig.reference or next(iter(rig.of_kind("hand")), "")
    if finding.frame is not None or finding.start_ns is None or name not in evidence.tracks:
        return finding
    distances_ns = np.abs(evidence.tracks[name].time_ns - finding.start_ns)
    return replace(finding, frame=int(distances_ns.argmin()))
