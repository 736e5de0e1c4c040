"""Makes ``EpisodeRecord.details``: what a dataset says of each episode and of its recording.

A dataset may be published. So the details hold no path, no reference to consent, and nothing of
where the drivers connect to. What people wrote in their own words may name a person, and is there
only ``with_notes``. The keys are those of ``contact_rig.json``.
"""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from contact_rig.episodes import Episode, LabelledSpan, Remark
from contact_rig.events import Event
from contact_rig_data.calibration import Snapshots
from contact_rig_data.campaign.lineage import provenance_of, session_id
from contact_rig_data.checks.finding import Finding
from contact_rig_data.export.dataset.episodes import Details
from contact_rig_data.export.dataset.layout import SPAN_FEATURES
from contact_rig_data.export.survey.channel_profile import ChannelProfile
from contact_rig_data.export.survey.faults import FaultReason
from contact_rig_data.export.survey.frame_grid import FrameGrid
from contact_rig_data.labels import Labels
from contact_rig_data.labels.spans import clipped
from contact_rig_data.recording import Recording
from contact_rig_data.session import Provenance
from contact_rig_data.session.folder import with_session_mesh_paths

# The labels of the flags that the watchdog raises. Any other label may be free text.
_WATCHDOG_LABELS = ("stopped", "slow", "unusable")
# What is kept of an event.
_EVENT_KEYS = ("kind", "time_ns", "end_ns", "frame", "confidence", "channels", "fingers", "hand")
# The name of a rig whose own is that of its bag.
_UNNAMED_RIG = "unnamed"


def as_stored(details: Details) -> Details:
    """Return details as they come back from the manifest, so that an append can compare them.

    Tuples become lists, and a number that is not finite becomes None.
    """
    return dict(json.loads(json.dumps(details), parse_constant=lambda _: None))


def label_details(episode: Episode, grid: FrameGrid, labels: Labels, with_notes: bool) -> Details:
    """Return an episode's spans, events, failures and notes, each with its time and its frame.

    Args:
        episode: The episode, as reviewed.
        grid: Its frames.
        labels: The labels of its whole bag. They also have the episode as the operator left it,
            which goes under ``marked``.
        with_notes: Whether failures, flags and notes keep their words.
    """
    if not with_notes:
        episode = _without_words(episode)
    marked = next(
        each
        for each in labels.marked_episodes
        if each.index == episode.index and each.start_ns == episode.start_ns
    )
    return {
        "episode": episode.index,
        "task": episode.task,
        "object": episode.object,
        "operator": episode.operator,
        "complete": episode.complete,
        "start_ns": grid.start_ns,
        "end_ns": grid.stop_ns - 1,
        **_span_groups(episode, grid),
        "contact_states": _spans(labels.contact_states, grid),
        "hand_states": {hand: _spans(spans, grid) for hand, spans in labels.hand_states.items()},
        "marked": {"outcome": marked.outcome, **_span_groups(marked, grid)},
        "events": {
            "current": _events(labels.events, grid),
            "proposed": _events(labels.proposed, grid),
            "marked": _events(labels.marked, grid),
            "reviewed": _events(labels.reviewed, grid),
        },
        "failures": _with_frames(episode.failures, grid),
        "flags": _with_frames(episode.flags, grid),
        "notes": _with_frames(episode.notes, grid),
    }


def _without_words(episode: Episode) -> Episode:
    return replace(
        episode,
        failures=tuple(replace(failure, text="") for failure in episode.failures),
        flags=tuple(map(_remark_without_words, episode.flags)),
        notes=tuple(map(_remark_without_words, episode.notes)),
    )


def _remark_without_words(remark: Remark) -> Remark:
    if remark.label in _WATCHDOG_LABELS:
        return replace(remark, text="")
    return Remark("", remark.time_ns)


def _span_groups(episode: Episode, grid: FrameGrid) -> dict[str, list[Details]]:
    return {group: _spans(getattr(episode, group), grid) for group in SPAN_FEATURES}


def _spans(spans: Iterable[LabelledSpan], grid: FrameGrid) -> list[Details]:
    """Return the parts of spans that lie in an episode, with their first and their last frame.

    A span that has no frame has an ``end_frame`` before its ``start_frame``.
    """
    found = []
    for span in clipped(list(spans), grid.start_ns, grid.stop_ns):
        start_frame = grid.frames_before(span.start_ns)
        end_frame = grid.frames_before(span.end_ns) - 1
        found.append(asdict(span) | {"start_frame": start_frame, "end_frame": end_frame})
    return found


def _events(events: Iterable[Event], grid: FrameGrid) -> list[Details]:
    inside = [event for event in events if grid.start_ns <= event.time_ns < grid.stop_ns]
    return [{key: event[key] for key in _EVENT_KEYS} for event in _with_frames(inside, grid)]


def _with_frames(items: Iterable[Any], grid: FrameGrid) -> list[Details]:
    """Return the fields of dataclasses that have a ``time_ns``, with the frame that carries it."""
    return [asdict(item) | {"frame": grid.frame_carrying(item.time_ns)} for item in items]


def verdict_details(
    findings: Sequence[Finding], verdict: str, reasons: Sequence[FaultReason]
) -> Details:
    """Return an episode's verdict and findings, without messages, as those may quote a person.

    Args:
        findings: What ``check`` found in the episode.
        verdict: ``check``'s verdict on it.
        reasons: All that fails it, which may include what only the export found.
    """
    entries: list[Details] = [
        {
            "code": finding.code,
            "severity": finding.label,
            "channel": finding.channel,
            "start_ns": finding.start_ns,
            "end_ns": finding.end_ns,
        }
        for finding in findings
    ]
    found_by_check = {(finding.code, finding.channel) for finding in findings}
    entries += [
        {
            "code": reason.code,
            "severity": "error",
            "channel": reason.channel,
            "start_ns": None,
            "end_ns": None,
        }
        for reason in reasons
        if (reason.code, reason.channel) not in found_by_check
    ]
    return {"verdict": "failed" if reasons else verdict, "findings": entries}


def recording_details(
    recording: Recording,
    labels: Labels,
    profiles: Mapping[str, ChannelProfile],
    snapshots: Snapshots,
    with_notes: bool,
) -> Details:
    """Return a recording's rig, calibration and origin.

    Args:
        recording: The bag, with the rig that it is exported with.
        labels: Its labels.
        profiles: The profile of each channel.
        snapshots: Its calibration at the start and at the end.
        with_notes: Whether to give the bag's name, and the reason for overriding preflight.
    """
    provenance = provenance_of(recording)
    touch_channels = recording.rig.where(lambda spec: spec.is_touch)
    taxonomy = recording.session.taxonomy if recording.session else None
    return {
        "name": recording.path.resolve().name if with_notes else session_id(recording),
        "truncated": recording.reader.truncated,
        "has_force_or_touch": any(profiles[name].gap_rules for name in touch_channels),
        "proposals": _origin_of_proposals(recording, labels),
        "reviewers": labels.reviewers,
        "provenance": _provenance_details(provenance, with_notes) if provenance else None,
        "taxonomy": {"name": taxonomy.name, "version": taxonomy.version} if taxonomy else None,
        "rig": _rig_details(recording, profiles, with_notes),
        "calibration": {snapshot.moment: asdict(snapshot) for snapshot in snapshots},
    }


def _rig_details(
    recording: Recording, profiles: Mapping[str, ChannelProfile], with_notes: bool
) -> Details:
    """Return the rig without its drivers, and with each channel's measured rate."""
    rig = asdict(with_session_mesh_paths(recording.rig))
    if not with_notes and _is_rig_named_after_bag(recording):
        rig["name"] = _UNNAMED_RIG
    for name, channel in rig["channels"].items():
        del channel["driver"]
        channel["measured_rate_hz"] = profiles[name].rate_hz
    return rig


def _is_rig_named_after_bag(recording: Recording) -> bool:
    """Return whether the rig's name comes from a path.

    An inferred rig has the name of its bag, and an imported one that of its first folder.
    """
    if recording.session and recording.has_own_rig:
        return recording.session.provenance.source == "import"
    return recording.rig.name == recording.path.resolve().stem


def _provenance_details(provenance: Provenance, with_notes: bool) -> Details:
    """Name each key, so that one which sessions gain later is not published unseen."""
    preflight = provenance.preflight
    if preflight and not with_notes:
        preflight = replace(preflight, warnings=())  # They may hold the recording machine's paths.
    return {
        "source": provenance.source,
        "recorder": provenance.recorder,
        "purpose": provenance.purpose,
        "operator": provenance.operator,
        "consent_on_record": bool(provenance.consent),
        "preflight": asdict(preflight) if preflight else None,
        "overridden": bool(provenance.override),
        "override": provenance.override if with_notes else "",
        "created": provenance.created,
        "software": provenance.software,
    }


def _origin_of_proposals(recording: Recording, labels: Labels) -> str:
    """Say whether events were ``recorded`` live, found ``offline``, or ``none`` could be."""
    recorded = [(event.kind, event.time_ns) for event in recording.proposed_events()]
    used = [(event.kind, event.time_ns) for event in labels.proposed]
    if recorded and recorded == used:
        return "recorded"
    return "offline" if labels.hand_states else "none"
